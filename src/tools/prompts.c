#include "tools/prompts.h"

#include "base/text.h"

static const prompt prompts[] = {
    {"explore_robot",
     "Get to know a robot: what it has, what it sees and whether it is healthy",
     "Get to know this ROS 2 robot, using only tools that read.\n"
     "1. Call describe with no name, for its nodes, topics, services and actions.\n"
     "2. Call diagnose, for its health.\n"
     "3. Call get_tf_tree. If it has a map or a lidar, call view_scene; if it has a camera, "
     "get_camera_image.\n"
     "4. Call describe on each topic or action that commands it.\n"
     "Then tell me briefly what kind of robot it is, what it senses, how it is commanded and what "
     "is wrong with it. Keep what you observed apart from what you infer.",
     {"interest", "What you most want to know", "I most want to know about", false}},
    {"why_not_moving",
     "Find out why the robot does not move",
     "Find out why this robot does not move. Change nothing while you look.\n"
     "1. Call diagnose with focus \"motion\". It follows the velocity command to the wheels, and "
     "its first finding is the likeliest cause.\n"
     "2. If a goal failed, call diagnose with focus \"goal\" and the action's name. For an arm, "
     "use focus \"arm\".\n"
     "3. Check the first finding with describe, get_topic_stats, get_logs or get_parameters, and "
     "note which checks were skipped.\n"
     "Then give me the cause, the evidence and the fix. Ask me before you apply a fix or send a "
     "test command, and never disable a safety node to get past it.",
     {"symptom", "What you tried, and what happened", "What I saw", false}},
    {"drive_safely",
     "Move the robot in short, checked steps",
     "Drive this robot. It may be real hardware near people.\n"
     "1. Call describe and diagnose. If there is an error, tell me and do not move.\n"
     "2. Call view_scene, or read the scan, to see the free space. If you cannot see it, ask me.\n"
     "3. Prefer a navigation action, through send_action_goal, since it avoids obstacles. "
     "Otherwise call publish_message with a low speed and a duration, ending on distance or "
     "angle, for one short step at a time.\n"
     "4. After each step, compare the reported motion with what you expected, and look again.\n"
     "5. On any surprise, call stop_robot first and then tell me.\n"
     "A refusal comes from the owner's policy: report it, and do not look for a way round. "
     "At the end, check that the robot is at rest and tell me where it is.",
     {"task", "Where the robot should go, or how it should move", "The task", true}},
};

static const prompt_arg robot_arg = {"robot", "Which robot", "In every call, the robot is", true};

const prompt *prompt_at(size_t index)
{
    return index < COUNT(prompts) ? &prompts[index] : NULL;
}

const prompt_arg *prompt_arg_at(const prompt *which, const fleet *f, size_t index)
{
    if (index == 0)
        return &which->arg;
    return index == 1 && f->count > 1 ? &robot_arg : NULL;
}

static status find_prompt(const char *name, const prompt **out, error *err)
{
    nearest near = {.wanted = name};
    for (size_t i = 0; (*out = prompt_at(i)); i++) {
        if (strcmp((*out)->name, name) == 0)
            return OK;
        nearest_offer(&near, (*out)->name);
    }
    char hint[256];
    return error_set(err, ERR_NOT_FOUND, "there is no prompt named '%.80s'.%s", name,
                     nearest_hint(&near, hint, sizeof hint));
}

status prompt_get(const fleet *f, const char *name, json_t *args, buf *text, error *err)
{
    const prompt *which;
    status code = find_prompt(name, &which, err);
    if (code != OK)
        return code;
    buf_add_text(text, which->text);
    const prompt_arg *arg;
    size_t used = 0;
    for (size_t i = 0; (arg = prompt_arg_at(which, f, i)); i++) {
        const char *given = json_string_value(json_object_get(args, arg->name));
        used += given != NULL;
        robot *named;
        if (given && arg == &robot_arg && (code = fleet_find(f, given, &named, err)))
            return code;
        if (given && text_trim(span_of(given)).size)
            buf_printf(text, "\n\n%s: %s", arg->label, given);
        else if (arg->required)
            return error_set(err, ERR_INPUT, "%s needs the argument %s", name, arg->name);
    }
    if (used < json_object_size(args))
        return error_set(err, ERR_INPUT, "%s takes only %s%s", name, which->arg.name,
                         f->count > 1 ? " and robot" : "");
    return text->failed ? error_memory(err) : OK;
}
