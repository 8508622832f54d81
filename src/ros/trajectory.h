/* trajectory_msgs JointTrajectory, as joint_trajectory_controller follows it. No I/O. */
#pragma once

#include "types/value.h"

#define TRAJECTORY_TYPE "trajectory_msgs/msg/JointTrajectory"
#define FOLLOW_TRAJECTORY_TYPE "control_msgs/action/FollowJointTrajectory"

/* Whether a message of this type can hold one. */
bool trajectory_fits_in(const ros_type *type);

/*
 * Calls visit for each trajectory in a message that has points, until one call fails. In a message
 * of unknown type, they are known by their fields.
 */
status trajectory_visit(value content, status (*visit)(void *context, value trajectory),
                        void *context);

/* One joint at one point. A number that the point does not give is NaN. */
typedef struct waypoint {
    double position, velocity, acceleration;
} waypoint;

/* The extremes of one joint between two points. */
typedef struct sweep {
    double lowest, highest, fastest;
} sweep;

/* Those of the spline between two points: linear, cubic with velocities, or else quintic. */
sweep trajectory_sweep(waypoint from, waypoint to, double seconds);
