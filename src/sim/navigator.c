/* The /navigate_to_pose action. A new goal takes the place of the one that is running. */
#include "link/link.h"
#include "sim/rover.h"

#include <math.h>
#include <openssl/rand.h>

#define ACTION "/navigate_to_pose/_action/"
#define ACTION_TYPE "nav2_msgs/action/NavigateToPose_"

/* As in Nav2, the navigator passes on the codes of nav2_msgs/action/ComputePathToPose. */
enum { GOAL_OCCUPIED = 206, NO_VALID_PATH = 208 };
enum { RECOVERIES_MAX = 2, TICKS_PER_RECOVERY = 4 };

static void write_id(buf *out, const trip *t)
{
    jw_object(out, "goal_id");
    jw_base64(out, "uuid", (span){(const char *)t->id, sizeof t->id});
    jw_end_object(out);
}

static void write_time(buf *out, const char *key, nanos time)
{
    jw_object(out, key);
    jw_int(out, "sec", time / SECOND);
    jw_int(out, "nanosec", time % SECOND);
    jw_end_object(out);
}

static void write_info(buf *out, const char *key, const trip *t)
{
    jw_object(out, key);
    write_id(out, t);
    write_time(out, "stamp", t->accepted);
    jw_end_object(out);
}

static void set_state(rover *r, trip *changed, goal_status state)
{
    navigator *n = &r->navigator;
    changed->state = (int)state;
    buf *out = server_draft(r->server);
    jw_array(out, "status_list");
    for (size_t i = 0; i < GOALS_KEPT; i++) {
        const trip *t = &n->trips[(n->trip_count + i) % GOALS_KEPT];
        if (t->state == GOAL_UNKNOWN)
            continue;
        jw_object(out, NULL);
        write_info(out, "goal_info", t);
        jw_int(out, "status", t->state);
        jw_end_object(out);
    }
    jw_end_array(out);
    server_publish(n->states);
}

static void send_velocity(rover *r, speed s)
{
    rover_write_twist(server_draft(r->server), s);
    server_publish(r->navigator.velocity);
}

static void send_result(rover *r, const trip *t, request *reply)
{
    buf *out = server_draft(r->server);
    jw_int(out, "status", t->state);
    jw_object(out, "result");
    jw_int(out, "error_code", t->error_code);
    jw_string(out, "error_msg", t->error_text ? t->error_text : "");
    jw_end_object(out);
    server_reply(reply);
}

static void finish(rover *r, goal_status end, int error_code, const char *error_text)
{
    navigator *n = &r->navigator;
    trip *t = n->running;
    n->running = NULL;
    t->error_code = error_code;
    t->error_text = error_text;
    send_velocity(r, (speed){0});
    if (end == GOAL_ABORTED)
        node_log(&n->node, error_code ? LEVEL_ERROR : LEVEL_INFO, "Goal failed: %s", error_text);
    else
        node_log(&n->node, LEVEL_INFO, "Goal %s", end == GOAL_SUCCEEDED ? "reached" : "canceled");
    set_state(r, t, end);
    for (size_t i = 0; i < RESULT_WAITERS && t->waiters[i]; i++)
        send_result(r, t, t->waiters[i]);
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

static trip *begin(rover *r, const void *id, place goal)
{
    navigator *n = &r->navigator;
    if (n->running)
        finish(r, GOAL_ABORTED, 0, "a newer goal took its place");
    trip *t = n->running = &n->trips[n->trip_count++ % GOALS_KEPT];
    *t = (trip){.accepted = clock_wall(), .goal = goal};
    memcpy(t->id, id, sizeof t->id);
    node_log(&n->node, LEVEL_INFO, "Going to (%.2f, %.2f)", goal.at.x, goal.at.y);
    set_state(r, t, GOAL_EXECUTING);
    if (r->fault != FAULT_GOAL_ABORTS && planner_find(r->place.at, goal.at, &t->route))
        publish_plan(r, &t->route);
    else
        t->route.count = 0;
    return t;
}

static void read_id(value uuid, uint8_t id[16])
{
    buf scratch = {0};
    memcpy(id, value_bytes(uuid, &scratch).data, 16);
    buf_free(&scratch);
}

static void on_goal(void *context, value content, request *reply)
{
    rover *r = context;
    value pose = value_get(content, "goal.pose.pose");
    place goal = {
        {value_number(value_get(pose, "position.x")), value_number(value_get(pose, "position.y"))},
        2 * atan2(value_number(value_get(pose, "orientation.z")),
                  value_number(value_get(pose, "orientation.w")))};
    char frame[16];
    value_text(value_get(content, "goal.pose.header.frame_id"), frame, sizeof frame);
    bool accepted = isfinite(goal.at.x + goal.at.y + goal.yaw) && strcmp(frame, "map") == 0;
    uint8_t id[16];
    read_id(value_get(content, "goal_id.uuid"), id);
    nanos time = accepted ? begin(r, id, goal)->accepted : 0;
    if (!accepted)
        node_log(&r->navigator.node, LEVEL_WARN, "Goal rejected: give a finite pose in frame map");
    buf *out = server_draft(r->server);
    jw_bool(out, "accepted", accepted);
    write_time(out, "stamp", time);
    server_reply(reply);
}

static trip *find_trip(navigator *n, const uint8_t id[16])
{
    for (size_t i = 0; i < GOALS_KEPT; i++)
        if (n->trips[i].state != GOAL_UNKNOWN && memcmp(n->trips[i].id, id, 16) == 0)
            return &n->trips[i];
    return NULL;
}

static void on_result(void *context, value content, request *reply)
{
    rover *r = context;
    uint8_t id[16];
    read_id(value_get(content, "goal_id.uuid"), id);
    trip *t = find_trip(&r->navigator, id);
    for (size_t i = 0; t && t == r->navigator.running && i < RESULT_WAITERS; i++) {
        if (!t->waiters[i]) {
            t->waiters[i] = reply;
            return;
        }
    }
    send_result(r, t ? t : &(trip){0}, reply);
}

static void on_cancel(void *context, value content, request *reply)
{
    enum { ACCEPTED, REJECTED, UNKNOWN_GOAL, ALREADY_ENDED };
    rover *r = context;
    navigator *n = &r->navigator;
    uint8_t id[16];
    read_id(value_get(content, "goal_info.goal_id.uuid"), id);
    bool all = memcmp(id, (uint8_t[16]){0}, 16) == 0;
    trip *t = all ? n->running : find_trip(n, id);
    bool running = t && t == n->running;
    if (running)
        set_state(r, t, GOAL_CANCELING);
    buf *out = server_draft(r->server);
    jw_int(out, "return_code",
           running ? ACCEPTED
           : all   ? REJECTED
           : t     ? ALREADY_ENDED
                   : UNKNOWN_GOAL);
    jw_array(out, "goals_canceling");
    if (running)
        write_info(out, NULL, t);
    jw_end_array(out);
    server_reply(reply);
}

static void publish_feedback(rover *r, const trip *t)
{
    double remaining = 0;
    point from = r->place.at;
    for (size_t leg = t->leg; leg < t->route.count; from = t->route.corners[leg++])
        remaining += point_distance(from, t->route.corners[leg]);
    buf *out = server_draft(r->server);
    write_id(out, t);
    jw_object(out, "feedback");
    jw_object(out, "current_pose");
    rover_write_header(out, "map");
    rover_write_pose(out, "pose", r->place);
    jw_end_object(out);
    write_time(out, "navigation_time", clock_wall() - t->accepted);
    write_time(out, "estimated_time_remaining",
               (nanos)(remaining / fmax(r->navigator.top_speed->number, 0.01) * 1e9));
    jw_int(out, "number_of_recoveries", t->recoveries);
    jw_rounded(out, "distance_remaining", remaining, 2);
    jw_end_object(out);
    server_publish(r->navigator.feedback);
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
    trip *t = r->navigator.running;
    if (t && t->state == GOAL_CANCELING)
        finish(r, GOAL_CANCELED, 0, NULL);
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
    n->feedback =
        server_publisher(node, ACTION "feedback", ACTION_TYPE "FeedbackMessage", QOS_DEFAULT);
    n->states =
        server_publisher(node, ACTION "status", "action_msgs/msg/GoalStatusArray", QOS_LATCHED(1));
    server_service(node, ACTION "get_result", ACTION_TYPE "GetResult", on_result, r);
    server_service(node, ACTION "cancel_goal", "action_msgs/srv/CancelGoal", on_cancel, r);
    server_service(node, ACTION "send_goal", ACTION_TYPE "SendGoal", on_goal, r);
    /* These faults show only while the robot is trying to move, so it has a goal from the start. */
    if (r->fault != FAULT_BLOCKED_BY_MONITOR && r->fault != FAULT_GOAL_ABORTS)
        return;
    uint8_t id[16];
    RAND_bytes(id, sizeof id);
    trip *t = begin(r, id, (place){.at = {3.5, 0}});
    while (n->running && t->route.count == 0)
        recover(r, t);
}
