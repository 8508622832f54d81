/* The one table of the goals that rosgate sent. Any thread. */
#pragma once

#include "control/gate.h"
#include "control/goals.h"

/* How much we can know of a goal. Whether we owe its cancel is the duty's phase. */
typedef enum goal_sight {
    SIGHT_SENDING,
    SIGHT_FOLLOWED, /* the link will tell us of its end */
    SIGHT_LOST,     /* it may be running, and only its server's status list can tell */
    SIGHT_OVER,
} goal_sight;

enum { RELAYS_MAX = 8 };

/* A controller's action, to which the server of our goal may hand its trajectory on. */
typedef struct goal_relay {
    char action[ROS_NAME_MAX];
    bool spares; /* it was running the goal `spared` before ours was sent */
    goal_id spared;
} goal_relay;

typedef struct goal_relays {
    goal_relay items[RELAYS_MAX];
    size_t count;
} goal_relays;

/* The first group is fixed; the rest is under control.lock. */
typedef struct goal {
    duty duty;
    goal_id id;
    resolved_name action;
    goal_relays relays;
    nanos lease;
    sequence number; /* of the call that sent it */

    struct goal *older;
    size_t users;
    goal_sight sight;
    goal_id shown;    /* the id that the robot knows, where a bridge gave the goal its own */
    bool listed;      /* `shown` is the id in the status list */
    bool unconfirmed; /* the send ended with no answer */
    bool outlives_us; /* it is to run on when rosgate has gone */
    goal_status status;
    sample *feedback, *result;
    size_t feedback_count;
    error why; /* no result will come */
    struct cancel_record {
        const char *reason; /* NULL until a cancel is asked for */
        nanos asked;
        nanos first_answer; /* of the link, while the server gives none that settles it */
        cancel_outcome outcome;
    } cancel;
} goal;

/* How a cancel is delivered, and a lost goal is found again. */
extern const duty_kind cancel_duty;

/* A record that is in no table yet, or NULL. */
goal *goal_new(control *k, const resolved_name *action, goal_id id);

/* Under the lock: puts it into the table, and forgets the oldest goals that are over. */
status goal_enter(goal *g, error *err);

/* Under the lock: the goal with either of its ids, or NULL. */
goal *goal_find(const control *k, goal_id id);

/* Under the lock: the goal has ended. Takes ownership of result. `why` may be NULL. */
void goal_retire(goal *g, goal_status end, sample *result, const error *why);

/* Under the lock: a call begins, and ends, waiting on the goal. Its lease runs while none does. */
void goal_use(goal *g);
void goal_leave(goal *g);

/* Under the lock: has the goal cancelled, unless it is over. `reason` must be a literal. */
void goal_demand_cancel(goal *g, const char *reason);

/* Has every goal that may be running cancelled; with `spare`, not those in stop_exclude. */
void goals_halt(control *k, bool spare, const char *reason);

/* Tells the watchdog to leave alone the goals whose cancel nobody has asked for. */
void goals_let_run(control *k);

/* What became of a cancel. */
typedef struct cancel_report {
    const char *action;
    goal_id id;
    cancel_outcome outcome;
    const char *failure; /* NULL if it was delivered */
} cancel_report;

/* Visits, under the lock, the cancels that are owed and those that were asked for since `since`. */
void goals_visit_cancels(control *k, nanos since,
                         void (*visit)(void *context, const cancel_report *report), void *context);

/* Sends one cancel through the gate. `w` needs its subject, purpose, control, call and deadline. */
status goal_write_cancel(write_request *w, const goal_id *id, cancel_outcome *outcome, error *err);

/* Finds the relays of a goal whose message is set. One that a controller takes itself has none. */
status goal_find_relays(write_request *w, goal_relays *out, error *err);

/* As goal_write_cancel, and cancels the goals that ours has started, for as long as `work` lasts.
 */
status goal_cancel_with_relays(const goal_relays *relays, call *work, write_request *w,
                               const goal_id *id, cancel_outcome *outcome, error *err);

/* Write the relays into a goal's description for the watchdog, and read them from it. */
void goal_write_relays(buf *out, const goal_relays *relays);
void goal_read_relays(value description, goal_relays *out);

/* Frees the records, once the supervisor has ended and the link is closed. */
void goals_free_records(control *k);
