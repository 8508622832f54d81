#include "diagnose/observe.h"

#include "control/goals.h"
#include "diagnose/plan.h"
#include "diagnose/record.h"
#include "observe/services.h"

/*
 * For all steps together, until the link has shown that it works. Through rosapi, the graph takes
 * two calls for each node.
 */
#define PATIENCE (10 * SECOND)
/* For one answer. A node that is slower must not keep the others from being asked. */
#define ANSWER_TIME SECOND
/* When nothing at all came for this long, it may be the link that is silent. */
#define QUIET_TIME (500 * MILLISECOND)

enum { ASKERS = 4 };

typedef struct window {
    robot *robot;
    call *call;
    observations *seen;
    inbox *inbox;
    nanos proof_due; /* PATIENCE after the start, or after the link's last proof */
    nanos answers_due, last_heard;
    atomic_size_t next_query;
    error failure; /* of the listener */
} window;

/* What was named can still be listened to when the graph cannot be read. */
static status read_graph(window *v, error *err)
{
    observations *o = v->seen;
    unsigned parts = GRAPH_ALL & ~(unsigned)GRAPH_TYPES;
    status rc = robot_connect(v->robot, v->call, clock_now() + LOOKUP_TIME, err);
    if (rc == OK)
        rc = robot_graph(v->robot, v->call, parts, NULL, v->proof_due, &o->graph, err);
    robot_get_link_info(v->robot, &o->link);
    if (rc != ERR_UNSUPPORTED || !o->name || (o->focus != FOCUS_TOPIC && o->focus != FOCUS_GOAL))
        return rc;
    o->graph = graph_new();
    return o->graph ? graph_finish(o->graph, 0, err) : error_memory(err);
}

static status prove_link(window *v, nanos deadline, error *err)
{
    status rc = robot_ping(v->robot, v->call, deadline, err);
    v->proof_due = clock_now() + PATIENCE;
    if (rc != ERR_TIMEOUT)
        return rc;
    return error_set(err, ERR_TIMEOUT,
                     "the link stopped answering during the diagnosis, so silence proves nothing. "
                     "Check the network and the bridge or router, and call diagnose again");
}

static status subscribe_all(window *v, bool logs, nanos deadline, error *err)
{
    observations *o = v->seen;
    inbox_use_graph(v->inbox, o->graph);
    for (size_t i = 0; i < o->watch_count; i++) {
        watch *w = &o->watches[i];
        if ((w->role == WATCH_LOG) != logs)
            continue;
        feed_options options = {
            .tag = (int)i, .limit = w->enough, .any_order = w->role == WATCH_LOG};
        status rc = inbox_watch(v->inbox, v->call, w->name, *w->type ? w->type : NULL, options,
                                clock_earlier(deadline, v->proof_due), err);
        w->since = clock_now();
        if (ends_the_call(rc))
            return rc;
        if (rc && !(w->failure = arena_copy(&o->memory, span_of(err->text))))
            return error_memory(err);
    }
    /* A router that is busy with a fleet's subscriptions must not make its sensors look silent. */
    return prove_link(v, v->proof_due, err);
}

static void take_samples(window *v)
{
    observations *o = v->seen;
    sample *s = NULL;
    while (inbox_next(v->inbox, v->call, o->end, &s, &v->failure) == OK) {
        int tag = s->tag;
        watch *w = &o->watches[tag];
        v->last_heard = s->received;
        record_sample(o, w, s);
        if (w->count + w->latched == w->enough)
            inbox_stop_feed(v->inbox, tag);
    }
    inbox_stop(v->inbox);
    o->dropped += inbox_dropped(v->inbox);
}

static void ask(window *v, query *q)
{
    static const char *const types[] = {
        [QUERY_CONTROLLERS] = "controller_manager_msgs/srv/ListControllers",
        [QUERY_HARDWARE] = "controller_manager_msgs/srv/ListHardwareComponents",
        [QUERY_STATE] = "lifecycle_msgs/srv/GetState",
        [QUERY_SIM_TIME] = "rcl_interfaces/srv/GetParameters"};
    const char *request = q->kind == QUERY_SIM_TIME ? "{\"names\":[\"use_sim_time\"]}" : NULL;
    nanos now = clock_now();
    error why;
    q->failure =
        now >= v->answers_due
            ? ERR_TIMEOUT
            : robot_ask(v->robot, v->call, q->service, types[q->kind], request,
                        clock_earlier(v->answers_due, now + ANSWER_TIME), &q->response, &why);
    if (!q->failure)
        q->failure = sample_open(q->response, &q->answer, &why);
}

static void listen_or_ask(void *context, size_t index)
{
    window *v = context;
    if (index == 0) {
        take_samples(v);
        return;
    }
    for (size_t i; (i = v->next_query++) < v->seen->query_count && !call_cancelled(v->call);)
        ask(v, &v->seen->queries[i]);
}

static status watch_window(window *v, double seconds, error *err)
{
    observations *o = v->seen;
    o->start = clock_now();
    o->end = clock_after(seconds);
    o->wall = clock_wall() - o->start;
    v->answers_due = o->end > o->start + ANSWER_TIME ? o->end : o->start + ANSWER_TIME;
    v->answers_due += ANSWER_TIME / 2;
    size_t jobs = 1 + (o->query_count < ASKERS ? o->query_count : ASKERS);
    run_side_by_side(jobs, jobs, listen_or_ask, v);
    if (v->failure.code != ERR_TIMEOUT) {
        *err = v->failure;
        return err->code;
    }
    return o->end - v->last_heard < QUIET_TIME ? OK
                                               : prove_link(v, clock_now() + 2 * ANSWER_TIME, err);
}

/* Of a goal that we sent, we kept the result and the last feedback. Else the server may have one.
 */
static void fetch_outcome(window *v)
{
    goal_report *goal = &v->seen->goal, ours = {0};
    error not_ours;
    if (!goal->over || (goal->status != GOAL_ABORTED && v->seen->focus != FOCUS_GOAL))
        return;
    if (goal_follow(v->robot, v->call, goal->id, 0, &ours, &not_ours) == OK && ours.result) {
        *goal = ours;
        return;
    }
    goal_report_free(&ours);
    /* The action's type may have to be learnt from the robot first. */
    action_fetch_result(v->robot, v->call, clock_now() + 3 * ANSWER_TIME, goal);
}

status observe_robot(robot *r, call *c, double seconds, observations *o, error *err)
{
    window v = {r, c, o, .inbox = inbox_new(r), .proof_due = clock_now() + PATIENCE};
    status rc = v.inbox ? read_graph(&v, err) : error_memory(err);
    if (rc == OK)
        rc = plan_observations(o, err);
    /* The log comes first, for what a bridge says in it about the other subscriptions. */
    nanos deadline = clock_now() + LOOKUP_TIME;
    if (rc == OK)
        rc = subscribe_all(&v, true, deadline, err);
    if (rc == OK)
        rc = subscribe_all(&v, false, deadline, err);
    if (rc == OK)
        rc = watch_window(&v, seconds, err);
    inbox_free(v.inbox);
    if (rc)
        return rc;
    record_finish(o);
    fetch_outcome(&v);
    return o->memory.failed ? error_memory(err) : OK;
}
