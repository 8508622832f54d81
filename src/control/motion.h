/*
 * Whose turn it is on a topic, and the zero that is owed there. A zero is on record, with a thread
 * waiting to send it, before its command leaves, so nothing that then befalls the call can lose it.
 */
#pragma once

#include "control/writes.h"
#include "observe/outgoing.h"

typedef struct lane lane;

/* One call's place on a topic. */
typedef struct turn {
    lane *lane;
    ticket ticket;
    size_t sent; /* how many messages the link took */
} turn;

/* Joins the lane of a resolved topic, without disturbing whoever is on it. */
status motion_join(robot *r, const resolved_name *topic, ticket mine, turn *out, error *err);

/* Leaves the lane, unless none was joined. What is owed stays owed. */
void motion_leave(turn *t);

/* Whether rosgate has commanded motion on a topic. */
bool motion_has_moved(robot *r, const char *topic);

/*
 * Publishes. A turn's first message takes the topic from whoever had it; a later one is ERR_REFUSED
 * if the turn is over. A velocity that moves is followed by a zero `hold` after it left, and at
 * `end` at the latest. The lane takes the message's clock feed to stamp that zero.
 */
status motion_send(turn *t, call *c, outgoing *o, nanos hold, nanos end, nanos deadline,
                   error *err);

/* Notes who heard the turn's command, so that after a lost link its zero waits for as many. */
void motion_heard_by(turn *t, const topic_peers *who);

/* Notes that the link stalled under the turn's command, which a subscriber may not have survived.
 */
void motion_stalled(turn *t);

/* Notes a round trip after the turn's message: if that was a zero, none is owed any more. */
void motion_delivered(turn *t);

/* Makes the zero due now, if the turn is still on. Any thread. */
void motion_release(turn *t);

typedef enum turn_state { TURN_ON, TURN_REPLACED, TURN_STOPPED } turn_state;

/* Waits until `time`, the end of the turn or, after writes.changed was woken, until *done. */
status motion_wait(turn *t, call *c, nanos time, const atomic_bool *done, turn_state *state,
                   error *err);

/* Waits until the zero that follows the turn was delivered, or a newer command took over. */
status motion_wait_for_zero(turn *t, call *c, nanos deadline, error *err);

/* Ends every turn and makes every zero due now. Returns how many streams were running. */
size_t motion_halt(robot *r);

/* Owes a zero, now, on each velocity topic that we have used and where none is on its way. */
void motion_repeat_zeros(robot *r);

/* The same on one resolved velocity topic, unless we have used it. */
status motion_owe_zero(robot *r, const resolved_name *topic, error *err);

/* When the last zero that is owed is due; 0 if none is. */
nanos motion_last_due(robot *r);

/*
 * Waits for the zeros that are due. Then calls visit, unless NULL and under a lock, for each
 * velocity topic that we have used; `failure` is NULL if its zero was delivered. The error names a
 * topic where it was not.
 */
status motion_drain(robot *r, call *c, nanos deadline,
                    void (*visit)(void *context, const resolved_name *topic, const char *failure),
                    void *context, error *err);

/* Frees the lanes, once the threads have ended. */
void motion_free(robot *r);
