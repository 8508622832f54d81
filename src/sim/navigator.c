/* The /navigate_to_pose action. A new goal takes the place of the one that is running. */
#include "sim/rover.h"

#include <math.h>
#include <openssl/rand.h>

/* As in Nav2, the navigator passes on the codes of nav2_msgs/action/ComputePathToPose. */
enum { GOAL_OCCUPIED = 206, NO_VALID_PATH = 208 };
enum { RECOVERIES_MAX = 2, TICKS_PER_RECOVERY = 4 };

static void send_velocity(rover *r, speed s)
{
    rover_write_twist(server_draft(r->server), s);
    server_publish(r->navigator.velocity);
}

static void finish(rover *r, goal_status end, int error_code, const char *error_text)
{
    navigator *n = &r->navigator;
    send_velocity(r, (speed){0});
    if (end == GOAL_ABORTED)
        node_log(&n->node, error_code ? LEVEL_ERROR : LEVEL_INFO, "Goal failed: %s", error_text);
    else
        node_log(&n->node, LEVEL_INFO, "Goal %s", end == GOAL_SUCCEEDED ? "reached" : "canceled");
    action_finish(&n->action, end, "\"error_code\":%d,\"error_msg\":\"%s\"", error_code,
                  error_text ? error_text : "");
}

static void publish_plan(rover *r, const route *way)
{
    buf *out = server_draft(r->server);
    rover_write_header(out, "map");
    jw_array(out, "poses");
    point from = r->place.at;
    for (size_t leg = 0; leg < way->count; from = way->corners[leg++]) {
        point to = way->corners[leg];
        int steps = (int)(point_distance(from, to) / 0.2) + 1;
        for (int i = leg ? 1 : 0; i <= steps; i++) {
            place p = {{from.x + (to.x - from.x) * i / steps, from.y + (to.y - from.y) * i / steps},
                       atan2(to.y - from.y, to.x - from.x)};
            jw_object(out, NULL);
            rover_write_header(out, "map");
            rover_write_pose(out, "pose", p);
            jw_end_object(out);
        }
    }
    jw_end_array(out);
    server_publish(r->navigator.plan);
}

static trip *begin(rover *r, goal_id id, place goal)
{
    navigator *n = &r->navigator;
    if (n->action.running)
        finish(r, GOAL_ABORTED, 0, "a newer goal took its place");
    trip *t = &n->trip;
    *t = (trip){.goal = goal};
    node_log(&n->node, LEVEL_INFO, "Going to (%.2f, %.2f)", goal.at.x, goal.at.y);
    action_begin(&n->action, id);
    if (r->fault != FAULT_GOAL_ABORTS && planner_find(r->place.at, goal.at, &t->route))
        publish_plan(r, &t->route);
    else
        t->route.count = 0;
    return t;
}

static void take_goal(void *context, goal_id id, value content)
{
    rover *r = context;
    value pose = value_get(content, "pose.pose");
    place goal = {
        {value_number(value_get(pose, "position.x")), value_number(value_get(pose, "position.y"))},
        2 * atan2(value_number(value_get(pose, "orientation.z")),
                  value_number(value_get(pose, "orientation.w")))};
    char frame[16];
    value_text(value_get(content, "pose.header.frame_id"), frame, sizeof frame);
    if (!r->navigator.node.active)
        node_log(&r->navigator.node, LEVEL_WARN, "Goal rejected: the navigator is not active");
    else if (isfinite(goal.at.x + goal.at.y + goal.yaw) && strcmp(frame, "map") == 0)
        begin(r, id, goal);
    else
        node_log(&r->navigator.node, LEVEL_WARN, "Goal rejected: give a finite pose in frame map");
}

static void publish_feedback(rover *r, const trip *t)
{
    double remaining = 0;
    point from = r->place.at;
    for (size_t leg = t->leg; leg < t->route.count; from = t->route.corners[leg++])
        remaining += point_distance(from, t->route.corners[leg]);
    sim_action *action = &r->navigator.action;
    buf *out = action_draft_feedback(action);
    jw_object(out, "current_pose");
    rover_write_header(out, "map");
    rover_write_pose(out, "pose", r->place);
    jw_end_object(out);
    action_write_time(out, "navigation_time", clock_wall() - action->running->accepted);
    action_write_time(out, "estimated_time_remaining",
                      (nanos)(remaining / fmax(r->navigator.top_speed->number, 0.01) * 1e9));
    jw_int(out, "number_of_recoveries", t->recoveries);
    jw_rounded(out, "distance_remaining", remaining, 2);
    action_send_feedback(action, out);
}

static void recover(rover *r, trip *t)
{
    bool occupied = !planner_is_free(t->goal.at);
    const char *why = occupied ? "the goal is in or too near an obstacle" : "there is no way there";
    if (t->recoveries == RECOVERIES_MAX) {
        finish(r, GOAL_ABORTED, occupied ? GOAL_OCCUPIED : NO_VALID_PATH, why);
        return;
    }
    node_log(&r->navigator.node, LEVEL_WARN, "Planning failed: %s. Running recovery %d", why,
             ++t->recoveries);
    publish_feedback(r, t);
}

/* Turns toward each corner, drives to it, and at last turns to the goal's heading. */
static void follow(rover *r, trip *t)
{
    while (t->leg < t->route.count && point_distance(r->place.at, t->route.corners[t->leg]) < 0.06)
        t->leg++;
    bool arrived = t->leg == t->route.count;
    point next = arrived ? r->place.at : t->route.corners[t->leg];
    double heading = arrived ? t->goal.yaw : atan2(next.y - r->place.at.y, next.x - r->place.at.x);
    double off = remainder(heading - r->place.yaw, 2 * M_PI);
    if (arrived && fabs(off) < 0.03) {
        finish(r, GOAL_SUCCEEDED, 0, NULL);
        return;
    }
    double forward = fmin(r->navigator.top_speed->number, 4 * point_distance(r->place.at, next));
    send_velocity(r, (speed){fabs(off) < 0.2 ? forward : 0, fmax(-2.5, fmin(2.5, 6 * off))});
    if (r->ticks % 5 == 0)
        publish_feedback(r, t);
}

void navigator_tick(rover *r)
{
    const sim_goal *running = r->navigator.action.running;
    trip *t = running ? &r->navigator.trip : NULL;
    if (t && running->state == GOAL_CANCELING)
        finish(r, GOAL_CANCELED, 0, NULL);
    else if (t && !r->navigator.node.active)
        finish(r, GOAL_ABORTED, 0, "the navigator was deactivated");
    else if (t && t->route.count == 0 && r->ticks % TICKS_PER_RECOVERY == 0)
        recover(r, t);
    else if (t && t->route.count && r->navigator.node.settings[0].number == 0)
        follow(r, t); /* on simulated time with no /clock, its timer never fires */
}

void navigator_start(rover *r)
{
    navigator *n = &r->navigator;
    server_node *node = &n->node.ros;
    node_start(&n->node, r->server, r->domain, "/navigator");
    node_add_lifecycle(&n->node);
    n->node.settings[0].number = r->fault == FAULT_SIM_TIME;
    n->top_speed = node_add_setting(
        &n->node, (node_setting){"max_speed", "m/s", SETTING_DOUBLE, .number = 0.8, .max = 1.5});
    n->velocity = server_publisher(node, "/cmd_vel_nav", "geometry_msgs/msg/Twist", QOS_DEFAULT);
    n->plan = server_publisher(node, "/plan", "nav_msgs/msg/Path", QOS_LATCHED(1));
    action_start(&n->action, node, "/navigate_to_pose", "nav2_msgs/action/NavigateToPose",
                 take_goal, r);
    /* These faults show only while the robot is trying to move, so it has a goal from the start. */
    if (r->fault != FAULT_BLOCKED_BY_MONITOR && r->fault != FAULT_GOAL_ABORTS)
        return;
    goal_id id;
    RAND_bytes(id.bytes, sizeof id.bytes);
    trip *t = begin(r, id, (place){.at = {3.5, 0}});
    while (n->action.running && t->route.count == 0)
        recover(r, t);
}
