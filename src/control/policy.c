#include "control/policy.h"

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

static bool matches(const robot_settings *s, const char *pattern, const char *name)
{
    if (fnmatch(pattern, name, 0) == 0)
        return true;
    if (name[0] != '/')
        return false;
    char full[4 * ROS_NAME_MAX];
    snprintf(full, sizeof full, "%s%s", s->link.ros_namespace ? s->link.ros_namespace : "", name);
    return fnmatch(pattern, name + 1, 0) == 0 || fnmatch(pattern, full, 0) == 0 ||
           fnmatch(pattern, full + 1, 0) == 0;
}

const char *patterns_find(const robot_settings *s, const patterns *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (matches(s, list->items[i], name))
            return list->items[i];
    return NULL;
}

speed_limits policy_limits(const robot_settings *s, const char *topic, const char **pattern)
{
    const policy *p = &s->policy;
    for (size_t i = 0; i < p->topic_count; i++) {
        if (matches(s, p->topics[i].pattern, topic)) {
            *pattern = p->topics[i].pattern;
            return p->topics[i].limits;
        }
    }
    *pattern = NULL;
    return p->limits;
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
