#include "cli/config_policy.h"

#include "cli/config_patterns.h"

#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <unistd.h>

enum { HOLD_MAX = 60, LENGTH_MAX = 10 };

#define ROUND_TRIP_MIN 0.05
#define ROUND_TRIP_MAX 5.0

const char *const policy_keys[] = {"readonly",
                                   "allow",
                                   "deny",
                                   "confirm",
                                   "topics",
                                   "stop_exclude",
                                   "cancel_on_exit",
                                   "audit_log",
                                   "max_round_trip",
                                   "obstacle_stop",
                                   "obstacle_margin",
                                   "robot_radius",
                                   "allow_unchecked_trajectories",
                                   NULL};
const char *const limit_keys[] = {"max_linear_speed", "max_angular_speed", "max_joint_speed",
                                  "velocity_hold", NULL};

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
        code = read_speed(entry_get(section, "max_joint_speed"), &limits->joint);
    if (code == OK)
        code = entry_number(hold, &limits->hold);
    if (code == OK && hold.node && (limits->hold <= 0 || limits->hold > HOLD_MAX))
        return entry_fail(hold, "must be more than 0 and at most %d seconds", HOLD_MAX);
    return code;
}

static status read_topic(entry e, speed_limits robot_limits, topic_limits *out)
{
    *out = (topic_limits){.limits = robot_limits, .stated = NO_SPEED_LIMITS};
    if (config_read_topic_pattern(e, &out->pattern) ||
        entry_check_map(e, (const char *const *[]){limit_keys, NULL}) ||
        read_limits(e, &out->limits) || read_limits(e, &out->stated))
        return e.file->err->code;
    if (entry_count(e) == 0)
        return entry_fail(e, "sets no limit. Give it max_linear_speed, max_angular_speed, "
                             "max_joint_speed or velocity_hold");
    return OK;
}

/* A robot's own topics come first. An inherited topic never lifts a limit that the robot states. */
static status read_topics(entry section, policy *p)
{
    entry topics = entry_get(section, "topics");
    speed_limits stated = NO_SPEED_LIMITS;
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
        limits->joint = fmin(limits->joint, stated.joint);
        limits->hold = fmin(limits->hold, stated.hold);
    }
    p->topics = all;
    p->topic_count = count;
    return OK;
}

static status read_round_trip(entry e, double *out)
{
    status code = entry_number(e, out);
    if (code == OK && e.node && (*out < ROUND_TRIP_MIN || *out > ROUND_TRIP_MAX))
        return entry_fail(e, "must be from %g to %g seconds, not %g", ROUND_TRIP_MIN,
                          ROUND_TRIP_MAX, *out);
    return code;
}

static status read_length(entry e, double *out)
{
    status code = entry_number(e, out);
    if (code == OK && e.node && !(*out > 0 && *out <= LENGTH_MAX))
        return entry_fail(e, "must be more than 0 and at most %d metres, not %g", LENGTH_MAX, *out);
    return code;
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
    entry allow = entry_get(section, "allow");
    if (allow.node)
        memset(p->allow, 0, sizeof p->allow);
    bool readonly = false;
    if (entry_switch(entry_get(section, "readonly"), &readonly) ||
        entry_switch(entry_get(section, "cancel_on_exit"), &p->cancel_on_exit) ||
        entry_switch(entry_get(section, "allow_unchecked_trajectories"),
                     &p->allow_unchecked_trajectories) ||
        config_add_rules(allow, p->allow) ||
        config_add_rules(entry_get(section, "deny"), p->deny) ||
        config_add_rules(entry_get(section, "confirm"), p->confirm) ||
        config_read_spared(entry_get(section, "stop_exclude"), &p->stop_exclude) ||
        read_round_trip(entry_get(section, "max_round_trip"), &p->max_round_trip) ||
        entry_switch(entry_get(section, "obstacle_stop"), &p->obstacle_stop) ||
        read_length(entry_get(section, "obstacle_margin"), &p->obstacle_margin) ||
        read_length(entry_get(section, "robot_radius"), &p->robot_radius) ||
        read_limits(section, &p->limits) || read_topics(section, p) ||
        read_audit_log(entry_get(section, "audit_log"), &p->audit_log))
        return section.file->err->code;
    p->readonly |= readonly;
    return OK;
}
