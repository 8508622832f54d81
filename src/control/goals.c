#include "control/goals.h"

#include "base/text.h"
#include "control/admit.h"
#include "observe/internal.h"
#include "observe/outgoing.h"

#include <stdio.h>

/* The least and the most time for getting a goal accepted, whatever the wait for its result. */
#define SENDING_LEAST SECOND
#define SENDING_MOST (10 * SECOND)

static status find_action(robot *r, call *c, const goal_request *request, nanos deadline,
                          resolved_name *t, error *err)
{
    name_query query = {NAME_ACTION, request->action, request->type_name, .to_write = true};
    status rc = robot_resolve(r, c, query, deadline, t, err);
    if (rc == OK && t->missing)
        return robot_report_missing(r, c, t, deadline, "list_actions shows them all", err);
    if (rc == OK && !t->type_name[0])
        return error_set(err, ERR_INPUT, "the robot does not tell the type of %s; give action_type",
                         t->name);
    return rc;
}

/* Checks the goal in the link's own format, and gives the JSON that the link takes. */
static status encode_goal(outgoing *o, call *c, const resolved_name *t, nanos deadline, buf *json,
                          error *err)
{
    status rc = outgoing_encode(o, c, t, deadline, err);
    if (rc)
        return rc;
    json->size = 0;
    buf_add(json, o->bytes.data, o->bytes.size);
    return json->failed ? error_memory(err) : OK;
}

status goal_send(robot *r, call *c, const goal_request *request, goal_report *report, error *err)
{
    nanos began = clock_now();
    nanos allowed = clock_earlier(request->timeout, SENDING_MOST);
    allowed = allowed > SENDING_LEAST ? allowed : SENDING_LEAST;
    nanos deadline = began + allowed;
    write_request w = {"send_goal",
                       {WRITE_ACTION, .name = request->action},
                       .type_name = request->type_name,
                       .content = request->goal};
    resolved_name t;
    status rc = gate_check(r->settings, &w, err);
    if (rc == OK)
        rc = find_action(r, c, request, deadline, &t, err);
    if (rc)
        return rc;

    outgoing o = {r, type_part(t.type, "goal"), outgoing_format(r), .input = request->goal};
    buf json = {0};
    rc = encode_goal(&o, c, &t, deadline, &json, err);
    w.type_name = t.type_name;
    w.content = outgoing_shown(&o);
    if (rc == OK)
        rc = gate_admit(r, c, &w, &deadline, err);
    if (rc == OK && o.timed)
        rc = encode_goal(&o, c, &t, deadline, &json, err);
    if (rc == OK)
        rc = goals_start(r, c, &t, buf_span(&json), request->lease, deadline, report, err);
    buf_free(&json);
    outgoing_free(&o);
    if (rc && report->sent)
        return error_set(err, rc, "%s. The goal may have arrived, so rosgate is cancelling it",
                         err->text);
    if (rc)
        return rc;

    nanos until = request->wait ? call_limit_deadline(c, deadline - allowed + request->timeout) : 0;
    rc = goal_follow(r, c, report->id, until, report, err);
    /* At exit every call is cancelled, and there cancel_on_exit decides. */
    if (call_cancelled(c) && !r->writes.closing)
        goals_owe_cancel(r, report->id, "the cancellation of its call");
    return rc;
}

void goal_abandon(robot *r, call *c, goal_report *report)
{
    goal_report later = {0};
    error ignored;
    goals_owe_cancel(r, report->id, "rosgate's exit");
    if (goal_follow(r, c, report->id, clock_now() + SECOND, &later, &ignored)) {
        goal_report_free(&later);
        return;
    }
    goal_report_free(report);
    *report = later;
}

status goal_cancel(robot *r, call *c, const char *action, goal_id id, nanos deadline,
                   cancel_outcome *outcome, error *err)
{
    bool ours = false;
    status rc = goals_cancel_own(r, c, action, id, deadline, &ours, outcome, err);
    if (ours)
        return rc;
    char text[GOAL_ID_TEXT_SIZE], detail[64];
    snprintf(detail, sizeof detail, "goal %s", goal_id_write(id, text));
    write_request w = {"cancel_goal", {WRITE_ACTION, .name = action}, .detail = detail};
    ros_link *link = NULL;
    rc = gate_admit(r, c, &w, &deadline, err);
    if (rc == OK)
        rc = robot_link(r, c, deadline, &link, err);
    return rc ? rc : link->control->cancel_goal(link, c, action, &id, deadline, outcome, err);
}

status goal_check_cancel(robot *r, const char *action, error *err)
{
    return gate_check(r->settings,
                      &(write_request){"cancel_goal", .subject = {WRITE_ACTION, .name = action}},
                      err);
}
