/* What an action server says of all its goals, whoever sent them. Reads only. Any thread. */
#pragma once

#include "robot/goals.h"

typedef struct listed_goal {
    goal_id id;
    goal_status status;
    nanos accepted; /* on the robot's clock */
} listed_goal;

/* Replaces the contents of `goals` with the listed_goal items of a GoalStatusArray, oldest first.
 */
void action_read_status(value status_array, buf *goals);

/*
 * Gets that list from the robot. Until `until`, it waits for goal `id` to end, or for every goal if
 * that is NULL. A server that has had no goal says nothing, and then *heard is false.
 */
status action_list_goals(robot *r, call *c, const char *action, const goal_id *id, nanos until,
                         buf *goals, bool *heard, error *err);

/* Gets the result of a report's goal, which has ended, or sets `why`: the status stands without. */
void action_fetch_result(robot *r, call *c, nanos deadline, goal_report *report);

/* Fills in a report, whose id and action are set, on a goal that we do not follow. */
status action_ask_about_goal(robot *r, call *c, nanos until, goal_report *report, error *err);
