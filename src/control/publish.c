#include "control/publish.h"

#include "control/policy.h"
#include "control/services.h"
#include "control/stream.h"
#include "observe/internal.h"
#include "ros/velocity.h"

#include <math.h>
#include <stdio.h>

#define UNTIL_SECONDS 10.0
/* What the look-ups leave of the call's time for sending, should rosapi or a node be stuck. */
#define SENDING_TIME SECOND
/* A float32 cannot hold a limit such as 0.3 exactly. */
#define ROUNDING (1 + 1e-7)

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
    if (o->format != FORMAT_JSON || !velocity_resembles(o->content))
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

static status check_speed(double speed, double limit, const char *what, const char *unit,
                          const char *pattern, error *err)
{
    if (speed <= limit * ROUNDING)
        return OK;
    return error_set(err, ERR_REFUSED,
                     "the %s speed, %g %s, is over the limit of %g %s (max_%s_speed%s%s). Nothing "
                     "was sent. Go slower; only the operator can change the limit, with --config",
                     what, speed, unit, limit, unit, what, pattern ? " for " : "",
                     pattern ? pattern : "");
}

static status check_velocity(const robot_settings *s, const resolved_name *t, speeds asked,
                             error *err)
{
    const char *pattern = NULL;
    speed_limits limits = policy_limits(s, t->name, &pattern);
    if (!asked.finite)
        return error_set(err, ERR_REFUSED,
                         "a velocity command must hold only finite numbers, within "
                         "max_linear_speed and max_angular_speed. Nothing was sent");
    status rc = check_speed(asked.linear, limits.linear, "linear", "m/s", pattern, err);
    return rc ? rc : check_speed(asked.angular, limits.angular, "angular", "rad/s", pattern, err);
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

static status send_once(turn *t, call *c, outgoing *o, nanos deadline, publish_report *report,
                        error *err)
{
    ros_link *link = o->robot->link;
    status rc = o->timed ? outgoing_encode(o, c, &report->topic, deadline, err) : OK;
    if (rc == OK)
        rc = motion_send(t, c, o, (nanos)(report->hold * 1e9), NEVER, deadline, err);
    if (rc)
        return rc;
    rc = link->control->peers(link, c, &report->topic, deadline, &report->peers, err);
    report->delivered = rc == OK;
    if (rc == OK && report->guarded)
        motion_heard_by(t, &report->peers);
    if (rc == OK) {
        motion_delivered(t);
        return OK;
    }
    motion_release(t);
    return error_set(err, rc, "the message was sent and may yet arrive%s, but: %s",
                     report->guarded ? ", followed by a zero" : "", err->text);
}

/* Encodes the message, and applies the checks that depend on its content. */
static status prepare(robot *r, call *c, const resolved_name *t, outgoing *o, write_request *w,
                      speeds *asked, nanos deadline, error *err)
{
    bool velocity = velocity_is_type(t->type_name);
    if (velocity && !t->type)
        return error_set(err, ERR_NOT_FOUND, "a velocity command is never sent unchecked: %s",
                         t->why_no_type.text);
    /* A stop must not wait for the robot's time, which the motion before it has measured. */
    o->at_once = velocity && motion_has_moved(r, t->name);
    bool hurried = o->at_once;
    status rc = outgoing_encode(o, c, t, deadline, err);
    if (rc)
        return rc;
    *asked = velocity_read(t->type_name, o->content);
    w->content = outgoing_shown(o);
    rc = velocity ? check_velocity(r->settings, t, *asked, err)
                  : check_disguise(r, c, t, o, deadline, err);
    if (rc)
        return rc == ERR_REFUSED ? gate_refuse(r->settings, w, err) : rc;
    if (!asked->moving || !type_field(t->type, "header"))
        return OK;
    /* The zero needs the robot's time even if the command brought its own stamp. */
    o->at_once &= !hurried;
    return outgoing_follow_time(o, err);
}

status robot_publish(robot *r, call *c, const publish_request *request, publish_report *report,
                     error *err)
{
    nanos limit = clock_now() + LOOKUP_TIME, deadline = limit - SENDING_TIME;
    *report = (publish_report){.peers = {.subscribers = -1, .publishers = -1}};
    const resolved_name *t = &report->topic;
    char action[ROS_NAME_MAX], detail[64];
    write_name owner = {WRITE_ACTION, .name = action};
    write_request w = {"publish",
                       {WRITE_TOPIC, .name = request->topic},
                       &owner,
                       name_split_action(request->topic, action),
                       request->type_name,
                       .content = request->message};
    status rc = gate_check(r->settings, &w, err);
    if (rc == OK)
        rc = find_topic(r, c, request, deadline, &report->topic, err);
    if (rc)
        return rc;
    if (t->missing && !motion_has_moved(r, t->name))
        robot_hint(r, c, t, deadline, report->nearest, sizeof report->nearest);

    bool velocity = velocity_is_type(t->type_name);
    outgoing o = {r, t->type, outgoing_format(r), request->message, .stamp = velocity};
    publish_request plan = *request;
    speeds asked = {0};
    turn place = {0};
    w.type_name = t->type_name;
    rc = prepare(r, c, t, &o, &w, &asked, deadline, err);
    if (rc == OK)
        rc = plan_stream(&plan, asked, velocity, err);
    if (rc == OK)
        rc = motion_join(r, t, call_number(c), &place, err);
    if (rc)
        goto done;

    const char *pattern = NULL;
    report->checked = t->type != NULL;
    report->guarded = asked.moving;
    report->hold = policy_limits(r->settings, t->name, &pattern).hold;
    snprintf(detail, sizeof detail, "at %g Hz for up to %g s", plan.rate_hz, plan.duration);
    w.detail = plan.duration > 0 ? detail : NULL;
    /* A stream of zeros also overrides other people's commands, so it is a write like any other. */
    bool own_stop = velocity && !asked.moving && !w.detail && motion_has_moved(r, t->name);
    rc = own_stop ? OK : gate_admit(r, c, &w, &limit, err);
    if (rc)
        goto done;
    if (velocity && !asked.moving) /* a stop is worth a wait of its own */
        limit = clock_now() + LOOKUP_TIME;
    rc = w.detail ? stream_run(&place, c, &o, &plan, limit, report, err)
                  : send_once(&place, c, &o, limit, report, err);
    if (report->guarded && !w.detail && clock_now() > limit - LOOKUP_TIME + STALL_TIME)
        motion_stalled(&place);
    report->sent = place.sent;
    report->stamped = o.timed;
    robot_time_now(r, &report->time);
    w.content = outgoing_shown(&o);
    if (own_stop && place.sent)
        gate_record_stop(r->settings, &w);
    else if (rc == ERR_REFUSED)
        gate_refuse(r->settings, &w, err);
done:
    motion_leave(&place);
    outgoing_free(&o);
    return rc;
}
