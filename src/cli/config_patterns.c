#include "cli/config_patterns.h"

#include "base/text.h"
#include "cli/words.h"
#include "control/policy.h"
#include "tools/table.h"

#include <ctype.h>
#include <strings.h>

/* Sets of kinds, with one bit for each. */
enum { NO_KIND = 0, ALL_KINDS = (1 << WRITE_KINDS) - 1, NOT_A_WORD = -1 };

/* What people write for every name of some kinds. A leading slash makes any of them a name. */
static const struct {
    const char *word;
    int kinds;
} kind_words[] = {
    {"all", ALL_KINDS},
    {"any", ALL_KINDS},
    {"always", ALL_KINDS},
    {"everything", ALL_KINDS},
    {"writes", ALL_KINDS},
    {"none", NO_KIND},
    {"never", NO_KIND},
    {"nothing", NO_KIND},
    {"topics", 1 << WRITE_TOPIC},
    {"publish", 1 << WRITE_TOPIC},
    {"publish_message", 1 << WRITE_TOPIC},
    {"services", 1 << WRITE_SERVICE},
    {"call_service", 1 << WRITE_SERVICE},
    {"actions", 1 << WRITE_ACTION},
    {"send_action_goal", 1 << WRITE_ACTION},
    {"parameters", 1 << WRITE_PARAMETER},
    {"set_parameters", 1 << WRITE_PARAMETER},
    {"zenoh", 1 << WRITE_ZENOH_KEY},
    {"zenoh_put", 1 << WRITE_ZENOH_KEY},
};

static int kinds_of_word(const char *text)
{
    for (size_t i = 0; i < COUNT(kind_words); i++)
        if (strcasecmp(kind_words[i].word, text) == 0)
            return kind_words[i].kinds;
    return NOT_A_WORD;
}

/* Spells the part before any colon as names are spelt: one slash first, and none doubled. */
static char *canonical_pattern(arena *memory, const char *text)
{
    char *out = arena_alloc(memory, strlen(text) + 3, 1), *at = out;
    if (!out)
        return NULL;
    if (text[0] != '*')
        *at++ = '/';
    for (; *text && *text != ':'; text++) {
        if (*text != '/' || at[-1] != '/')
            *at++ = *text;
    }
    if (*text && at > out + 1 && at[-1] == '/')
        at--;
    const char *parameter = strcmp(text, ":") == 0 ? ":*" : text;
    memcpy(at, parameter, strlen(parameter) + 1);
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

/* A dot before a star is meant as a dot only after a word, in a parameter's name or a Zenoh key. */
static bool is_regular_expression(const char *text, bool in_zenoh_list)
{
    const char *dotted = in_zenoh_list ? text : strchr(text, ':');
    for (const char *at = text; (at = strchr(at, '.')); at++) {
        bool after_word = dotted && at > dotted && !strchr("_/:", at[-1]);
        if ((at[1] == '*' || at[1] == '+') && !after_word)
            return true;
    }
    return text[0] == '^' || text_ends(text, "$") || (!in_zenoh_list && strpbrk(text, "\\()"));
}

static bool is_type_name(const char *text)
{
    const char *last = strrchr(text, '/');
    char package[ROS_NAME_MAX];
    text_copy(package, sizeof package, (span){text, strcspn(text, "/")});
    return last && (isupper((unsigned char)last[1]) || last[1] == '*') &&
           (text_ends(package, "_msgs") || text_ends(package, "_srvs") ||
            text_ends(package, "_interfaces"));
}

/* Another notation, which would pass for a Zenoh key. Gives the rest of a sentence, or NULL. */
static const char *notation_fault(const char *text, bool in_zenoh_list)
{
    if (text[0] == '-' || strstr(text, " -"))
        return "needs a space after each dash, as in `- /cmd_vel`";
    if (text[0] == '!')
        return NO_NEGATION;
    if (strpbrk(text, " ,|") || (!in_zenoh_list && strpbrk(text, ";{}")))
        return "is not one pattern; write a list such as [/a, /b]";
    if (is_regular_expression(text, in_zenoh_list))
        return "is a regular expression, and can match no name as a pattern. Write * for any "
               "text, as in \"*cmd_vel*\"";
    if (in_zenoh_list)
        return NULL;
    if (text[0] == '~' || text[0] == '.')
        return "is relative to a node. Write the full name, or \"*/cmd_vel\" for any namespace";
    if (is_type_name(text))
        return "is a type, and patterns match names. List the names that have this type";
    /* Curly quotes and no-break spaces are legal in a Zenoh key, but here they are slips. */
    for (const char *at = text; *at; at++)
        if (!isascii(*at) || strchr("\"'`<>=%&", *at))
            return "can match no ROS name. Remove the stray character, or list it under `zenoh:`";
    return NULL;
}

/* Why no name of that kind could match, or NULL. */
static const char *kind_fault(const char *text, write_kind kind)
{
    if (kind == WRITE_ZENOH_KEY)
        return text[0] == '/' || strpbrk(text, "$#")
                   ? "can match no Zenoh key. Those have no leading slash, and * is the wildcard"
                   : NULL;
    char stray = text[name_span(text)];
    if (stray && !(stray == ':' && kind == WRITE_PARAMETER))
        return "can match no ROS name. The wildcards are *, ? and [...]";
    if (kind == WRITE_PARAMETER &&
        (text[0] == ':' || (!strpbrk(text, ":*") && !text_ends(text, "/"))))
        return "must have the form /node:parameter, such as /amcl:*";
    return NULL;
}

/* Narrows *kinds to those whose names the text can match, and gives the pattern for ROS names. */
static status read_pattern(entry e, const char **text, int *kinds)
{
    int offered = *kinds, named = kinds_of_word(*text);
    if (named != NOT_A_WORD) {
        if (!(*kinds &= named))
            return entry_fail(e,
                              "has '%s', which means nothing here. A name is written /%s, or "
                              "\"*/%s\" in any namespace",
                              *text, *text, *text);
        *text = "*";
        return OK;
    }
    const tool *which;
    if (offered == ALL_KINDS && tool_find(*text, &which, &(error){0}) == OK)
        return entry_fail(e,
                          "has '%s', which is a tool that no rule covers. Rules cover writes to "
                          "names, and a name is written /%s",
                          *text, *text);
    const char *fault = notation_fault(*text, offered == 1 << WRITE_ZENOH_KEY);
    *kinds = NO_KIND;
    for (write_kind kind = 0; !fault && kind < WRITE_KINDS; kind++)
        if (!kind_fault(*text, kind))
            *kinds |= offered & 1 << kind;
    if (*kinds)
        return OK;
    return entry_fail(e, "has '%.80s', which %s", *text,
                      fault ? fault : kind_fault(*text, (write_kind)(ffs(offered) - 1)));
}

/* Whether a list is one word that says yes or no to all of its kinds. */
static bool is_switch(entry list, bool *on)
{
    const char *text = "";
    if (entry_count(list) != 1 || entry_is_map(list) || entry_text(entry_at(list, 0), &text))
        return false;
    *on = false;
    return kinds_of_word(text) == NO_KIND || word_switch(span_of(text), on, &(error){0}) == OK;
}

/* Gives *p room for more patterns. It may share its old ones with other robots. */
static status make_room(entry list, patterns *p)
{
    if (p->count + entry_count(list) > PATTERNS_MAX)
        return entry_fail(list, "passes the limit of %d patterns", PATTERNS_MAX);
    const char **items =
        arena_alloc(list.file->memory, p->count + entry_count(list) + 1, sizeof *items);
    if (!items)
        return error_memory(list.file->err);
    for (size_t i = 0; i < p->count; i++)
        items[i] = p->items[i];
    *p = (patterns){items, p->count, true};
    return OK;
}

/* Adds a list to the offered kinds. Each takes the patterns that fit it. */
static status add_list(entry list, int offered, patterns by_kind[WRITE_KINDS])
{
    if (entry_is_map(list))
        return entry_fail(list, "must be a list of patterns");
    for (write_kind kind = 0; kind < WRITE_KINDS; kind++)
        if ((offered & 1 << kind) && make_room(list, &by_kind[kind]))
            return list.file->err->code;
    bool on = true, whole = is_switch(list, &on);
    for (size_t i = 0; i < entry_count(list) && (on || !whole); i++) {
        entry item = entry_at(list, i);
        const char *text = "*";
        int kinds = offered;
        if (!whole && (entry_text(item, &text) || read_pattern(item, &text, &kinds)))
            return list.file->err->code;
        const char *name = canonical_pattern(list.file->memory, text);
        if (!name)
            return error_memory(list.file->err);
        for (write_kind kind = 0; kind < WRITE_KINDS; kind++)
            if (kinds & 1 << kind)
                by_kind[kind].items[by_kind[kind].count++] = kind == WRITE_ZENOH_KEY ? text : name;
    }
    return OK;
}

status config_add_rules(entry rules, patterns by_kind[WRITE_KINDS])
{
    if (!entry_is_map(rules))
        return rules.node ? add_list(rules, ALL_KINDS, by_kind) : OK;
    const char *keys[WRITE_KINDS + 1] = {0};
    for (write_kind kind = 0; kind < WRITE_KINDS; kind++)
        keys[kind] = write_kind_key(kind);
    status code = entry_check_map(rules, (const char *const *[]){keys, NULL});
    for (write_kind kind = 0; kind < WRITE_KINDS && code == OK; kind++)
        code = add_list(entry_get(rules, keys[kind]), 1 << kind, by_kind);
    return code;
}

status config_read_spared(entry list, patterns *out)
{
    bool on;
    if (!list.node)
        return OK;
    if (is_switch(list, &on) && on)
        return entry_fail(list, "needs the actions that stop_robot spares, such as [/land]. Leave "
                                "it out to spare landing and gripper actions");
    patterns by_kind[WRITE_KINDS] = {0};
    status code = add_list(list, 1 << WRITE_ACTION, by_kind);
    *out = by_kind[WRITE_ACTION];
    return code;
}

status config_read_topic_pattern(entry topic, const char **out)
{
    const char *text = topic.key;
    int kinds = 1 << WRITE_TOPIC;
    topic.key = "topics";
    if (strcasecmp(text, "default") == 0 ||
        word_switch(span_of(text), &(bool){0}, &(error){0}) == OK)
        return entry_fail(topic,
                          "has '%s', which is no topic. Limits for all other topics stand beside "
                          "`topics`, and a name is written /%s",
                          text, text);
    status code = read_pattern(topic, &text, &kinds);
    if (code == OK && !(*out = canonical_pattern(topic.file->memory, text)))
        return error_memory(topic.file->err);
    return code;
}
