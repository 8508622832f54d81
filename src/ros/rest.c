#include "ros/rest.h"

#include <math.h>
#include <stdlib.h>

enum { JOINTS_MAX = 1024 };

typedef struct joint_sample {
    double position;
    nanos received, stamp;
    double speed; /* NaN until it is known */
} joint_sample;

typedef struct joint {
    joint_sample judged; /* a stride after the one before */
    joint_sample latest; /* its speed is the driver's own, with its sign */
    bool advancing;
} joint;

bool speeds_show_motion(double linear, double angular)
{
    return fabs(linear) >= REST_LINEAR || fabs(angular) >= REST_ANGULAR;
}

rest rest_of_both(rest a, rest b)
{
    if (a == REST_MOVING || b == REST_MOVING)
        return REST_MOVING;
    return a == REST_STILL && b == REST_STILL ? REST_STILL : REST_UNKNOWN;
}

static void add_joint(joint_motion *m, span name, joint_sample now)
{
    joint *j = map_get(&m->joints, name);
    map_entry *entry = j || m->joints.count >= JOINTS_MAX ? NULL : map_put(&m->joints, name);
    if (entry && (entry->value = malloc(sizeof *j)))
        *(joint *)entry->value =
            (joint){{now.position, now.received, now.stamp, NAN}, .latest = now};
    if (j && stamp_is_news(now.stamp, j->latest.stamp)) {
        j->latest = now;
        j->advancing = true;
    }
    if (!j || now.received - j->judged.received < REST_STRIDE)
        return;
    joint_sample *last = &j->judged;
    double moved =
        fabs(now.position - last->position) / clock_seconds(now.received - last->received);
    now.speed = fmax(fabs(now.speed), moved);
    if (stamp_is_news(now.stamp, last->stamp) || speeds_show_motion(0, now.speed))
        *last = now;
}

void joint_motion_add(joint_motion *m, value joint_state, nanos received)
{
    buf scratch = {0};
    joint_sample now = {.received = received,
                        .stamp = value_time(value_get(joint_state, "header.stamp"))};
    value_walk positions = value_items(value_get(joint_state, "position"));
    value_walk velocities = value_items(value_get(joint_state, "velocity"));
    for (value_walk names = value_items(value_get(joint_state, "name")); value_next(&names);) {
        now.position = value_next(&positions) ? value_number(positions.item) : NAN;
        now.speed = value_next(&velocities) ? value_number(velocities.item) : NAN;
        if (!isnan(now.position) || !isnan(now.speed))
            add_joint(m, value_string(names.item, &scratch), now);
    }
    buf_free(&scratch);
}

static rest_verdict judge_joint(const joint *j, nanos now)
{
    if (!j || isnan(j->judged.speed) || now - j->judged.received > REST_FRESH)
        return (rest_verdict){.state = REST_UNKNOWN};
    return (rest_verdict){speeds_show_motion(0, j->judged.speed) ? REST_MOVING : REST_STILL,
                          .speed = j->judged.speed};
}

rest_verdict joint_motion_judge(const joint_motion *m, nanos now)
{
    rest_verdict all = {.state = m->joints.count ? REST_STILL : REST_UNKNOWN};
    for (const map_entry *e = map_next(&m->joints, NULL); e; e = map_next(&m->joints, e)) {
        rest_verdict one = judge_joint(e->value, now);
        all.state = rest_of_both(all.state, one.state);
        all.speed = fmax(all.speed, one.speed);
    }
    return all;
}

joint_now joint_motion_get(const joint_motion *m, const char *name, nanos now)
{
    const joint *j = map_get(&m->joints, span_of(name));
    if (!j)
        return (joint_now){NAN, .velocity = NAN};
    const joint_sample *s = &j->latest;
    bool fresh = j->advancing && isfinite(s->position) && now - s->received <= REST_FRESH;
    return (joint_now){s->position, s->speed, s->stamp, s->received, fresh, judge_joint(j, now)};
}

void joint_motion_free(joint_motion *m)
{
    map_free(&m->joints, free);
}
