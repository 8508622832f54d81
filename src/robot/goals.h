/* Action goals: sending them through the gate, following them and cancelling them. Any thread. */
#pragma once

#include "robot/robot.h"

#define GOAL_LEASE (60 * SECOND)

enum { GOAL_ID_TEXT_SIZE = 33 };

/* An id as 32 hex digits. Returns `text`. */
const char *goal_id_write(goal_id id, char text[GOAL_ID_TEXT_SIZE]);

/* Reads one, with or without a UUID's dashes. The zero id, which means all goals, is an error. */
status goal_id_read(const char *text, goal_id *out, error *err);

/* "succeeded", "aborted" and so on. */
const char *goal_status_text(goal_status state);

/* "accepted", "refused" and so on. */
const char *cancel_outcome_text(cancel_outcome outcome);

/* A copy of what is known of one goal. Start from {0}, and end with goal_report_free. */
typedef struct goal_report {
    goal_id id;
    char action[ROS_NAME_MAX];
    const ros_type *type; /* of the action; NULL if the goal went unchecked */
    bool sent;            /* it left, or may have */
    bool listed;          /* the server knows it by this id */
    bool over;            /* it is known not to be running */
    goal_status status;
    sample *feedback, *result;
    error why;                /* why no result will come, if that is so */
    const char *cancelled_by; /* what made rosgate cancel it, or NULL */
} goal_report;

void goal_report_free(goal_report *report);

typedef struct goal_request {
    const char *action;    /* canonical */
    const char *type_name; /* may be NULL */
    value goal;
    nanos lease; /* cancel it when nobody has waited or asked for this long; 0 for never */
    bool wait;
    nanos timeout;
} goal_request;

/*
 * Sends a goal and, with `wait`, follows it until its end or the time-out, which leaves it running
 * and is no error. Feedback becomes progress. Cancelling the call cancels the goal.
 */
status goal_send(robot *r, call *c, const goal_request *request, goal_report *report, error *err);

/* Reports on a goal that we sent, after waiting for its end until `until`. Else ERR_NOT_FOUND. */
status goal_follow(robot *r, call *c, goal_id id, nanos until, goal_report *report, error *err);

/* Cancels a goal of ours because rosgate exits, and updates the report within a second. */
void goal_abandon(robot *r, call *c, goal_report *report);

/* Cancels one goal. Ours needs no leave, and its cancel is owed until it is delivered. */
status goal_cancel(robot *r, call *c, const char *action, goal_id id, nanos deadline,
                   cancel_outcome *outcome, error *err);

/* Calls visit, under a lock, for each goal of ours on an action. This counts as asking about them.
 */
void goals_visit(robot *r, const char *action, void (*visit)(void *context, goal_id id),
                 void *context);

/* Refuses a cancel that the policy forbids whichever goal it names. We have no goals there. */
status goal_check_cancel(robot *r, const char *action, error *err);
