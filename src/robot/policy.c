#include "robot/policy.h"

#include <fnmatch.h>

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

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0 || (name[0] == '/' && fnmatch(pattern, name + 1, 0) == 0);
}

const char *patterns_find(const patterns *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (matches(list->items[i], name))
            return list->items[i];
    return NULL;
}

speed_limits policy_limits(const policy *p, const char *topic, const char **pattern)
{
    for (size_t i = 0; i < p->topic_count; i++) {
        if (matches(p->topics[i].pattern, topic)) {
            *pattern = p->topics[i].pattern;
            return p->topics[i].limits;
        }
    }
    *pattern = NULL;
    return p->limits;
}

bool policy_spares(const policy *p, const char *action, const char *type_name)
{
    /* Cancelling these drops a drone or its load. "land" must be a word: not /goto_landmark. */
    static const char *const usual[] = {"*[/_][Ll]and", "*[/_][Ll]and[/_[:upper:]]*",
                                        "*[/_][Ll]anding*", "*[Gg]ripper*"};
    if (p->stop_exclude.given)
        return patterns_find(&p->stop_exclude, action) != NULL;
    for (size_t i = 0; i < COUNT(usual); i++)
        if (matches(usual[i], action) || matches(usual[i], type_name))
            return true;
    return false;
}
