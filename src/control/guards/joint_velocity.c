/* The numbers of a Float64MultiArray are the velocities of a controller's joints, in its order. */
#include "base/json_writer.h"
#include "control/guards/guard.h"

static bool matches(const resolved_name *to)
{
    return to->kind == NAME_TOPIC && strcmp(to->type_name, "std_msgs/msg/Float64MultiArray") == 0;
}

static speeds read_speeds(const resolved_name *to, value content)
{
    (void)to;
    spread all = {0};
    spread_add(&all, value_get(content, "data"));
    return (speeds){.finite = !all.other, .moving = all.other || all.min != 0 || all.max != 0};
}

static status check_joint(const robot_settings *s, guarded_command c, const char *joint,
                          double velocity, error *err)
{
    joint_limit limit = guard_joint_limit(s, c.to->name, arm_get_model(c.arm, joint));
    if (fabs(velocity) <= limit.speed)
        return OK;
    return error_set(
        err, ERR_REFUSED,
        "%g %s/s for %.100s is not within its limit of %g %s/s (%s). Nothing was sent. Go slower",
        velocity, limit.unit, joint, limit.speed, limit.unit, limit.source);
}

static status check(const robot_settings *s, guarded_command c, error *err)
{
    name_list joints = c.arm->joints;
    value data = value_get(c.content, "data");
    /* The controller would fail, and leave its last command in force. */
    if (value_count(data) != joints.count) {
        error_format(
            err,
            "nothing was sent, because %s takes %zu velocities, and data has %zu. They are for",
            c.to->name, joints.count, value_count(data));
        for (size_t i = 0; i < joints.count; i++)
            error_format(err, "%s%s %s", err->text, i ? "," : "", joints.items[i]);
        return error_with(err, ERR_REFUSED);
    }
    /* A URDF that is there, and could not be read, may hold lower limits than the settings do. */
    status unread = c.arm->no_model.code;
    if (unread && unread != ERR_NOT_FOUND && !s->policy.allow_unchecked_trajectories &&
        read_speeds(c.to, c.content).moving)
        return error_set(err, ERR_REFUSED,
                         "the joints' speed limits are unknown, so nothing was sent: %s",
                         c.arm->no_model.text);
    status rc = OK;
    for (value_walk w = value_items(data); rc == OK && value_next(&w);)
        rc = check_joint(s, c, joints.items[w.index], value_number(w.item), err);
    return rc;
}

static bool write_stop(buf *out, guarded_command c, value earlier)
{
    (void)earlier;
    jw_object(out, NULL);
    jw_array(out, "data");
    for (size_t i = 0; i < c.arm->joints.count; i++)
        jw_double(out, NULL, 0);
    jw_end_array(out);
    jw_end_object(out);
    return false;
}

const guard joint_velocity_guard = {matches, read_speeds, check, write_stop, .needs = ARM_MODEL};
