#include "diagnose/observe.h"

#include "control/goals.h"
#include "diagnose/plan.h"
#include "diagnose/record.h"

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

typedef struct observer {
    data_source source;
    call *call;
    observations *seen;
    listener listener;
    nanos proof_due; /* PATIENCE after the start, or after the link's last proof */
    nanos answers_due, last_heard;
    atomic_size_t next_query;
    error failure; /* of the listener */
} observer;

/* What was named can still be listened to when the graph cannot be read. */
static status read_graph(observer *v, error *err)
{
    observations *o = v->seen;
    unsigned parts = (GRAPH_ALL & ~(unsigned)GRAPH_TYPES) | GRAPH_QOS;
    status rc = v->source.ops->connect(v->source.state, v->call, clock_now() + LOOKUP_TIME, err);
    if (rc == OK)
        rc = source_graph(v->source, v->call, parts, NULL, v->proof_due, &o->graph, err);
    o->link = source_info(v->source);
    o->held = source_extent(v->source);
    if (rc != ERR_UNSUPPORTED || !o->name || (o->focus != FOCUS_TOPIC && o->focus != FOCUS_GOAL))
        return rc;
    o->graph = graph_new();
    return o->graph ? graph_finish(o->graph, 0, err) : error_memory(err);
}

static status prove_link(observer *v, nanos deadline, error *err)
{
    status rc = v->source.ops->ping(v->source.state, v->call, deadline, err);
    v->proof_due = clock_now() + PATIENCE;
    if (rc != ERR_TIMEOUT)
        return rc;
    return error_set(err, ERR_TIMEOUT,
                     "the link stopped answering during the diagnosis, so silence proves nothing. "
                     "Check the network and the bridge or router, and call diagnose again");
}

static status subscribe_all(observer *v, time_window window, error *err)
{
    observations *o = v->seen;
    listener *l = &v->listener;
    window.deadline = clock_earlier(clock_now() + LOOKUP_TIME, v->proof_due);
    status rc = listener_init(l, v->source, v->call, window, o->watch_count, &o->memory, err);
    for (size_t i = 0; rc == OK && i < o->watch_count; i++) {
        const watch *w = &o->watches[i];
        bool is_log = w->role == WATCH_LOG;
        name_query name = {NAME_TOPIC, w->name, *w->type ? w->type : NULL, .graph = o->graph};
        listener_add(l, name, (feed_options){.limit = w->enough, .any_order = is_log});
        l->topics[i].first = is_log; /* for what a bridge logs about the other subscriptions */
        l->topics[i].span_only = is_log;
        l->outcomes[i].explain = false; /* the checks do, from the whole graph */
    }
    if (rc == OK)
        rc = listener_open(l, err);
    for (size_t i = 0; rc == OK && i < o->watch_count; i++) {
        watch *w = &o->watches[i];
        status failure = listener_failure(l, i, err);
        w->since = l->topics[i].since;
        w->until = l->topics[i].until;
        if (ends_the_call(failure))
            rc = failure;
        else if (failure && !(w->failure = arena_copy(&o->memory, span_of(err->text))))
            rc = error_memory(err);
    }
    if (rc)
        return rc;
    /* A router that is busy with a fleet's subscriptions must not make its sensors look silent. */
    return prove_link(v, v->proof_due, err);
}

static void take_samples(observer *v)
{
    observations *o = v->seen;
    sample *s = NULL;
    while (listener_next(&v->listener, &s, &v->failure) == OK) {
        size_t tag = (size_t)s->tag;
        watch *w = &o->watches[tag];
        v->last_heard = s->received;
        /* A stream is judged where it is held whole, or a hole would pass for a drop-out. */
        bool stream = w->role == WATCH_SENSOR || w->role == WATCH_TF || w->role == WATCH_COMMAND;
        if (stream && w->until && (s->received < w->since || s->received > w->until))
            sample_free(s);
        else
            record_sample(o, w, s);
        if (w->enough && w->count + w->latched == w->enough)
            listener_stop(&v->listener, tag);
    }
    listener_close(&v->listener);
    o->dropped += listener_dropped(&v->listener);
}

static void ask(observer *v, query *q)
{
    static const char *const types[] = {
        [QUERY_CONTROLLERS] = "controller_manager_msgs/srv/ListControllers",
        [QUERY_HARDWARE] = "controller_manager_msgs/srv/ListHardwareComponents",
        [QUERY_STATE] = "lifecycle_msgs/srv/GetState",
        [QUERY_SIM_TIME] = "rcl_interfaces/srv/GetParameters"};
    const char *request = q->kind == QUERY_SIM_TIME ? "{\"names\":[\"use_sim_time\"]}" : NULL;
    nanos now = clock_now();
    error why;
    q->failure = now >= v->answers_due
                     ? ERR_TIMEOUT
                     : v->source.ops->ask(v->source.state, v->call, q->service, types[q->kind],
                                          request, clock_earlier(v->answers_due, now + ANSWER_TIME),
                                          &q->response, &why);
    if (!q->failure)
        q->failure = sample_open(q->response, &q->answer, &why);
}

static void listen_or_ask(void *context, size_t index)
{
    observer *v = context;
    if (index == 0) {
        take_samples(v);
        return;
    }
    for (size_t i; (i = v->next_query++) < v->seen->query_count && !call_cancelled(v->call);)
        ask(v, &v->seen->queries[i]);
}

static status watch_window(observer *v, time_window window, error *err)
{
    observations *o = v->seen;
    listener *l = &v->listener;
    /* A live window has run on while we got ready, and that time is given back. */
    nanos late = listener_now(l) - window.from;
    l->window = (time_window){window.from + late, window.to + late, window.deadline + late};
    l->grace = LISTENER_READ_ALL;
    o->start = l->window.from;
    o->end = l->window.to;
    o->wall = source_wall_time(v->source, o->start) - o->start;
    nanos soonest = clock_now() + ANSWER_TIME;
    v->answers_due =
        (l->window.deadline > soonest ? l->window.deadline : soonest) + ANSWER_TIME / 2;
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
static void fetch_outcome(observer *v, control *own)
{
    goal_report *goal = &v->seen->goal, ours = {0};
    error not_ours;
    if (!goal->over || (goal->status != GOAL_ABORTED && v->seen->focus != FOCUS_GOAL))
        return;
    if (own && goal_follow(own, v->call, goal->id, 0, &ours, &not_ours) == OK && ours.result) {
        *goal = ours;
        return;
    }
    goal_report_free(&ours);
    /* The action's type may have to be learnt from the robot first. */
    v->source.ops->goal_result(v->source.state, v->call, clock_now() + 3 * ANSWER_TIME, goal);
}

status observe_robot(data_source source, control *own, call *c, time_window window, observations *o,
                     error *err)
{
    observer v = {source, c, o, .proof_due = clock_now() + PATIENCE};
    status rc = read_graph(&v, err);
    if (rc == OK)
        rc = plan_observations(o, err);
    if (rc == OK)
        rc = subscribe_all(&v, window, err);
    if (rc == OK)
        rc = watch_window(&v, window, err);
    listener_close(&v.listener);
    if (rc)
        return rc;
    record_finish(o);
    fetch_outcome(&v, own);
    return o->memory.failed ? error_memory(err) : OK;
}
