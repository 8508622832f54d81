/*
 * One demo robot. Its velocity runs /navigator > /velocity_smoother > /collision_monitor >
 * /diff_drive_controller. Each part has a start, which declares its nodes, and a tick.
 */
#pragma once

#include "sim/node.h"
#include "sim/planner.h"

enum { TICKS_PER_SECOND = 20, GOALS_KEPT = 16, RESULT_WAITERS = 8 };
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
    sim_node smoother, monitor, controller, manager;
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
    endpoint *scan, *image, *jpeg, *tf, *chatter, *pack, *diagnostics;
    const node_setting *greeting;
} sensors;

typedef struct trip {
    uint8_t id[16];
    int state; /* as in action_msgs/msg/GoalStatus; 0 for an unused slot */
    nanos accepted;
    place goal;
    route route;
    size_t leg;
    int recoveries, error_code;
    const char *error_text;
    request *waiters[RESULT_WAITERS];
} trip;

typedef struct navigator {
    sim_node node;
    endpoint *velocity, *plan, *feedback, *states;
    const node_setting *top_speed;
    trip trips[GOALS_KEPT];
    size_t trip_count;
    trip *running;
} navigator;

typedef struct rover {
    server *server;
    int domain;
    fault fault;
    unsigned ticks;
    place place; /* where it really is, in the map frame */
    drive drive;
    sensors sensors;
    navigator navigator;
} rover;

void drive_start(rover *r);
void drive_tick(rover *r);
void sensors_start(rover *r);
void sensors_tick(rover *r);
void navigator_start(rover *r);
void navigator_tick(rover *r);

/* Pieces of messages, as JSON. A header is stamped now. */
void rover_write_header(buf *out, const char *frame);
void rover_write_pose(buf *out, const char *key, place p);
void rover_write_twist(buf *out, speed s);
void rover_write_transform(buf *out, const char *parent, const char *child, place p, double height);
