#include "ros/trajectory.h"

#include <math.h>

enum { SWEEP_STEPS = 16 };

bool trajectory_fits_in(const ros_type *type)
{
    buf used = {0};
    type_list_used(&used, type);
    bool found = used.failed || strcmp(type->name, TRAJECTORY_TYPE) == 0;
    for (size_t i = 0; i < used.size / sizeof(ros_type *); i++)
        found |= strcmp(((const ros_type **)used.data)[i]->name, TRAJECTORY_TYPE) == 0;
    buf_free(&used);
    return found;
}

static bool is_trajectory(value object)
{
    const ros_type *type = value_type(object);
    if (type)
        return strcmp(type->name, TRAJECTORY_TYPE) == 0;
    /* A MultiDOFJointTrajectory has the same two fields. */
    return value_get(object, "joint_names").kind == VALUE_ARRAY &&
           value_get(value_at(value_get(object, "points"), 0), "transforms").kind == VALUE_NONE;
}

status trajectory_visit(value content, status (*visit)(void *context, value trajectory),
                        void *context)
{
    if (content.kind == VALUE_OBJECT && is_trajectory(content) &&
        value_at(value_get(content, "points"), 0).kind != VALUE_NONE)
        return visit(context, content);
    status rc = OK;
    bool holds_objects = content.kind == VALUE_OBJECT ||
                         (content.kind == VALUE_ARRAY && value_at(content, 0).kind == VALUE_OBJECT);
    for (value_walk w = value_items(content); holds_objects && rc == OK && value_next(&w);)
        rc = trajectory_visit(w.item, visit, context);
    return rc;
}

sweep trajectory_sweep(waypoint from, waypoint to, double seconds)
{
    /* The coefficients are for a time that runs from 0 to 1. */
    double way = to.position - from.position, v0 = from.velocity * seconds,
           v1 = to.velocity * seconds;
    double a0 = from.acceleration * seconds * seconds, a1 = to.acceleration * seconds * seconds;
    double k[6] = {from.position, way};
    if (!isnan(v0 + v1 + a0 + a1)) {
        k[1] = v0;
        k[2] = a0 / 2;
        k[3] = 10 * way - 6 * v0 - 4 * v1 - (3 * a0 - a1) / 2;
        k[4] = -15 * way + 8 * v0 + 7 * v1 + (3 * a0 - 2 * a1) / 2;
        k[5] = 6 * way - 3 * v0 - 3 * v1 - (a0 - a1) / 2;
    } else if (!isnan(v0 + v1)) {
        k[1] = v0;
        k[2] = 3 * way - 2 * v0 - v1;
        k[3] = -2 * way + v0 + v1;
    }
    sweep s = {from.position, from.position, 0};
    for (int step = 1; step < SWEEP_STEPS; step++) {
        double t = (double)step / SWEEP_STEPS, position = 0, velocity = 0;
        for (int i = 5; i >= 0; i--) {
            velocity = velocity * t + position;
            position = position * t + k[i];
        }
        /* Numbers so large that they overflow must not pass for small ones. */
        double speed = isnan(position + velocity) ? INFINITY : fabs(velocity) / seconds;
        s = (sweep){fmin(s.lowest, position), fmax(s.highest, position), fmax(s.fastest, speed)};
    }
    return s;
}
