#include "ros/rest.h"

#include <math.h>
#include <stdlib.h>

enum { JOINTS_MAX = 1024 };

typedef struct joint {
    double position;
    nanos received, stamp;
    double speed; /* NaN until it is known */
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

static void add_joint(joint_motion *m, span name, joint now)
{
    joint *j = map_get(&m->joints, name);
    map_entry *entry = j || m->joints.count >= JOINTS_MAX ? NULL : map_put(&m->joints, name);
    if (entry && (entry->value = malloc(sizeof *j)))
        *(joint *)entry->value = (joint){now.position, now.received, now.stamp, NAN};
    if (!j || now.received - j->received < REST_STRIDE)
        return;
    double moved = fabs(now.position - j->position) / clock_seconds(now.received - j->received);
    now.speed = fmax(fabs(now.speed), moved);
    if (stamp_is_news(now.stamp, j->stamp) || speeds_show_motion(0, now.speed))
        *j = now;
}

void joint_motion_add(joint_motion *m, value joint_state, nanos received)
{
    buf scratch = {0};
    joint now = {.received = received, .stamp = value_time(value_get(joint_state, "header.stamp"))};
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

rest_verdict joint_motion_judge(const joint_motion *m, nanos now)
{
    rest_verdict all = {.state = m->joints.count ? REST_STILL : REST_UNKNOWN};
    for (const map_entry *e = map_next(&m->joints, NULL); e; e = map_next(&m->joints, e)) {
        const joint *j = e->value;
        if (!j || isnan(j->speed) || now - j->received > REST_FRESH) {
            all.state = rest_of_both(all.state, REST_UNKNOWN);
            continue;
        }
        all.speed = fmax(all.speed, j->speed);
        if (speeds_show_motion(0, j->speed))
            all.state = REST_MOVING;
    }
    return all;
}

void joint_motion_free(joint_motion *m)
{
    map_free(&m->joints, free);
}
