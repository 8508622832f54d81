#include "sim/action.h"

#include <stdio.h>

static void write_id(buf *out, const sim_goal *g)
{
    jw_object(out, "goal_id");
    jw_base64(out, "uuid", (span){(const char *)g->id.bytes, sizeof g->id.bytes});
    jw_end_object(out);
}

static goal_id read_id(value uuid)
{
    goal_id id;
    buf scratch = {0};
    memcpy(id.bytes, value_bytes(uuid, &scratch).data, sizeof id.bytes);
    buf_free(&scratch);
    return id;
}

void action_write_time(buf *out, const char *key, nanos time)
{
    jw_object(out, key);
    jw_int(out, "sec", time / SECOND);
    jw_int(out, "nanosec", time % SECOND);
    jw_end_object(out);
}

static void write_info(buf *out, const char *key, const sim_goal *g)
{
    jw_object(out, key);
    write_id(out, g);
    action_write_time(out, "stamp", g->accepted);
    jw_end_object(out);
}

static void set_state(sim_action *a, sim_goal *changed, goal_status state)
{
    changed->state = state;
    buf *out = server_draft(a->server);
    jw_array(out, "status_list");
    for (size_t i = 0; i < GOALS_KEPT; i++) {
        const sim_goal *g = &a->goals[(a->goal_count + i) % GOALS_KEPT];
        if (g->state == GOAL_UNKNOWN)
            continue;
        jw_object(out, NULL);
        write_info(out, "goal_info", g);
        jw_int(out, "status", g->state);
        jw_end_object(out);
    }
    jw_end_array(out);
    server_publish(a->states);
}

static void send_result(sim_action *a, const sim_goal *g, request *reply)
{
    buf_printf(server_draft(a->server), "\"status\":%d,\"result\":{%s}", (int)g->state, g->result);
    server_reply(reply);
}

void action_begin(sim_action *a, goal_id id)
{
    a->running = &a->goals[a->goal_count++ % GOALS_KEPT];
    *a->running = (sim_goal){id, .accepted = clock_wall()};
    set_state(a, a->running, GOAL_EXECUTING);
}

void action_finish(sim_action *a, goal_status end, const char *format, ...)
{
    sim_goal *g = a->running;
    a->running = NULL;
    va_list args;
    va_start(args, format);
    vsnprintf(g->result, sizeof g->result, format, args);
    va_end(args);
    set_state(a, g, end);
    for (size_t i = 0; i < RESULT_WAITERS && g->waiters[i]; i++)
        send_result(a, g, g->waiters[i]);
}

buf *action_draft_feedback(sim_action *a)
{
    buf *out = server_draft(a->server);
    write_id(out, a->running);
    jw_object(out, "feedback");
    return out;
}

void action_send_feedback(sim_action *a, buf *draft)
{
    jw_end_object(draft);
    server_publish(a->feedback);
}

static sim_goal *find_goal(sim_action *a, goal_id id)
{
    for (size_t i = 0; i < GOALS_KEPT; i++)
        if (a->goals[i].state != GOAL_UNKNOWN && memcmp(&a->goals[i].id, &id, sizeof id) == 0)
            return &a->goals[i];
    return NULL;
}

static void on_goal(void *context, value content, request *reply)
{
    sim_action *a = context;
    goal_id id = read_id(value_get(content, "goal_id.uuid"));
    a->take(a->context, id, value_get(content, "goal"));
    const sim_goal *g = find_goal(a, id);
    buf *out = server_draft(a->server);
    jw_bool(out, "accepted", g != NULL);
    action_write_time(out, "stamp", g ? g->accepted : 0);
    server_reply(reply);
}

static void on_result(void *context, value content, request *reply)
{
    sim_action *a = context;
    sim_goal *g = find_goal(a, read_id(value_get(content, "goal_id.uuid")));
    for (size_t i = 0; g && g == a->running && i < RESULT_WAITERS; i++) {
        if (!g->waiters[i]) {
            g->waiters[i] = reply;
            return;
        }
    }
    send_result(a, g ? g : &(sim_goal){0}, reply);
}

static void on_cancel(void *context, value content, request *reply)
{
    enum { ACCEPTED, REJECTED, UNKNOWN_GOAL, ALREADY_ENDED };
    sim_action *a = context;
    goal_id id = read_id(value_get(content, "goal_info.goal_id.uuid"));
    bool all = memcmp(&id, &(goal_id){0}, sizeof id) == 0;
    sim_goal *g = all ? a->running : find_goal(a, id);
    bool running = g && g == a->running;
    if (running)
        set_state(a, g, GOAL_CANCELING);
    buf *out = server_draft(a->server);
    jw_int(out, "return_code",
           running ? ACCEPTED
           : all   ? REJECTED
           : g     ? ALREADY_ENDED
                   : UNKNOWN_GOAL);
    jw_array(out, "goals_canceling");
    if (running)
        write_info(out, NULL, g);
    jw_end_array(out);
    server_reply(reply);
}

/* Writes two texts as one, and returns it. */
static const char *join(char out[ROS_NAME_MAX], const char *first, const char *second)
{
    snprintf(out, ROS_NAME_MAX, "%s%s", first, second);
    return out;
}

void action_start(sim_action *a, server_node *node, const char *name, const char *type,
                  goal_handler *take, void *context)
{
    char part[ROS_NAME_MAX], part_type[ROS_NAME_MAX];
    *a = (sim_action){node->server, take, .context = context};
    a->feedback = server_publisher(node, join(part, name, "/_action/feedback"),
                                   join(part_type, type, "_FeedbackMessage"), QOS_DEFAULT);
    a->states = server_publisher(node, join(part, name, "/_action/status"),
                                 "action_msgs/msg/GoalStatusArray", QOS_LATCHED(1));
    server_service(node, join(part, name, "/_action/get_result"),
                   join(part_type, type, "_GetResult"), on_result, a);
    server_service(node, join(part, name, "/_action/cancel_goal"), "action_msgs/srv/CancelGoal",
                   on_cancel, a);
    server_service(node, join(part, name, "/_action/send_goal"), join(part_type, type, "_SendGoal"),
                   on_goal, a);
}
