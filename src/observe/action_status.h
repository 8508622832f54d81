/* What an action server says of all its goals, whoever sent them. Reads only. Any thread. */
#pragma once

#include "observe/inbox.h"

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
    char unchecked[256];      /* what was missing for a full check of its trajectory, or "" */
    const char *cancelled_by; /* what made rosgate cancel it, or NULL */
} goal_report;

/* Frees the samples of a report. */
void goal_report_free(goal_report *report);

/* Subscribes an inbox to an action's status list. */
status action_watch_status(inbox *in, call *c, const char *action, feed_options options,
                           nanos deadline, error *err);

/*
 * Gets the listed_goal items of an action from the robot. Until `until`, it waits for goal `id` to
 * end, or for every goal if that is NULL. A server that has had no goal says nothing, and then
 * *heard is false.
 */
status action_list_goals(robot *r, call *c, const char *action, const goal_id *id, nanos until,
                         buf *goals, bool *heard, error *err);

/* Gets the result of a report's goal, which has ended, or sets `why`: the status stands without. */
void action_fetch_result(robot *r, call *c, nanos deadline, goal_report *report);

/* Fills in a report, whose id and action are set, on a goal that we do not follow. */
status action_ask_about_goal(robot *r, call *c, nanos until, goal_report *report, error *err);
