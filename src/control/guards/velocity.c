#include "control/guards/guard.h"
#include "control/policy.h"

/* A float32 cannot hold a limit such as 0.3 exactly. */
#define ROUNDING (1 + 1e-7)

static bool matches(const resolved_name *topic)
{
    return topic->kind == NAME_TOPIC && velocity_is_type(topic->type_name);
}

static speeds read_speeds(const resolved_name *topic, value content)
{
    return velocity_read(topic->type_name, content);
}

static status check_speed(double speed, double limit, const char *what, const char *unit,
                          const char *pattern, error *err)
{
    if (speed <= limit * ROUNDING)
        return OK;
    return error_set(err, ERR_REFUSED,
                     "the %s speed, %g %s, is over the limit of %g %s (max_%s_speed%s%s). Nothing "
                     "was sent. Go slower; only the operator can change the limit, with --config",
                     what, speed, unit, limit, unit, what, pattern ? " for " : "",
                     pattern ? pattern : "");
}

static status check(const robot_settings *s, guarded_command c, error *err)
{
    const resolved_name *topic = c.to;
    const char *pattern = NULL;
    speed_limits limits = policy_limits(s, topic->name, &pattern);
    speeds asked = read_speeds(topic, c.content);
    if (!asked.finite)
        return error_set(err, ERR_REFUSED,
                         "a velocity command must hold only finite numbers, within "
                         "max_linear_speed and max_angular_speed. Nothing was sent");
    status rc = check_speed(asked.linear, limits.linear, "linear", "m/s", pattern, err);
    for (value_walk w = value_items(value_get(c.content, "velocities")); !rc && value_next(&w);)
        rc = check_speed(fabs(value_number(w.item)), limits.joint, "joint", "rad/s", pattern, err);
    return rc ? rc : check_speed(asked.angular, limits.angular, "angular", "rad/s", pattern, err);
}

static bool write_stop(buf *out, guarded_command c, value earlier)
{
    return velocity_write_zero(out, c.to->type_name, c.content, earlier);
}

const guard velocity_guard = {matches, read_speeds, check, .write_stop = write_stop};
