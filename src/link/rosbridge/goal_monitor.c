/*
 * One thread ends the goals of which the bridge will never speak again, and frees those that are
 * over. A bridge waits for ever for the result of a server that has died.
 */
#include "link/rosbridge/goal.h"

#include <stdlib.h>

#define RESULT_TIME (5 * SECOND)     /* from the end of a goal to its result */
#define ABANDONED_TIME (30 * SECOND) /* for a goal that was never seen to start */
#define ENDED_TIME (5 * SECOND)      /* for the caller to ask for the robot's id of a quick goal */
#define REPLAY_TIME SECOND
#define LONGEST_QUIET (8 * SECOND) /* each check costs two lines in the robot's log */

enum { LOST_MAX = 128 };

static void on_replay(void *owner, ws_connection *from, frame *f)
{
    (void)from;
    bridge *b = owner;
    pthread_mutex_lock(&b->goals.lock);
    bridge_goal *g = b->goals.checked;
    if (g && !g->over && frame_is_status_of(f, g->action)) {
        g->latched = true;
        goal_note_list(g, value_get(f->root, "msg"));
    }
    pthread_mutex_unlock(&b->goals.lock);
}

static const ws_listener replay_listener = {.frame = on_replay};

/* Gives the latched status time to come, and says whether the goal has stayed silent. */
static bool stays_silent(bridge_goal *g, ws_connection *cn, nanos heard)
{
    bridge *b = g->bridge;
    call *c = &b->goals.background;
    error ignored;
    status rc = OK;
    nanos until = clock_now() + REPLAY_TIME;
    pthread_mutex_lock(&b->goals.lock);
    while (rc == OK && !g->over && g->heard == heard)
        rc = call_wait(c, &b->goals.changed, &b->goals.lock, until, &ignored);
    bool silent = rc == ERR_TIMEOUT && g->heard == heard;
    pthread_mutex_unlock(&b->goals.lock);
    /* On a slow link, the list may be on its way. */
    return silent && ws_ping(cn, c, clock_now() + LONGEST_QUIET, &ignored) == OK;
}

/*
 * A new subscription gets the latched list of a server that still has the goal. With no such list,
 * a server that is there has restarted. Releases the lock meanwhile.
 */
static void check_server(bridge_goal *g)
{
    bridge *b = g->bridge;
    call *c = &b->goals.background;
    nanos heard = g->heard, deadline = clock_now() + LONGEST_QUIET;
    b->goals.checked = g;
    pthread_mutex_unlock(&b->goals.lock);
    ws_connection *cn = NULL;
    error ignored;
    status server = ERR_TIMEOUT;
    if (ws_take(&b->pool, c, &replay_listener, deadline, &cn, &ignored) == OK &&
        goal_watch_status(g, cn, true, &ignored) == OK && stays_silent(g, cn, heard))
        server = action_ask_server(b, c, g->action, deadline, &ignored);
    bool restarted = server == OK && stays_silent(g, cn, heard);
    if (cn && goal_watch_status(g, cn, false, &ignored) == OK)
        ws_recycle(cn);
    ws_release(cn);

    pthread_mutex_lock(&b->goals.lock);
    b->goals.checked = NULL;
    g->quiet = clock_earlier(2 * g->quiet, LONGEST_QUIET);
    if (g->over || g->heard != heard)
        return;
    g->heard = clock_now();
    if (server == ERR_NOT_FOUND)
        error_set(&g->why, ERR_REMOTE, "the server of %s went away before the goal ended",
                  g->action);
    else if (restarted && g->latched)
        error_set(&g->why, ERR_LINK_LOST,
                  "the server of %s no longer lists the goal, so it has probably restarted",
                  g->action);
    else
        return;
    goal_finish(g, GOAL_UNKNOWN, NULL);
}

static bool lacks_result(const bridge_goal *g)
{
    return match_is_found(&g->match, clock_now()) && !g->match.doubted &&
           g->match.state >= GOAL_SUCCEEDED;
}

static bool never_started(const bridge_goal *g)
{
    return !g->match.count && !g->match.accepted;
}

/* When something must be done about a goal. */
static nanos next_duty(const bridge_goal *g)
{
    if (g->over)
        return goal_has_ended(g) && !g->users ? g->over + ENDED_TIME : NEVER;
    if (!g->match.arrived)
        return NEVER;
    if (never_started(g))
        return g->match.arrived + ABANDONED_TIME;
    return g->heard + (lacks_result(g) ? RESULT_TIME : g->quiet);
}

/* Frees the goals that are due, and the oldest of too many that were lost. */
static void free_old_goals(bridge *b)
{
    size_t lost = 0;
    for (bridge_goal **at = &b->goals.newest, *g; (g = *at);) {
        lost += g->over && !goal_has_ended(g);
        if (g->over && !g->users && (lost > LOST_MAX || next_duty(g) <= clock_now())) {
            *at = g->older;
            free(g);
        } else {
            at = &g->older;
        }
    }
}

static void attend(bridge_goal *g)
{
    if (never_started(g)) {
        error_set(&g->why, ERR_LINK_LOST, "the goal was never seen to start");
        goal_finish(g, GOAL_UNKNOWN, NULL);
    } else if (lacks_result(g)) {
        goal_finish_failed(g, "none came");
    } else {
        check_server(g);
    }
}

static void *monitor(void *context)
{
    bridge *b = context;
    error ignored;
    pthread_mutex_lock(&b->goals.lock);
    while (!call_cancelled(&b->goals.background)) {
        free_old_goals(b);
        bridge_goal *next = NULL;
        nanos due = NEVER;
        for (bridge_goal *g = b->goals.newest; g; g = g->older) {
            if (next_duty(g) < due) {
                next = g;
                due = next_duty(g);
            }
        }
        if (next && due <= clock_now() && !next->over)
            attend(next);
        else
            call_wait(&b->goals.background, &b->goals.changed, &b->goals.lock, due, &ignored);
    }
    pthread_mutex_unlock(&b->goals.lock);
    return NULL;
}

status goals_start_monitor(bridge *b, error *err)
{
    if (b->goals.monitored)
        return OK;
    call_init(&b->goals.background, NULL, NULL);
    b->goals.monitored = pthread_create(&b->goals.monitor, NULL, monitor, b) == 0;
    if (b->goals.monitored)
        return OK;
    call_destroy(&b->goals.background);
    return error_set(err, ERR_SYSTEM, "no thread is left to follow the goal");
}

void goals_stop_monitor(bridge *b)
{
    if (!b->goals.monitored)
        return;
    call_cancel(&b->goals.background);
    pthread_join(b->goals.monitor, NULL);
    call_destroy(&b->goals.background);
}

void goals_free(bridge *b)
{
    for (bridge_goal *g; (g = b->goals.newest); free(g))
        b->goals.newest = g->older;
}
