/* The goals that we sent. A thread tends each one while it may be running, to cancel it. */
#pragma once

#include "control/goals.h"
#include "control/writes.h"

/* No link operation runs under `lock`. */
typedef struct goal_table {
    pthread_mutex_t lock;
    waitlist news;   /* for calls: feedback, ends and delivered cancels */
    waitlist orders; /* for the tending threads */
    struct goal *newest;
} goal_table;

/* Puts a goal that has passed the gate on record, and sends it. Sets report->id and ->sent. */
status goals_start(robot *r, call *c, const resolved_name *action, span json, nanos lease,
                   nanos deadline, goal_report *report, error *err);

/* Owes a cancel for one goal, unless it is over. `reason` must be a literal. */
void goals_owe_cancel(robot *r, goal_id id, const char *reason);

/* The same, and waits for the answer. ERR_NOT_FOUND, with *ours false, for another's goal. */
status goals_cancel_own(robot *r, call *c, const char *action, goal_id id, nanos deadline,
                        bool *ours, cancel_outcome *outcome, error *err);

/* Owes a cancel for every goal that may be running; with `spare`, not those in stop_exclude. */
void goals_halt(robot *r, bool spare, const char *reason);

/* What became of a cancel. */
typedef struct cancel_report {
    const char *action;
    goal_id id;
    cancel_outcome outcome;
    const char *failure; /* NULL if it was delivered */
} cancel_report;

/* Waits until no cancel is owed, then visits, under the lock, those asked for since `since`. */
void goals_drain(robot *r, call *c, nanos since, nanos deadline,
                 void (*visit)(void *context, const cancel_report *report), void *context);

/* Frees the records, once the threads have ended and the link is closed. */
void goal_table_free(robot *r);
