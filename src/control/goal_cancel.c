/* Asks for cancels: of our own goals through the supervisor, and of others' through the gate. */
#include "control/goal_record.h"
#include "control/policy.h"

#include <stdio.h>

typedef struct cancelling {
    const goal_id *id;
    cancel_outcome *outcome;
} cancelling;

static status send_cancel(write_request *w, ros_link *link, error *err)
{
    const cancelling *what = w->context;
    status rc = presend_ask(gate_presend(w), err);
    if (rc == OK)
        rc = link->control->cancel_goal(link, w->call, w->subject.name, what->id, w->deadline,
                                        what->outcome, err);
    w->result = rc ? NULL : cancel_outcome_text(*what->outcome);
    return rc;
}

status goal_write_cancel(write_request *w, const goal_id *id, cancel_outcome *outcome, error *err)
{
    cancelling what = {id, outcome};
    *outcome = CANCEL_SENT;
    w->operation = OPERATION_CANCEL_GOAL;
    w->send = send_cancel;
    w->context = &what;
    status rc = gate_write(w, err);
    w->context = NULL;
    return rc;
}

void goal_demand_cancel(goal *g, const char *reason)
{
    /* A goal that has not left yet is kept back by the gate's fence. */
    bool left = g->sight != SIGHT_SENDING || g->duty.state.phase != PHASE_DONE;
    if (!left || g->sight == SIGHT_OVER)
        return;
    if (!obligation_is_owed(g->duty.state))
        g->cancel = (struct cancel_record){.reason = reason};
    g->cancel.asked = clock_now();
    duty_post(&g->duty, event_of(EVENT_DEMANDED));
}

void goals_halt(control *k, bool spare, const char *reason)
{
    pthread_mutex_lock(&k->lock);
    for (goal *g = k->goals; g; g = g->older) {
        bool given_up = g->sight == SIGHT_LOST && g->duty.state.phase == PHASE_DONE;
        if (!given_up &&
            (!spare || !policy_spares(k->settings, g->action.name, g->action.type_name)))
            goal_demand_cancel(g, reason);
    }
    pthread_mutex_unlock(&k->lock);
}

void goals_let_run(control *k)
{
    pthread_mutex_lock(&k->lock);
    for (goal *g = k->goals; g; g = g->older)
        g->outlives_us = true;
    watchdog_tell(k);
    pthread_mutex_unlock(&k->lock);
}

void goals_visit_cancels(control *k, nanos since,
                         void (*visit)(void *context, const cancel_report *report), void *context)
{
    pthread_mutex_lock(&k->lock);
    for (const goal *g = k->goals; g; g = g->older)
        if (obligation_is_owed(g->duty.state) || g->cancel.asked >= since)
            visit(context, &(cancel_report){g->action.name, g->shown, g->cancel.outcome,
                                            duty_why_owed(&g->duty)});
    pthread_mutex_unlock(&k->lock);
}

/* Under the lock. */
static status cancel_own(goal *g, call *c, nanos deadline, cancel_outcome *outcome, error *err)
{
    duty *d = &g->duty;
    status rc = OK;
    if (g->sight == SIGHT_OVER) {
        *outcome = CANCEL_ALREADY_ENDED;
        return OK;
    }
    goal_use(g);
    goal_demand_cancel(g, "cancel_action_goal");
    while (rc == OK && obligation_is_owed(d->state))
        rc = call_wait(c, &d->changed, &d->control->lock, deadline, err);
    goal_leave(g);
    *outcome = g->cancel.outcome;
    if (!duty_why_owed(d))
        return OK;
    return error_set(err, rc ? rc : ERR_REMOTE, "the cancel is not delivered%s: %.800s",
                     obligation_is_owed(d->state) ? " yet, and rosgate keeps trying" : "",
                     duty_why_owed(d));
}

status goal_cancel(control *k, call *c, const char *action, goal_id id, nanos deadline,
                   cancel_outcome *outcome, error *err)
{
    status rc = OK;
    pthread_mutex_lock(&k->lock);
    goal *g = goal_find(k, id);
    if (g && strcmp(g->action.name, action) != 0)
        rc = error_set(err, ERR_INPUT, "that goal was sent to %s, not to %s", g->action.name,
                       action);
    else if (g)
        rc = cancel_own(g, c, deadline, outcome, err);
    pthread_mutex_unlock(&k->lock);
    if (g)
        return rc;
    char text[GOAL_ID_TEXT_SIZE], detail[64];
    snprintf(detail, sizeof detail, "goal %s", goal_id_write(id, text));
    write_request w = {.subject = {WRITE_ACTION, .name = action},
                       .detail = detail,
                       .control = k,
                       .call = c,
                       .deadline = deadline};
    return goal_write_cancel(&w, &id, outcome, err);
}

status goal_check_cancel(control *k, const char *action, error *err)
{
    write_request w = {OPERATION_CANCEL_GOAL, {WRITE_ACTION, .name = action}, .control = k};
    return gate_check(&w, err);
}
