/* Action goals: sending them through the gate, following them and cancelling them. Any thread. */
#pragma once

#include "control/control.h"
#include "observe/action_status.h"

#define GOAL_LEASE (60 * SECOND)

typedef struct goal_request {
    const char *action;    /* canonical */
    const char *type_name; /* may be NULL */
    value goal;
    value shown; /* unless VALUE_NONE, what a person and the audit log are shown in its place */
    nanos lease; /* cancel it when nobody has waited or asked for this long; 0 for never */
    bool wait;
    nanos timeout;
} goal_request;

/*
 * Sends a goal and, with `wait`, follows it until its end or the time-out, which leaves it running
 * and is no error. Feedback becomes progress. Cancelling the call cancels the goal.
 */
status goal_send(control *k, call *c, const goal_request *request, goal_report *report, error *err);

/* Reports on a goal that we sent, after waiting for its end until `until`. Else ERR_NOT_FOUND. */
status goal_follow(control *k, call *c, goal_id id, nanos until, goal_report *report, error *err);

/* Cancels a goal of ours because rosgate exits, and updates the report within a second. */
void goal_abandon(control *k, call *c, goal_report *report);

/* Cancels one goal. Ours needs no leave, and its cancel is owed until it is delivered. */
status goal_cancel(control *k, call *c, const char *action, goal_id id, nanos deadline,
                   cancel_outcome *outcome, error *err);

/* Calls visit, under a lock, for each goal of ours on an action. This counts as asking about them.
 */
void goals_visit(control *k, const char *action, void (*visit)(void *context, goal_id id),
                 void *context);

/* Refuses a cancel that the policy forbids whichever goal it names. We have no goals there. */
status goal_check_cancel(control *k, const char *action, error *err);
