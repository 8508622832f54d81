/* A small arm of three upright joints, with a gripper. Its controllers act as ros2_control's do. */
#include "sim/rover.h"

#include <math.h>

#define TICK (1.0 / TICKS_PER_SECOND)
#define FINGER_SPEED 0.05

enum { FINGER = ARM_JOINTS };

/* Each joint sits `reach` metres along its parent link. */
static const struct {
    const char *name, *parent, *child;
    double reach, height, lower, upper, speed;
} joints[ARM_JOINTS + 1] = {
    {"shoulder", "base_link", "upper_arm", -0.1, 0.35, -2.8, 2.8, 1.5},
    {"elbow", "upper_arm", "forearm", 0.12, 0.03, -2.4, 2.4, 1.5},
    {"wrist", "forearm", "hand", 0.1, 0.03, -3, 3, 2},
    {"finger", "hand", "finger_link", 0.05, 0, 0, 0.04, FINGER_SPEED},
};

void arm_write_urdf(buf *out)
{
    for (size_t i = 0; i < COUNT(joints); i++)
        buf_printf(out,
                   "  <link name=\"%s\"/>\n  <joint name=\"%s\" type=\"%s\"><parent link=\"%s\"/>"
                   "<child link=\"%s\"/><origin xyz=\"%g 0 %g\"/><axis xyz=\"%s\"/>"
                   "<limit lower=\"%g\" upper=\"%g\" velocity=\"%g\" effort=\"5\"/></joint>\n",
                   joints[i].child, joints[i].name, i == FINGER ? "prismatic" : "revolute",
                   joints[i].parent, joints[i].child, joints[i].reach, joints[i].height,
                   i == FINGER ? "0 1 0" : "0 0 1", joints[i].lower, joints[i].upper,
                   joints[i].speed);
}

const char *arm_joint_name(size_t index)
{
    return joints[index].name;
}

void arm_publish_transforms(rover *r, endpoint *tf)
{
    const sim_arm *a = &r->arm;
    buf *out = server_draft(r->server);
    jw_array(out, "transforms");
    for (size_t i = 0; i < COUNT(joints); i++) {
        place p = {{joints[i].reach, i == FINGER ? a->positions[i] : 0},
                   i == FINGER ? 0 : a->positions[i]};
        rover_write_transform(out, joints[i].parent, joints[i].child, p, joints[i].height);
    }
    jw_end_array(out);
    server_publish(tf);
}

/* Why the controller refuses a trajectory, or NULL. */
static const char *read_trajectory(value trajectory, arm_path *out)
{
    size_t order[ARM_JOINTS];
    unsigned named = 0;
    char name[32];
    value names = value_get(trajectory, "joint_names"), points = value_get(trajectory, "points");
    for (size_t i = 0; i < ARM_JOINTS; i++) {
        value_text(value_at(names, i), name, sizeof name);
        for (order[i] = 0; order[i] < ARM_JOINTS && strcmp(joints[order[i]].name, name) != 0;)
            order[i]++;
        named |= 1U << order[i];
    }
    if (value_count(names) != ARM_JOINTS || named != (1U << ARM_JOINTS) - 1)
        return "it must name shoulder, elbow and wrist";
    *out = (arm_path){.count = value_count(points)};
    if (!out->count || out->count > ARM_POINTS_MAX)
        return "it must have from 1 to 256 points";
    for (value_walk w = value_items(points); value_next(&w);) {
        double positions[ARM_JOINTS];
        out->points[w.index].due = clock_seconds(value_time(value_get(w.item, "time_from_start")));
        if (value_numbers(value_get(w.item, "positions"), positions, ARM_JOINTS) != ARM_JOINTS ||
            !isfinite(positions[0] + positions[1] + positions[2]))
            return "each point needs three positions";
        for (size_t i = 0; i < ARM_JOINTS; i++)
            out->points[w.index].positions[order[i]] = positions[i];
    }
    return NULL;
}

static bool follow(rover *r, value trajectory)
{
    arm_path path;
    const char *fault_found = r->active[CONTROLLER_ARM] ? read_trajectory(trajectory, &path)
                                                        : "the controller is not active";
    if (fault_found)
        node_log(&r->arm.controller, LEVEL_ERROR, "Trajectory rejected: %s", fault_found);
    else
        r->arm.path = path;
    return !fault_found;
}

static void on_trajectory(void *context, value trajectory)
{
    follow(context, trajectory);
}

static void take_trajectory(void *context, goal_id id, value goal)
{
    rover *r = context;
    if (!follow(r, value_get(goal, "trajectory")))
        return;
    if (r->arm.follow.running)
        action_finish(&r->arm.follow, GOAL_ABORTED,
                      "\"error_code\":-1,\"error_string\":\"a newer goal took its place\"");
    action_begin(&r->arm.follow, id);
}

static void finish_grip(sim_arm *a, goal_status end)
{
    a->opening = a->positions[FINGER];
    action_finish(&a->grip, end, "\"position\":%.4f,\"reached_goal\":%s", a->opening,
                  end == GOAL_SUCCEEDED ? "true" : "false");
}

static void take_grip(void *context, goal_id id, value goal)
{
    rover *r = context;
    double opening = value_number(value_get(goal, "command.position"));
    if (!r->active[CONTROLLER_GRIPPER] || !isfinite(opening))
        return;
    if (r->arm.grip.running)
        finish_grip(&r->arm, GOAL_ABORTED);
    r->arm.opening = fmax(joints[FINGER].lower, fmin(joints[FINGER].upper, opening));
    action_begin(&r->arm.grip, id);
}

/* The hardware keeps to its own limits, whatever it is told. */
static void move_joint(sim_arm *a, size_t i, double wanted)
{
    double most = joints[i].speed * TICK;
    double step = fmax(joints[i].lower, fmin(joints[i].upper, wanted)) - a->positions[i];
    step = fmax(-most, fmin(most, step));
    a->positions[i] += step;
    a->velocities[i] = step / TICK;
}

/* It goes in a straight line from where it is to the next point that is not due yet. */
static void move_arm(sim_arm *a)
{
    arm_path *path = &a->path;
    while (path->next + 1 < path->count && path->points[path->next].due <= path->elapsed)
        path->next++;
    const arm_point *next = &path->points[path->next];
    double share = path->count ? TICK / fmax(TICK, next->due - path->elapsed) : 0;
    for (size_t i = 0; i < ARM_JOINTS; i++)
        move_joint(a, i, a->positions[i] + (next->positions[i] - a->positions[i]) * share);
    path->elapsed += TICK;
    if (path->next + 1 == path->count && path->elapsed >= next->due)
        path->count = 0;
}

void arm_tick(rover *r)
{
    sim_arm *a = &r->arm;
    bool cancelled = a->follow.running && a->follow.running->state == GOAL_CANCELING;
    if (cancelled || !r->active[CONTROLLER_ARM])
        a->path.count = 0;
    move_arm(a);
    if (a->follow.running && !a->path.count)
        action_finish(&a->follow,
                      cancelled                   ? GOAL_CANCELED
                      : r->active[CONTROLLER_ARM] ? GOAL_SUCCEEDED
                                                  : GOAL_ABORTED,
                      "\"error_code\":0");

    if (a->grip.running && a->grip.running->state == GOAL_CANCELING)
        finish_grip(a, GOAL_CANCELED);
    else if (a->grip.running && !r->active[CONTROLLER_GRIPPER])
        finish_grip(a, GOAL_ABORTED);
    move_joint(a, FINGER, a->opening);
    if (a->grip.running && fabs(a->opening - a->positions[FINGER]) < 1e-6)
        finish_grip(a, GOAL_SUCCEEDED);
}

void arm_start(rover *r)
{
    sim_arm *a = &r->arm;
    node_start(&a->controller, r->server, r->domain, "/arm_controller");
    server_subscribe(&a->controller.ros, "/arm_controller/joint_trajectory",
                     "trajectory_msgs/msg/JointTrajectory", on_trajectory, r);
    action_start(&a->follow, &a->controller.ros, "/arm_controller/follow_joint_trajectory",
                 "control_msgs/action/FollowJointTrajectory", take_trajectory, r);
    node_start(&a->gripper, r->server, r->domain, "/gripper_controller");
    node_add_setting(&a->gripper, (node_setting){"max_effort", "Newtons", SETTING_DOUBLE,
                                                 .number = 5, .max = 20});
    action_start(&a->grip, &a->gripper.ros, "/gripper_controller/gripper_cmd",
                 "control_msgs/action/GripperCommand", take_grip, r);
}
