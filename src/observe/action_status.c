#include "observe/action_status.h"

#include "observe/internal.h"

#include <stdio.h>
#include <stdlib.h>

/* The list is latched, so it comes at once or not at all. */
#define LATCHED_TIME SECOND

/* For the result of a goal that ended just as the wait did. */
#define RESULT_GRACE (100 * MILLISECOND)

/* A caller that waits has a time-out, which look-ups must keep to as well. */
static nanos time_limit(nanos until)
{
    return until > clock_now() ? until : NEVER;
}

void goal_report_free(goal_report *report)
{
    sample_free(report->feedback);
    sample_free(report->result);
    report->feedback = report->result = NULL;
}

static status check_exists(robot *r, call *c, const char *action, nanos deadline, error *err)
{
    resolved_name t;
    status rc = robot_resolve(r, c, (name_query){NAME_ACTION, .name = action}, deadline, &t, err);
    if (rc == OK && t.missing)
        return robot_report_missing(r, c, &t, deadline, "list_actions shows them all", err);
    return rc;
}

status action_watch_status(inbox *in, call *c, const char *action, feed_options options,
                           nanos deadline, error *err)
{
    char topic[ROS_NAME_MAX + 16];
    snprintf(topic, sizeof topic, "%s/_action/status", action);
    return inbox_watch(in, c, topic, "action_msgs/msg/GoalStatusArray", options, deadline, err);
}

status action_list_goals(robot *r, call *c, const char *action, const goal_id *id, nanos until,
                         buf *goals, bool *heard, error *err)
{
    nanos limit = time_limit(until), deadline = clock_earlier(clock_now() + LOOKUP_TIME, limit);
    *heard = false;
    inbox *in = inbox_new(r);
    status rc = in ? check_exists(r, c, action, deadline, err) : error_memory(err);
    if (rc == OK)
        rc = action_watch_status(in, c, action, (feed_options){.newest = true}, deadline, err);
    deadline = clock_earlier(clock_now() + LATCHED_TIME, limit);
    for (bool waiting = true; rc == OK && waiting;) {
        sample *s = NULL;
        value root;
        rc = inbox_next(in, c, *heard ? until : deadline, &s, err);
        if (rc == OK && (rc = sample_open(s, &root, err)) == OK) {
            action_read_status(root, goals);
            *heard = true;
        }
        sample_free(s);
        const listed_goal *watched = action_find_goal(goals, id);
        waiting = rc == OK && watched && watched->status < GOAL_SUCCEEDED;
        if (rc == ERR_TIMEOUT)
            rc = OK;
    }
    inbox_free(in);
    return rc == OK && goals->failed ? error_memory(err) : rc;
}

void action_fetch_result(robot *r, call *c, nanos deadline, goal_report *report)
{
    ros_link *link = r->link;
    name_query query = {NAME_ACTION, report->action, .define = true};
    resolved_name t;
    goal_status end = GOAL_UNKNOWN;
    error *why = &report->why;
    if (!link->ops->goal_result)
        error_set(why, ERR_UNSUPPORTED,
                  "this link cannot ask for the result of a goal that it did not follow");
    else if (robot_resolve(r, c, query, deadline, &t, why) == OK &&
             link->ops->goal_result(link, c, &t, report->id, deadline, &end, &report->result,
                                    why) == OK)
        *why = (error){0};
    if (!why->code && end == GOAL_UNKNOWN) {
        sample_free(report->result);
        report->result = NULL;
        error_set(why, ERR_NOT_FOUND, "the server no longer keeps the result");
    }
}

status action_ask_about_goal(robot *r, call *c, nanos until, goal_report *report, error *err)
{
    buf goals = {0};
    bool heard = false;
    nanos limit = time_limit(until);
    status rc = action_list_goals(r, c, report->action, &report->id, until, &goals, &heard, err);
    const listed_goal *listed = action_find_goal(&goals, &report->id);
    if (rc == OK && !listed)
        rc = error_set(err, ERR_NOT_FOUND,
                       "%s lists no goal with that id. A server forgets a goal some time after its "
                       "end. Give action_name "
                       "alone to see its list",
                       report->action);
    if (rc == OK) {
        report->status = listed->status;
        report->over = listed->status >= GOAL_SUCCEEDED;
        report->why = (error){0};
        nanos deadline = clock_earlier(clock_now() + LOOKUP_TIME, limit) + RESULT_GRACE;
        if (report->over)
            action_fetch_result(r, c, deadline, report);
    }
    buf_free(&goals);
    return rc;
}
