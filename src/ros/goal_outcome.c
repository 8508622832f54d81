#include "ros/goal_outcome.h"

#include "base/text.h"

#include <stdio.h>

/* Distributions add codes, and keep the numbers of those that they had. */
static const char *builtin_constant(type_registry *types, const char *action, int64_t code)
{
    static const char *const distros[] = {NULL, "kilted", "lyrical"};
    const char *name = NULL;
    for (size_t i = 0; types && !name && i < COUNT(distros); i++) {
        const ros_type *type = NULL;
        error ignored;
        if (registry_find(types, (type_query){action, .distro = distros[i]}, &type, &ignored) == OK)
            name = type_constant_name(type_part(type, "result"), "", code);
    }
    return name;
}

/* Nav2's navigators pass on the code of the step that failed. Each step has a range of its own. */
static void name_by_step(goal_outcome *out, type_registry *types)
{
    static const char *const steps[] = {
        "FollowPath", "ComputePathToPose", "ComputePathThroughPoses",
        "SmoothPath", "FollowWaypoints",   "Spin",
        "BackUp",     "DriveOnHeading",    "AssistedTeleop",
        "Wait",       "DockRobot"};
    enum { FIRST_RANGE = 100 }; /* lower codes are common to all steps */
    for (size_t i = 0; !*out->name && i < COUNT(steps); i++) {
        char action[64];
        snprintf(action, sizeof action, "nav2_msgs/action/%s", steps[i]);
        const char *name = builtin_constant(types, action, out->code);
        if (name)
            snprintf(out->name, sizeof out->name, "%s of %s", name,
                     out->code < FIRST_RANGE ? "a step" : steps[i]);
    }
}

goal_outcome goal_outcome_read(value result, const char *action, type_registry *types)
{
    static const char *const texts[] = {"error_msg", "error_string", "message",
                                        "error_code.message"};
    goal_outcome out = {0};
    for (size_t i = 0; i < COUNT(texts) && !*out.message; i++)
        value_text(value_get(result, texts[i]), out.message, sizeof out.message);
    /* MoveIt wraps its code in a message of its own. */
    value code = value_get(result, "error_code"), holder = result;
    if (code.kind == VALUE_OBJECT) {
        holder = code;
        code = value_get(holder, "val");
    }
    if (!(out.has_code = code.kind == VALUE_INT))
        return out;
    out.code = value_int(code);
    const char *name = type_constant_name(value_type(holder), "", out.code);
    if (!name && *action)
        name = builtin_constant(types, action, out.code);
    if (name)
        text_copy(out.name, sizeof out.name, span_of(name));
    else if (text_starts(action, "nav2_msgs/"))
        name_by_step(&out, types);
    return out;
}
