/* The cancels that are owed, and the threads that deliver them. */
#include "control/goal_record.h"

#include "control/admit.h"
#include "control/policy.h"

#include <stdio.h>

/* How long a server may take to admit to a goal whose acceptance we never saw. */
#define LATE_ACCEPTANCE (5 * SECOND)

void goal_owe_cancel(goal *g, const char *reason)
{
    if (!g->tended || g->phase == PHASE_OVER)
        return;
    g->cancel_asked = g->cancel_due = clock_now();
    if (!g->cancel_owed)
        g->cancelled_by = reason;
    g->cancel_owed = true;
    waitlist_wake(&table_of(g)->orders);
}

/* Whether an attempt that began at `now` ends the debt. *back is when the link first answered. */
static bool settles(const goal *g, status rc, cancel_outcome outcome, nanos now, nanos *back)
{
    if (link_failed(rc))
        return false;
    if (!*back)
        *back = now;
    if (rc)
        return rc == ERR_UNSUPPORTED || now - *back > REDISCOVERY_TIME;
    return outcome != CANCEL_UNKNOWN_GOAL || !g->unconfirmed || now - *back > LATE_ACCEPTANCE;
}

static void record_cancel(const goal *g, const char *reason)
{
    char id[GOAL_ID_TEXT_SIZE], detail[128];
    snprintf(detail, sizeof detail, "goal %s, by %s", goal_id_write(g->shown, id), reason);
    write_request w = {"cancel_goal", {WRITE_ACTION, .name = g->action.name}, .detail = detail};
    gate_record_stop(g->robot->settings, &w);
}

/* One attempt at the cancel that is owed. Takes and returns with the lock, but opens it. */
static void try_cancel(goal *g, bool *overdue, nanos *back)
{
    goal_table *t = table_of(g);
    writes *w = &g->robot->writes;
    ros_link *link = g->robot->link;
    const char *reason = g->cancelled_by;
    bool early = g->phase == PHASE_SENDING;
    cancel_outcome outcome = CANCEL_SENT;
    error err;
    nanos now = clock_now();
    pthread_mutex_unlock(&t->lock);
    status rc = link->control->cancel_goal(link, &w->background, g->action.name, &g->id,
                                           now + ATTEMPT_TIME, &outcome, &err);
    writes_set_overdue(w, overdue, rc == ERR_UNREACHABLE || rc == ERR_LINK_LOST);
    if (rc == OK && !*back)
        record_cancel(g, reason);
    pthread_mutex_lock(&t->lock);
    g->cancel_owed = !settles(g, rc, outcome, now, back);
    /* Before a goal is accepted, no other answer says what will become of it. */
    if (early && (rc || outcome != CANCEL_ACCEPTED)) {
        g->cancel_owed = true;
        *back = *back ? now : 0;
    }
    g->cancel_due = now + RETRY_TIME;
    g->cancel_failure = rc ? err : (error){0};
    g->outcome = outcome;
    if (rc == OK && outcome == CANCEL_ACCEPTED && g->phase == PHASE_FOLLOWED)
        g->status = GOAL_CANCELING;
    if (!g->cancel_owed)
        *back = 0;
    waitlist_wake(&t->news);
}

/* When the tending thread must act next. */
static nanos next_duty(const goal *g)
{
    if (g->phase == PHASE_SENDING && !g->cleared)
        return NEVER;
    if (g->cancel_owed)
        return g->cancel_due;
    return g->lease && !g->users && g->cancel_asked <= g->asked ? g->asked + g->lease : NEVER;
}

static bool may_be_running(const goal *g)
{
    bool let_go = g->cancel_asked && !g->cancel_owed && g->outcome != CANCEL_REFUSED;
    return g->phase != PHASE_OVER && !(g->phase == PHASE_LOST && let_go);
}

void goal_tend(void *context)
{
    goal *g = context;
    goal_table *t = table_of(g);
    writes *w = &g->robot->writes;
    bool overdue = false;
    nanos back = 0;
    error ignored;
    pthread_mutex_lock(&t->lock);
    while (may_be_running(g) && !call_cancelled(&w->background)) {
        if (clock_now() < next_duty(g))
            call_wait(&w->background, &t->orders, &t->lock, next_duty(g), &ignored);
        else if (g->cancel_owed)
            try_cancel(g, &overdue, &back);
        else
            goal_owe_cancel(g, "the end of its lease");
    }
    if (g->cancel_owed && g->phase == PHASE_OVER) {
        g->outcome = g->status == GOAL_CANCELED ? CANCEL_ACCEPTED : CANCEL_ALREADY_ENDED;
        g->cancel_failure = (error){0};
    }
    g->cancel_owed = g->tended = false;
    waitlist_wake(&t->news);
    pthread_mutex_unlock(&t->lock);
    writes_set_overdue(w, &overdue, false);
}

void goals_owe_cancel(robot *r, goal_id id, const char *reason)
{
    pthread_mutex_lock(&r->goals.lock);
    goal *g = goal_find(&r->goals, id);
    if (g)
        goal_owe_cancel(g, reason);
    pthread_mutex_unlock(&r->goals.lock);
}

/* Why a cancel is not known to be delivered, or NULL if it is. */
static const char *why_undelivered(const goal *g)
{
    if (g->cancel_failure.code)
        return g->cancel_failure.text;
    return g->cancel_owed ? "the robot has not answered" : NULL;
}

static status await_cancel(goal *g, call *c, nanos deadline, cancel_outcome *outcome, error *err)
{
    goal_table *t = table_of(g);
    status rc = OK;
    g->users++;
    goal_owe_cancel(g, "cancel_action_goal");
    while (rc == OK && g->cancel_owed)
        rc = call_wait(c, &t->news, &t->lock, deadline, err);
    g->users--;
    *outcome = g->outcome;
    if (!why_undelivered(g))
        return OK;
    return error_set(err, rc ? rc : ERR_REMOTE, "the cancel is not delivered%s: %.800s",
                     g->cancel_owed ? " yet, and rosgate keeps trying" : "", why_undelivered(g));
}

status goals_cancel_own(robot *r, call *c, const char *action, goal_id id, nanos deadline,
                        bool *ours, cancel_outcome *outcome, error *err)
{
    pthread_mutex_lock(&r->goals.lock);
    goal *g = goal_find(&r->goals, id);
    status rc = OK;
    *ours = g && (g->tended || g->phase == PHASE_OVER);
    if (g && strcmp(g->action.name, action) != 0) {
        *ours = true;
        rc = error_set(err, ERR_INPUT, "that goal was sent to %s, not to %s", g->action.name,
                       action);
    } else if (!*ours) {
        rc = ERR_NOT_FOUND;
    } else if (g->phase == PHASE_OVER) {
        *outcome = CANCEL_ALREADY_ENDED;
    } else {
        rc = await_cancel(g, c, deadline, outcome, err);
    }
    waitlist_wake(&r->goals.orders);
    pthread_mutex_unlock(&r->goals.lock);
    return rc;
}

void goals_halt(robot *r, bool spare, const char *reason)
{
    pthread_mutex_lock(&r->goals.lock);
    for (goal *g = r->goals.newest; g; g = g->older)
        if (!spare || !policy_spares(r->settings, g->action.name, g->action.type_name))
            goal_owe_cancel(g, reason);
    pthread_mutex_unlock(&r->goals.lock);
}

static bool any_cancel_owed(const goal_table *t)
{
    for (const goal *g = t->newest; g; g = g->older)
        if (g->cancel_owed)
            return true;
    return false;
}

void goals_drain(robot *r, call *c, nanos since, nanos deadline,
                 void (*visit)(void *context, const cancel_report *report), void *context)
{
    goal_table *t = &r->goals;
    error ignored;
    pthread_mutex_lock(&t->lock);
    while (any_cancel_owed(t) && call_wait(c, &t->news, &t->lock, deadline, &ignored) == OK)
        continue;
    for (const goal *g = t->newest; g; g = g->older)
        if (g->cancel_owed || g->cancel_asked >= since)
            visit(context,
                  &(cancel_report){g->action.name, g->shown, g->outcome, why_undelivered(g)});
    pthread_mutex_unlock(&t->lock);
}
