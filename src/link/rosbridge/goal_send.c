/* Sends a goal, and waits until it is known to be accepted. */
#include "base/json_writer.h"
#include "link/rosbridge/goal.h"

#include <stdio.h>
#include <stdlib.h>

#define FIRST_LIST_TIME                                                                            \
    (250 * MILLISECOND) /* a server that never had a goal publishes no status                      \
                         */
#define PROBE_AFTER (250 * MILLISECOND)
#define BLOCKING_ACCEPT_TIME (3 * SECOND) /* older bridges never report a rejection */

/* Each list holds every recent goal and costs the bridge its time, and the latest says it all. */
enum { STATUS_THROTTLE_MS = 40 };

enum { RUNNING_MAX = 64 };

status goal_watch_status(const bridge_goal *g, ws_connection *cn, bool wanted, error *err)
{
    buf out = {0};
    operation_begin(&out, wanted ? "subscribe" : "unsubscribe", TOPIC_ID);
    jw_printf(&out, "topic", "%s/_action/status", g->action);
    if (wanted) {
        jw_string(&out, "type", "action_msgs/msg/GoalStatusArray");
        jw_int(&out, "throttle_rate", STATUS_THROTTLE_MS);
        jw_int(&out, "queue_length", 1);
    }
    return ws_send(cn, &out, err);
}

status goal_pause_until(bridge *b, call *c, nanos time, nanos deadline, error *err)
{
    status rc = call_wait(c, &b->goals.changed, &b->goals.lock, clock_earlier(time, deadline), err);
    return rc == ERR_TIMEOUT && time < deadline ? OK : rc;
}

bool goal_connection_is_free(bridge_goal *g)
{
    char service[ROS_NAME_MAX];
    error ignored; /* the connection reports its loss */
    request probe = {.service = rosapi_name(g->bridge, "get_time", service), .probe = true};
    if (g->connection && !g->probed)
        ws_ask(g->connection, probe, clock_now() + BLOCKING_ACCEPT_TIME / 2, &ignored);
    g->probed = true;
    return g->connection && ws_answered(g->connection);
}

status goal_await_settled(bridge_goal *g, call *c, nanos deadline, error *err)
{
    goal_match *m = &g->match;
    status rc = OK;
    for (nanos now; rc == OK && (now = clock_now()) < m->settled;) {
        nanos until = m->settled;
        if (m->arrived && !m->count && !m->accepted) {
            if (now < m->arrived + PROBE_AFTER)
                until = m->arrived + PROBE_AFTER;
            else if (!goal_connection_is_free(g))
                until = m->arrived + BLOCKING_ACCEPT_TIME;
        }
        if (until <= now)
            m->settled = now;
        else
            rc = goal_pause_until(g->bridge, c, until, deadline, err);
    }
    return rc;
}

/* Waits until the goals that are already there are known. */
static status await_first_list(bridge_goal *g, call *c, nanos deadline, error *err)
{
    bridge *b = g->bridge;
    status rc = OK;
    nanos until = clock_earlier(clock_now() + FIRST_LIST_TIME, optional_deadline(deadline));
    while (rc == OK && !g->over && !g->match.has_list && clock_now() < until)
        rc = goal_pause_until(b, c, until, deadline, err);
    return rc;
}

/* A list shows that the server is there. Failing that, a type from the cache proves nothing. */
static status check_listed(bridge_goal *g, call *c, nanos deadline, error *err)
{
    bool unlisted = false;
    pthread_mutex_unlock(&g->bridge->goals.lock);
    status rc = action_is_unlisted(g->bridge, c, g->action, deadline, &unlisted, err);
    pthread_mutex_lock(&g->bridge->goals.lock);
    if (rc == OK && unlisted)
        return error_set(err, ERR_NOT_FOUND, "no action server at %s; see list_actions", g->action);
    return rc;
}

static status await_earlier_goals(bridge_goal *g, call *c, nanos deadline, error *err)
{
    status rc = OK;
    for (const bridge_goal *other; rc == OK && (other = goal_find_unsettled(g));)
        rc = goal_pause_until(g->bridge, c, other->match.settled, deadline, err);
    if (rc == ERR_TIMEOUT)
        return error_set(err, ERR_REFUSED,
                         "the goal was not sent: %s has yet to accept an earlier one", g->action);
    return rc;
}

/* The ping behind the goal shows when all of it has arrived, which for a large one takes long. */
static status transmit(bridge_goal *g, const resolved_name *t, span json, error *err)
{
    char id[OPERATION_ID_SIZE];
    buf out = {0};
    operation_begin(&out, "send_action_goal", goal_operation_id(&g->id, id));
    jw_string(&out, "action", t->name);
    jw_string(&out, "action_type", t->type_name);
    jw_raw(&out, "args", json);
    jw_bool(&out, "feedback", true);
    status rc = ws_send(g->connection, &out, err);
    if (rc != OK)
        return rc;
    g->heard = g->match.sent = clock_now();
    nanos pinged = 0;
    error ignored; /* the connection reports its loss */
    ws_send_ping(g->connection, &pinged, &ignored);
    return OK;
}

static status await_acceptance(bridge_goal *g, call *c, nanos deadline, error *err)
{
    status rc = goal_await_settled(g, c, deadline, err);
    g->owed |= !g->over && g->match.arrived && g->match.count;
    if (g->owed)
        return OK;
    g->abandoned = true;
    if (g->over) {
        *err = g->why;
        return err->code;
    }
    if (rc == ERR_TIMEOUT)
        error_format(err,
                     g->match.arrived ? "%s did not accept the goal in time"
                                      : "the goal for %s did not reach rosbridge in time",
                     g->action);
    if (rc != OK)
        return rc;
    return error_set(err, ERR_TIMEOUT,
                     "%s has not accepted the goal. It was probably rejected, which rosbridge "
                     "releases before March 2026 do not report; or the server is absent or slow; "
                     "or the bridge predates actions: then upgrade rosbridge_suite",
                     g->action);
}

/* All that comes before the goal leaves. Releases the lock meanwhile. */
static status prepare(bridge_goal *g, call *c, const resolved_name *t, nanos deadline, error *err)
{
    bridge *b = g->bridge;
    ws_connection *cn = NULL;
    pthread_mutex_unlock(&b->goals.lock);
    status rc = ws_take(&b->pool, c, &goal_listener, deadline, &cn, err);
    pthread_mutex_lock(&b->goals.lock);
    if (rc != OK)
        return rc;
    g->connection = ws_retain(cn);
    pthread_mutex_unlock(&b->goals.lock);
    rc = goal_watch_status(g, cn, true, err);
    if (rc == OK)
        rc = ws_ping(cn, c, deadline, err);
    ws_release(cn);
    pthread_mutex_lock(&b->goals.lock);
    if (rc == OK)
        rc = await_first_list(g, c, deadline, err);
    if (rc == OK && t->recalled && !g->match.has_list)
        rc = check_listed(g, c, deadline, err);
    if (rc == OK)
        rc = await_earlier_goals(g, c, deadline, err);
    if (rc == OK && g->over) {
        *err = g->why;
        return err->code;
    }
    return rc == OK ? presend_ask(g->sink.clear, err) : rc;
}

static status start(bridge_goal *g, call *c, const resolved_name *t, span json, nanos deadline,
                    error *err)
{
    status rc = prepare(g, c, t, deadline, err);
    if (rc == OK)
        rc = transmit(g, t, json, err);
    if (rc == OK)
        rc = await_acceptance(g, c, deadline, err);
    if (!g->match.sent) {
        g->why = (error){.code = ERR_REMOTE};
        if (!g->over)
            goal_finish(g, GOAL_UNKNOWN, NULL);
    }
    if (rc != OK)
        cache_forget(g->bridge, CACHE_ACTION_TYPE, g->action);
    g->users--;
    waitlist_wake(&g->bridge->goals.changed);
    return rc;
}

static status add_goal(bridge *b, const resolved_name *t, goal_id id, goal_sink sink,
                       bridge_goal **out, error *err)
{
    size_t running = 0;
    for (const bridge_goal *g = b->goals.newest; g; g = g->older)
        running += !g->over;
    if (running >= RUNNING_MAX)
        return error_set(err, ERR_LIMIT, "%d goals are running over rosbridge; cancel one first",
                         RUNNING_MAX);
    bridge_goal *g = malloc(sizeof *g);
    if (!g)
        return error_memory(err);
    *g = (bridge_goal){.older = b->goals.newest,
                       .bridge = b,
                       .id = id,
                       .type = t->type,
                       .sink = sink,
                       .users = 1,
                       .match.settled = NEVER,
                       .quiet = SECOND};
    memcpy(g->action, t->name, sizeof g->action);
    *out = b->goals.newest = g;
    return OK;
}

status bridge_send_goal(ros_link *link, call *c, const resolved_name *t, goal_id id, span json,
                        goal_sink sink, nanos deadline, error *err)
{
    bridge *b = (bridge *)link;
    if (t->missing)
        return error_set(err, ERR_NOT_FOUND, "no action server at %s; see list_actions", t->name);
    if (!*t->type_name)
        return error_set(err, ERR_INPUT, "rosbridge does not show the type of %s; give action_type",
                         t->name);
    bridge_goal *g = NULL;
    pthread_mutex_lock(&b->goals.lock);
    status rc = goals_start_monitor(b, err);
    if (rc == OK)
        rc = add_goal(b, t, id, sink, &g, err);
    if (rc == OK)
        rc = start(g, c, t, json, deadline, err);
    pthread_mutex_unlock(&b->goals.lock);
    return rc;
}
