#include "control/policy.h"

#include "base/text.h"

#include <fnmatch.h>
#include <stdio.h>

const char *write_kind_key(write_kind kind)
{
    static const char *const keys[WRITE_KINDS] = {"topics", "services", "actions", "parameters",
                                                  "zenoh"};
    return keys[kind];
}

const char *write_kind_text(write_kind kind)
{
    static const char *const texts[WRITE_KINDS] = {"topic", "service", "action", "parameter",
                                                   "zenoh key"};
    return texts[kind];
}

/* /motors/ covers /motors, its parameters, and all that lies below it. */
static bool fits(const char *pattern, const char *name)
{
    if (!text_ends(pattern, "/"))
        return fnmatch(pattern, name, 0) == 0;
    char stem[4 * ROS_NAME_MAX], owner[4 * ROS_NAME_MAX];
    text_copy(stem, sizeof stem, (span){pattern, strlen(pattern) - 1});
    text_copy(owner, sizeof owner, (span){name, strcspn(name, ":")});
    return fnmatch(stem, name, FNM_LEADING_DIR) == 0 || fnmatch(stem, owner, 0) == 0;
}

static bool matches(const robot_settings *s, const char *pattern, const char *name)
{
    if (fits(pattern, name))
        return true;
    if (name[0] != '/')
        return false;
    char full[4 * ROS_NAME_MAX];
    snprintf(full, sizeof full, "%s%s", s->link.ros_namespace ? s->link.ros_namespace : "", name);
    return fits(pattern, name + 1) || fits(pattern, full) || fits(pattern, full + 1);
}

const char *patterns_find(const robot_settings *s, const patterns *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (matches(s, list->items[i], name))
            return list->items[i];
    return NULL;
}

/* Lets a later entry lower a limit that those before it left out. True if it did. */
static bool fill_in(double *limit, double *stated, double later_limit, double later_stated)
{
    if (isfinite(*stated) || !isfinite(later_stated))
        return false;
    *stated = later_stated;
    *limit = fmin(*limit, later_limit);
    return *limit == later_limit;
}

speed_limits policy_limits(const robot_settings *s, const char *topic, const char **pattern)
{
    const policy *p = &s->policy;
    topic_limits found = {.limits = p->limits};
    for (size_t i = 0; i < p->topic_count; i++) {
        const topic_limits *next = &p->topics[i];
        if (!matches(s, next->pattern, topic))
            continue;
        if (!found.pattern) {
            found = *next;
            continue;
        }
        speed_limits *limits = &found.limits, *stated = &found.stated;
        bool slower =
            fill_in(&limits->linear, &stated->linear, next->limits.linear, next->stated.linear);
        slower |=
            fill_in(&limits->angular, &stated->angular, next->limits.angular, next->stated.angular);
        slower |= fill_in(&limits->joint, &stated->joint, next->limits.joint, next->stated.joint);
        fill_in(&limits->hold, &stated->hold, next->limits.hold, next->stated.hold);
        if (slower)
            found.pattern = next->pattern;
    }
    *pattern = found.pattern;
    return found.limits;
}

bool policy_spares(const robot_settings *s, const char *action, const char *type_name)
{
    /* Cancelling these drops a drone or its load. "land" must be a word: not /goto_landmark. */
    static const char *const usual[] = {"*[/_][Ll]and", "*[/_][Ll]and[/_[:upper:]]*",
                                        "*[/_][Ll]anding*", "*[Gg]ripper*"};
    const policy *p = &s->policy;
    if (p->stop_exclude.given)
        return patterns_find(s, &p->stop_exclude, action) != NULL;
    for (size_t i = 0; i < COUNT(usual); i++)
        if (fnmatch(usual[i], action, 0) == 0 || fnmatch(usual[i], type_name, 0) == 0)
            return true;
    return false;
}

/* The graph does not show parameters, so a pattern for them is judged by its node. */
static bool matches_a_node(const robot_settings *s, const graph *g, const char *pattern)
{
    char wanted[4 * ROS_NAME_MAX], name[ROS_NAME_MAX + 1];
    text_copy(wanted, sizeof wanted,
              (span){pattern, strcspn(pattern, ":") + !!strchr(pattern, ':')});
    for (size_t i = 0; i < g->node_count; i++) {
        snprintf(name, sizeof name, "%s:", g->nodes[i]);
        if (matches(s, wanted, name))
            return true;
    }
    return false;
}

static bool matches_in_graph(const robot_settings *s, const graph *g, write_kind kind,
                             const char *pattern)
{
    static const name_kind listed_as[] = {
        [WRITE_TOPIC] = NAME_TOPIC, [WRITE_SERVICE] = NAME_SERVICE, [WRITE_ACTION] = NAME_ACTION};
    if (kind == WRITE_PARAMETER)
        return matches_a_node(s, g, pattern);
    for (size_t i = 0; i < g->counts[listed_as[kind]]; i++)
        if (matches(s, pattern, g->entries[listed_as[kind]][i].name))
            return true;
    return false;
}

static bool holds(const patterns *list, const char *pattern)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], pattern) == 0)
            return true;
    return false;
}

/* A pattern that several kinds share is judged once, under the first, by all of them. */
static bool is_idle(const robot_settings *s, const graph *g, const patterns *by_kind,
                    write_kind first, const char *pattern)
{
    /* Keys cannot be listed, but a lone word that fits no ROS name is likely a misspelt one. */
    if (first == WRITE_ZENOH_KEY)
        return !strpbrk(pattern, "/*:") && strpbrk(pattern, "-.");
    /* Without a node, it may well match a parameter's own name. */
    if (strcmp(pattern, "*") == 0 ||
        (first == WRITE_PARAMETER && pattern[0] == '*' && !strchr(pattern, ':')))
        return false;
    for (write_kind kind = 0; kind < WRITE_ZENOH_KEY; kind++)
        if (holds(&by_kind[kind], pattern) &&
            (kind < first || matches_in_graph(s, g, kind, pattern)))
            return false;
    return true;
}

void policy_visit_idle(const robot_settings *s, const graph *g,
                       void (*visit)(void *context, const char *key, const char *pattern),
                       void *context)
{
    const policy *p = &s->policy;
    const patterns spared[WRITE_KINDS] = {[WRITE_ACTION] = p->stop_exclude};
    const patterns *rules[] = {p->allow, p->deny, p->confirm, spared};
    const char *keys[] = {"allow", "deny", "confirm", "stop_exclude"};
    for (size_t rule = 0; rule < COUNT(rules); rule++) {
        for (write_kind kind = 0; kind < WRITE_KINDS; kind++) {
            const patterns *list = &rules[rule][kind];
            for (size_t i = 0; i < list->count; i++)
                if (is_idle(s, g, rules[rule], kind, list->items[i]))
                    visit(context, keys[rule], list->items[i]);
        }
    }
    for (size_t i = 0; i < p->topic_count; i++)
        if (!matches_in_graph(s, g, WRITE_TOPIC, p->topics[i].pattern))
            visit(context, "topics", p->topics[i].pattern);
}
