/* What goal_table.c and goal_cancels.c share. */
#pragma once

#include "control/goal_table.h"
#include "observe/internal.h"

typedef enum goal_phase {
    PHASE_SENDING,
    PHASE_FOLLOWED, /* the link will tell us of its end */
    PHASE_LOST,     /* it may be running, and the link will tell us no more */
    PHASE_OVER,
} goal_phase;

/* The first group is fixed; the rest is under the table's lock. */
typedef struct goal {
    robot *robot;
    goal_id id;
    resolved_name action;
    nanos lease;
    ticket ticket;

    struct goal *older;
    goal_id shown; /* the id that the robot knows, where a bridge gave the goal its own */
    goal_phase phase;
    goal_status status;
    sample *feedback, *result;
    size_t feedback_count;
    error why;
    bool listed;      /* `shown` is the id in the status list */
    bool cleared;     /* the link was told that it may send it */
    bool unconfirmed; /* the send ended with no answer */
    bool tended;
    size_t users;
    nanos asked; /* when a call last waited on it or asked about it */
    bool cancel_owed;
    const char *cancelled_by;
    nanos cancel_asked, cancel_due;
    cancel_outcome outcome;
    error cancel_failure;
} goal;

static inline goal_table *table_of(const goal *g)
{
    return &g->robot->goals;
}

/* Under the lock: the goal with either of its ids, or NULL. */
goal *goal_find(const goal_table *t, goal_id id);

/* Under the lock: owes a cancel, unless the goal is over. `reason` must be a literal. */
void goal_owe_cancel(goal *g, const char *reason);

/* The thread that exists while a goal may be running. */
void goal_tend(void *context);
