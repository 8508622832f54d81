/* The vocabulary of ROS actions: goal ids, statuses and the answers to a cancel. No I/O. */
#pragma once

#include "types/value.h"

/* What follows an action's name in that of its status topic. */
#define STATUS_ENDING "/_action/status"

/* The numbers are those of action_msgs/msg/GoalStatus. */
typedef enum goal_status {
    GOAL_UNKNOWN,
    GOAL_ACCEPTED,
    GOAL_EXECUTING,
    GOAL_CANCELING,
    GOAL_SUCCEEDED,
    GOAL_CANCELED,
    GOAL_ABORTED,
} goal_status;

typedef struct goal_id {
    uint8_t bytes[16];
} goal_id;

typedef enum cancel_outcome {
    CANCEL_SENT, /* delivered, but no answer shows its effect */
    CANCEL_ACCEPTED,
    CANCEL_REFUSED,
    CANCEL_UNKNOWN_GOAL,
    CANCEL_ALREADY_ENDED,
} cancel_outcome;

enum { GOAL_ID_TEXT_SIZE = 33 };

/* An id as 32 hex digits. Returns `text`. */
const char *goal_id_write(goal_id id, char text[GOAL_ID_TEXT_SIZE]);

/* Reads one, with or without a UUID's dashes. The zero id, which means all goals, is an error. */
status goal_id_read(const char *text, goal_id *out, error *err);

/* "succeeded", "aborted" and so on. */
const char *goal_status_text(goal_status state);

/* "accepted", "refused" and so on. */
const char *cancel_outcome_text(cancel_outcome outcome);

typedef struct listed_goal {
    goal_id id;
    goal_status status;
    nanos accepted; /* on the robot's clock */
} listed_goal;

/* Replaces the contents of `goals` with the listed_goal items of a GoalStatusArray, oldest first.
 */
void action_read_status(value status_array, buf *goals);

/*
 * What the response of an action's cancel_goal service says. `one_goal` is false if the request was
 * for every goal; CANCEL_SENT then means that the server either had none or refused them all.
 */
cancel_outcome action_read_cancel(value response, bool one_goal);

/* In such a list: goal `id`, or with NULL the oldest goal that has not ended. Else NULL. */
const listed_goal *action_find_goal(const buf *goals, const goal_id *id);
