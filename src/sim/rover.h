/*
 * One demo robot. Its velocity runs /navigator > /velocity_smoother > /collision_monitor >
 * /diff_drive_controller. Each part has a start, which declares its nodes, and a tick.
 */
#pragma once

#include "sim/action.h"
#include "sim/node.h"
#include "sim/planner.h"

enum { TICKS_PER_SECOND = 20, ARM_JOINTS = 3, ARM_POINTS_MAX = 256 };
#define WHEEL_RADIUS 0.05
#define WHEEL_SPACING 0.3

/* In the order of sim_faults. */
typedef enum fault {
    FAULT_TWIST_TYPE,
    FAULT_TOPIC_TYPO,
    FAULT_SILENT_LIDAR,
    FAULT_SPLIT_TF,
    FAULT_SIM_TIME,
    FAULT_INACTIVE_CONTROLLER,
    FAULT_BLOCKED_BY_MONITOR,
    FAULT_GOAL_ABORTS,
    FAULT_NONE,
} fault;

typedef struct speed {
    double forward, turn;
} speed;

typedef struct drive {
    sim_node smoother, monitor, controller;
    endpoint *smoothed, *checked, *monitor_state, *odom, *joints, *tf;
    const node_setting *acceleration, *timeout;
    speed eased, wanted, actual;
    nanos commanded;
    bool held_back;
    place odometry;
    double wheels[2];
} drive;

typedef struct sensors {
    sim_node lidar, camera, localizer, description, talker, battery;
    endpoint *scan, *image, *jpeg, *tf, *arm_tf, *chatter, *pack, *diagnostics;
    const node_setting *greeting;
} sensors;

typedef struct trip {
    place goal;
    route route;
    size_t leg;
    int recoveries;
} trip;

typedef struct navigator {
    sim_node node;
    endpoint *velocity, *plan;
    const node_setting *top_speed;
    sim_action action;
    trip trip; /* of the running goal */
} navigator;

typedef struct arm_point {
    double positions[ARM_JOINTS], due;
} arm_point;

typedef struct arm_path {
    arm_point points[ARM_POINTS_MAX];
    size_t count, next; /* with no points, the arm holds still */
    double elapsed;
} arm_path;

typedef struct sim_arm {
    sim_node controller, gripper;
    sim_action follow, grip;
    double positions[ARM_JOINTS + 1], velocities[ARM_JOINTS + 1]; /* the last is the finger */
    arm_path path;
    double opening; /* that the finger is going to */
} sim_arm;

enum { CONTROLLER_BASE, CONTROLLER_ARM, CONTROLLER_GRIPPER, CONTROLLERS };

typedef struct rover {
    server *server;
    int domain;
    fault fault;
    unsigned ticks;
    place place; /* where it really is, in the map frame */
    drive drive;
    sensors sensors;
    navigator navigator;
    sim_arm arm;
    sim_node manager;
    bool active[CONTROLLERS];
} rover;

void drive_start(rover *r);
void drive_tick(rover *r);
void sensors_start(rover *r);
void sensors_tick(rover *r);
void navigator_start(rover *r);
void navigator_tick(rover *r);
void arm_start(rover *r);
void arm_tick(rover *r);
void manager_start(rover *r);

/* The arm's parts of the URDF, of /joint_states and of /tf. */
void arm_write_urdf(buf *out);
const char *arm_joint_name(size_t index);
void arm_publish_transforms(rover *r, endpoint *tf);

/* Pieces of messages, as JSON. A header is stamped now. */
void rover_write_header(buf *out, const char *frame);
void rover_write_pose(buf *out, const char *key, place p);
void rover_write_twist(buf *out, speed s);
void rover_write_transform(buf *out, const char *parent, const char *child, place p, double height);
