#include "cli/config_policy.h"

#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <unistd.h>

enum { HOLD_MAX = 60, PATTERNS_MAX = 1000 };

const char *const policy_keys[] = {"readonly",       "allow",     "deny",
                                   "confirm",        "topics",    "stop_exclude",
                                   "cancel_on_exit", "audit_log", NULL};
const char *const limit_keys[] = {"max_linear_speed", "max_angular_speed", "velocity_hold", NULL};

static const char *const kind_keys[] = {
    [WRITE_TOPIC] = "topics",         [WRITE_SERVICE] = "services", [WRITE_ACTION] = "actions",
    [WRITE_PARAMETER] = "parameters", [WRITE_ZENOH_KEY] = "zenoh",  [WRITE_KINDS] = NULL};

/* Spells the part before any colon as names are spelt: one slash first, none doubled or last. */
static char *canonical_pattern(arena *memory, const char *text)
{
    char *out = arena_alloc(memory, strlen(text) + 2, 1), *at = out;
    if (!out)
        return NULL;
    if (text[0] != '*')
        *at++ = '/';
    for (; *text && *text != ':'; text++) {
        if (*text != '/' || at[-1] != '/')
            *at++ = *text;
    }
    if (at > out + 1 && at[-1] == '/')
        at--;
    memcpy(at, text, strlen(text) + 1);
    return out;
}

/* The length of the start of text that is made of a ROS name's letters and of wildcards. */
static size_t name_span(const char *text)
{
    const char *at = text;
    for (;;) {
        const char *set_end = *at == '[' ? strchr(at, ']') : NULL;
        if (set_end)
            at = set_end;
        else if (!*at || (!isalnum((unsigned char)*at) && !strchr("_/*?", *at)))
            return (size_t)(at - text);
        at++;
    }
}

/* Why no name of that kind could match, or NULL. A rule that never holds is a hole in the gate. */
static const char *pattern_fault(const char *text, write_kind kind)
{
    if (strchr(text, ' ') || strchr(text, ','))
        return "is not one pattern; write a list such as [/a, /b]";
    if (kind == WRITE_ZENOH_KEY)
        return text[0] == '/' || strpbrk(text, "$#")
                   ? "can match no Zenoh key. Those have no leading slash, and * is the wildcard"
                   : NULL;
    char stray = text[name_span(text)];
    if (stray && !(stray == ':' && kind == WRITE_PARAMETER))
        return "can match no ROS name. The wildcards are *, ? and [...]";
    if (kind == WRITE_PARAMETER && !strpbrk(text, ":*"))
        return "must have the form /node:parameter, such as /amcl:*";
    return NULL;
}

/* Curly quotes and no-break spaces are legal in a Zenoh key, but in a shared list they are slips.
 */
static bool fits_some_kind(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (!isascii(*at))
            return false;
    }
    for (write_kind kind = 0; kind < WRITE_KINDS; kind++) {
        if (!pattern_fault(text, kind))
            return true;
    }
    return false;
}

static status read_pattern(entry e, const char *text, write_kind kind, const char **out)
{
    const char *fault = pattern_fault(text, kind);
    if (fault)
        return entry_fail(e, "has '%.80s', which %s", text, fault);
    *out = kind == WRITE_ZENOH_KEY ? text : canonical_pattern(e.file->memory, text);
    return *out ? OK : error_memory(e.file->err);
}

/* Adds a list to *p. In a list that all kinds share, each kind takes the patterns that fit it. */
static status add_patterns(entry list, write_kind kind, bool shared, patterns *p)
{
    size_t more = entry_count(list);
    if (entry_is_map(list))
        return entry_fail(list, "must be a list of patterns");
    if (p->count + more > PATTERNS_MAX)
        return entry_fail(list, "passes the limit of %d patterns", PATTERNS_MAX);
    const char **items = arena_alloc(list.file->memory, p->count + more + 1, sizeof *items);
    if (!items)
        return error_memory(list.file->err);
    for (size_t i = 0; i < p->count; i++)
        items[i] = p->items[i];
    *p = (patterns){items, p->count, true};
    for (size_t i = 0; i < more; i++) {
        entry item = entry_at(list, i);
        const char *text = "";
        status code = entry_text(item, &text);
        if (code == OK && shared && pattern_fault(text, kind) && fits_some_kind(text))
            continue;
        if (code != OK || (code = read_pattern(item, text, kind, &items[p->count++])))
            return code;
    }
    return OK;
}

static status add_rules(entry rules, patterns by_kind[WRITE_KINDS])
{
    bool shared = !entry_is_map(rules);
    status code = shared ? OK : entry_check_map(rules, (const char *const *[]){kind_keys, NULL});
    for (write_kind kind = 0; rules.node && kind < WRITE_KINDS && code == OK; kind++)
        code = add_patterns(shared ? rules : entry_get(rules, kind_keys[kind]), kind, shared,
                            &by_kind[kind]);
    return code;
}

static status read_speed(entry e, double *out)
{
    status code = entry_number(e, out);
    return code == OK && e.node && *out < 0 ? entry_fail(e, "must be 0 or more") : code;
}

static status read_limits(entry section, speed_limits *limits)
{
    entry hold = entry_get(section, "velocity_hold");
    status code = read_speed(entry_get(section, "max_linear_speed"), &limits->linear);
    if (code == OK)
        code = read_speed(entry_get(section, "max_angular_speed"), &limits->angular);
    if (code == OK)
        code = entry_number(hold, &limits->hold);
    if (code == OK && hold.node && (limits->hold <= 0 || limits->hold > HOLD_MAX))
        return entry_fail(hold, "must be more than 0 and at most %d seconds", HOLD_MAX);
    return code;
}

static status read_topic(entry e, speed_limits robot_limits, topic_limits *out)
{
    out->limits = robot_limits;
    status code =
        read_pattern((entry){e.file, "topics", e.node}, e.key, WRITE_TOPIC, &out->pattern);
    if (code == OK)
        code = entry_check_map(e, (const char *const *[]){limit_keys, NULL});
    return code ? code : read_limits(e, &out->limits);
}

/* A robot's own topics come first. An inherited topic never lifts a limit that the robot states. */
static status read_topics(entry section, policy *p)
{
    entry topics = entry_get(section, "topics");
    speed_limits stated = {INFINITY, INFINITY, INFINITY};
    status code = topics.node ? entry_check_map(topics, NULL) : OK;
    if (code != OK || (code = read_limits(section, &stated)))
        return code;
    size_t own = entry_count(topics), count = own + p->topic_count;
    if (count > PATTERNS_MAX)
        return entry_fail(topics, "passes the limit of %d patterns", PATTERNS_MAX);
    topic_limits *all = arena_alloc(section.file->memory, count + 1, sizeof *all);
    if (!all)
        return error_memory(section.file->err);
    for (size_t i = 0; i < own; i++) {
        if ((code = read_topic(entry_at(topics, i), p->limits, &all[i])))
            return code;
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(all[earlier].pattern, all[i].pattern) == 0)
                return entry_fail(entry_at(topics, i), "is given twice");
        }
    }
    for (size_t i = own; i < count; i++) {
        all[i] = p->topics[i - own];
        speed_limits *limits = &all[i].limits;
        limits->linear = fmin(limits->linear, stated.linear);
        limits->angular = fmin(limits->angular, stated.angular);
        limits->hold = fmin(limits->hold, stated.hold);
    }
    p->topics = all;
    p->topic_count = count;
    return OK;
}

static status read_audit_log(entry e, const char **out)
{
    status code = entry_path(e, out);
    if (code != OK || !e.node)
        return code;
    char *copy = arena_copy(e.file->memory, span_of(*out));
    if (!copy)
        return error_memory(e.file->err);
    if (access(*out, W_OK) != 0 && (errno != ENOENT || access(dirname(copy), W_OK) != 0))
        return entry_fail(e, "cannot be written: %s: %s", *out, strerror(errno));
    return OK;
}

status config_read_policy(entry section, policy *p)
{
    entry allow = entry_get(section, "allow"), spared = entry_get(section, "stop_exclude");
    if (allow.node)
        memset(p->allow, 0, sizeof p->allow);
    if (spared.node)
        p->stop_exclude = (patterns){0};
    bool readonly = false;
    if (entry_switch(entry_get(section, "readonly"), &readonly) ||
        entry_switch(entry_get(section, "cancel_on_exit"), &p->cancel_on_exit) ||
        add_rules(allow, p->allow) || add_rules(entry_get(section, "deny"), p->deny) ||
        add_rules(entry_get(section, "confirm"), p->confirm) ||
        (spared.node && add_patterns(spared, WRITE_ACTION, false, &p->stop_exclude)) ||
        read_limits(section, &p->limits) || read_topics(section, p) ||
        read_audit_log(entry_get(section, "audit_log"), &p->audit_log))
        return section.file->err->code;
    p->readonly |= readonly;
    return OK;
}
