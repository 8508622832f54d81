#include "control/publish.h"

#include "control/policy.h"
#include "control/round_trip.h"
#include "control/services.h"
#include "control/stream.h"

#include <math.h>
#include <stdio.h>

#define UNTIL_SECONDS 10.0
/* What the look-ups leave of the call's time for sending, should rosapi or a node be stuck. */
#define SENDING_TIME SECOND

typedef struct publishing {
    publish_request plan;
    command_lease lease;
    publish_report *report;
} publishing;

static status find_topic(robot *r, call *c, const publish_request *request, nanos deadline,
                         resolved_name *t, error *err)
{
    name_query query = {NAME_TOPIC, request->topic, request->type_name, .to_write = true};
    status rc = robot_resolve(r, c, query, deadline, t, err);
    if (rc || t->type_name[0])
        return rc;
    if (t->missing)
        return robot_report_missing(r, c, t, deadline, "To start a new topic, give msg_type", err);
    return error_set(err, ERR_INPUT, "the robot does not tell the type of %s; give msg_type",
                     t->name);
}

/*
 * When the type that we name is wrong or unknown to it, rosbridge publishes the fields under the
 * topic's real type. So fields that would pass as a velocity go only where the graph is readable,
 * and vouches that the topic is no velocity topic.
 */
static status check_disguise(robot *r, call *c, const resolved_name *t, const outgoing *o,
                             nanos deadline, error *err)
{
    if (o->options.format != FORMAT_JSON || !velocity_resembles(o->content))
        return OK;
    graph *g = NULL;
    status rc = robot_graph(r, c, GRAPH_TOPICS, NULL, deadline, &g, err);
    const graph_entry *listed = rc ? NULL : graph_find(g, NAME_TOPIC, t->name);
    bool vouched = rc == OK && (listed ? strcmp(listed->type, t->type_name) == 0 : o->type != NULL);
    graph_release(g);
    if (vouched || rc == ERR_CANCELLED)
        return rc;
    return error_set(err, ERR_REFUSED,
                     "this message has the fields of a velocity command, and the robot does not "
                     "confirm that %s carries %s. Give the topic's real msg_type; rosapi must run "
                     "for rosgate to confirm it",
                     t->name, t->type_name);
}

/* Checks what ends a stream, and gives it a duration if it has none. */
static status plan_stream(publish_request *plan, speeds asked, bool velocity, error *err)
{
    if ((plan->distance > 0 || plan->angle > 0) && !asked.moving)
        return error_set(err, ERR_INPUT, "distance and angle need %s",
                         velocity ? "a velocity that is not zero"
                                  : "a velocity command, such as a Twist");
    if (plan->duration > 0)
        return OK;
    /* Twice what it should take, so that a robot that is stuck does not push for long. */
    double expected = INFINITY;
    if (plan->distance > 0 && asked.linear > 0)
        expected = plan->distance / asked.linear;
    if (plan->angle > 0 && asked.angular > 0)
        expected = fmin(expected, plan->angle / asked.angular);
    if (isfinite(expected))
        plan->duration = fmin(2 * expected + 2, STREAM_SECONDS_MAX);
    else if (plan->until)
        plan->duration = UNTIL_SECONDS;
    else if (plan->distance > 0 || plan->angle > 0)
        return error_set(err, ERR_INPUT,
                         "this command has no speed that leads to that distance or angle; give "
                         "a duration too");
    return OK;
}

static status send_once(publishing *p, write_request *w, ros_link *link, error *err)
{
    publish_report *report = p->report;
    status rc = lease_prepare(&p->lease, w, err);
    if (rc || (rc = lease_publish(&p->lease, w, link, (nanos)(report->hold * 1e9), NEVER, err)))
        return rc;
    rc = link->control->peers(link, w->call, &report->topic, w->deadline, &report->peers, err);
    report->delivered = rc == OK;
    if (rc == OK) {
        lease_note_peers(&p->lease, &report->peers, true);
        return OK;
    }
    lease_release(&p->lease);
    return error_set(err, rc, "the message was sent and may yet arrive%s, but: %s",
                     report->guarded ? ", followed by a zero" : "", err->text);
}

static status send_publication(write_request *w, ros_link *link, error *err)
{
    publishing *p = w->context;
    if (w->guard && !p->report->guarded) /* a stop is worth a wait of its own */
        w->deadline = clock_now() + LOOKUP_TIME;
    if (!p->lease.stream)
        return send_once(p, w, link, err);
    status rc = stream_run(&p->lease, w, link, &p->plan, p->report, err);
    w->result = p->report->end ? stream_end_text(p->report->end) : NULL;
    return rc;
}

const char *stream_end_text(stream_end end)
{
    static const char *const ends[] = {
        [END_DURATION] = "duration", [END_DISTANCE] = "distance", [END_ANGLE] = "angle",
        [END_UNTIL] = "until",       [END_REPLACED] = "replaced", [END_STOPPED] = "stopped",
        [END_SILENCE] = "silence",   [END_STALE] = "stale",       [END_CANCELLED] = "cancelled",
        [END_LINK] = "link",         [END_ERROR] = "error"};
    return ends[end];
}

/* Encodes the message, and applies the checks that depend on its content. */
static status prepare(publishing *p, write_request *w, error *err)
{
    const resolved_name *t = &p->report->topic;
    command_topic *topic = p->lease.topic;
    /* Until it is read, this may be a stop, which must not wait for the robot's time. */
    bool may_stop =
        topic->guard && p->plan.duration == 0 && command_topic_was_commanded(w->control, t->name);
    w->purpose = may_stop ? PURPOSE_STOP_OURS : PURPOSE_COMMAND;
    status rc = write_set_message(w, t, t->type, p->plan.message,
                                  topic->guard ? &topic->clock : &w->control->clock, err);
    if (rc == OK && !w->guard &&
        (rc = check_disguise(w->control->robot, w->call, t, &w->message, w->deadline, err)) ==
            ERR_REFUSED)
        gate_refuse(w, err);
    if (rc)
        return rc;
    speeds asked = w->guard ? w->guard->read(t, w->message.content) : (speeds){0};
    rc = plan_stream(&p->plan, asked, w->guard, err);
    p->lease.stream = p->plan.duration > 0;
    /* A stream of zeros also overrides other people's commands, so it is a write like any other. */
    if (asked.moving || p->lease.stream)
        w->purpose = PURPOSE_COMMAND;
    p->report->guarded = asked.moving;
    p->report->travel = (travel){asked.linear, .commanded_angular = asked.angular};
    /* The zero needs the robot's time even if the command brought its own stamp. */
    return rc || !asked.moving || !type_field(t->type, "header") ? rc : write_follow_clock(w, err);
}

status control_publish(control *k, call *c, const publish_request *request, publish_report *report,
                       error *err)
{
    /* An owner who has allowed for a slow link has allowed for slow look-ups. */
    nanos slow = round_trip_limit(k) - (nanos)(DEFAULT_MAX_ROUND_TRIP * 1e9);
    nanos limit = clock_now() + LOOKUP_TIME + (slow > 0 ? 10 * slow : 0);
    *report = (publish_report){.peers = {.subscribers = -1, .publishers = -1}};
    const resolved_name *t = &report->topic;
    char action[ROS_NAME_MAX], detail[64];
    write_name owner = {WRITE_ACTION, .name = action};
    publishing p = {*request, .report = report};
    write_request w = {OPERATION_PUBLISH,
                       {WRITE_TOPIC, .name = request->topic},
                       &owner,
                       name_split_action(request->topic, action),
                       .type_name = request->type_name,
                       .content = request->message,
                       .control = k,
                       .call = c,
                       .deadline = limit - SENDING_TIME,
                       .send = send_publication,
                       .context = &p};
    status rc = gate_check(&w, err);
    if (rc || (rc = find_topic(k->robot, c, request, w.deadline, &report->topic, err)))
        return rc;
    if (t->missing && !command_topic_was_commanded(k, t->name))
        robot_hint(k->robot, c, t, w.deadline, report->nearest, sizeof report->nearest);
    if ((rc = lease_open(k, t, call_number(c), &p.lease, err)) == OK &&
        (rc = prepare(&p, &w, err)) == OK) {
        const char *pattern = NULL;
        report->checked = t->type != NULL;
        report->hold = policy_limits(k->settings, t->name, &pattern).hold;
        snprintf(detail, sizeof detail, "at %g Hz for up to %g s", p.plan.rate_hz, p.plan.duration);
        w.detail = p.lease.stream ? detail : NULL;
        w.deadline = limit;
        rc = gate_write(&w, err);
        report->sent = p.lease.sent;
        report->stamped = w.timed;
        report->time = robot_clock_get(w.clock).source;
    }
    write_free(&w);
    lease_close(&p.lease);
    return rc;
}
