#include "control/evidence.h"

#include "base/text.h"
#include "control/base_odometry.h"
#include "ros/robot_time.h"

#include <math.h>

#define FIRST_MESSAGE_TIME (2 * SECOND)
/* Odometry that is wanted only for the report does not hold up the start for long. */
#define BASELINE_TIME (300 * MILLISECOND)
/* A topic's usual rate is known after this long, and this many messages. */
#define RATE_TIME (300 * MILLISECOND)
#define COASTING_TIME SECOND
#define BRAKING_TIME (5 * SECOND)

enum { RATE_MESSAGES = 5, JUMPS_MAX = 5 };

/*
 * Works out when a message's data was made. Clocks differ, so the message that was delayed least
 * counts as not delayed at all. One that repeats its stamp is no newer than the one before.
 */
static void note_arrival(const evidence *e, evidence_topic *t, const sample *s, value root)
{
    nanos stamp = s->latched ? 0 : stamp_of_message(root), made = s->received;
    if (!e->simulated && stamp_kind_of(stamp) == STAMP_WALL) {
        nanos delay = s->received - stamp;
        if (stamp_kind_of(t->stamp) != STAMP_WALL || delay < t->least_delay)
            t->least_delay = delay;
        made = stamp + t->least_delay;
    } else if (!stamp_is_news(stamp, t->stamp)) {
        made = t->made;
    }
    t->stamp = stamp;
    t->arrived = s->received;
    t->first = t->first ? t->first : s->received;
    if (made <= t->made)
        return;
    if (t->count++ && made - t->made > t->longest_gap)
        t->longest_gap = made - t->made;
    t->made = made;
}

static nanos allowed_age(const evidence *e, const evidence_topic *t)
{
    nanos most = t->silence + e->lag_limit;
    bool rate_known = t->count >= RATE_MESSAGES && t->made - t->first >= RATE_TIME;
    return rate_known ? clock_earlier(t->longest_gap + e->lag_limit, most) : most;
}

/* The deciding topic whose data will be too old first, or NULL. */
static const evidence_topic *most_urgent(const evidence *e)
{
    const evidence_topic *first = NULL;
    for (const evidence_topic *t = e->topics; t < e->topics + EVIDENCE_TOPICS; t++)
        if (t->decides &&
            (!first || t->made + allowed_age(e, t) < first->made + allowed_age(e, first)))
            first = t;
    return first;
}

nanos evidence_expiry(const evidence *e)
{
    const evidence_topic *t = most_urgent(e);
    return t ? t->made + allowed_age(e, t) : NEVER;
}

stream_end evidence_explain(const evidence *e, error *err)
{
    const evidence_topic *t = most_urgent(e);
    nanos now = clock_now();
    if (now - t->arrived > allowed_age(e, t) / 2) {
        error_set(err, ERR_TIMEOUT, "%s, which was to end the stream, fell silent for %.1f s",
                  t->name, clock_seconds(now - t->arrived));
        return END_SILENCE;
    }
    error_set(
        err, ERR_TIMEOUT,
        "%s, which was to end the stream, still arrives, but its stamps show that its data has "
        "fallen %.1f s behind. Its driver may have hung, or the link may be too slow for it",
        t->name, clock_seconds(now - t->made));
    return END_STALE;
}

status evidence_catch_up(const evidence *e, call *c, error *err)
{
    status rc = inbox_catch_up(e->inbox, c, e->lag_limit, err);
    if (rc != ERR_TIMEOUT)
        return rc;
    return error_set(err, rc,
                     "the messages that were to end the stream are held up on the link for more "
                     "than %g s (max_round_trip). End other reads, or use a smaller topic",
                     clock_seconds(e->lag_limit));
}

static status note_odometry(evidence *e, const sample *s, value root, error *err)
{
    evidence_topic *topic = &e->topics[EVIDENCE_ODOMETRY];
    travel *t = &e->report->travel;
    odometry now;
    if (s->latched || !odometry_read(root, &now))
        return OK;
    note_arrival(e, topic, s, root);
    travel_add(t, now, s->received);
    if (!e->reached && e->request->distance > 0 && t->distance >= e->request->distance)
        e->reached = END_DISTANCE;
    if (!e->reached && e->request->angle > 0 && fabs(t->angle) >= e->request->angle)
        e->reached = END_ANGLE;
    if (t->jumps_in_a_row < JUMPS_MAX)
        return OK;
    return error_set(
        err, ERR_DATA,
        "the pose on %s jumps from one message to the next, so it cannot measure the drive",
        topic->name);
}

static status note_until(evidence *e, const sample *s, value root, error *err)
{
    bool holds = false;
    note_arrival(e, &e->topics[EVIDENCE_UNTIL], s, root);
    status rc = condition_test(e->request->until, root, &holds, err);
    if (rc == OK && holds && !e->reached && !e->report->end) {
        e->reached = END_UNTIL;
        condition_write_values(&e->report->matched, NULL, e->request->until, root);
    }
    return rc;
}

status evidence_read(evidence *e, call *c, nanos deadline, error *err)
{
    sample *s = NULL;
    value root;
    status rc = inbox_next(e->inbox, c, deadline, &s, err);
    if (rc)
        return rc;
    if ((rc = sample_open(s, &root, err)) == OK)
        rc = s->tag == EVIDENCE_ODOMETRY ? note_odometry(e, s, root, err)
                                         : note_until(e, s, root, err);
    rc = e->topics[s->tag].decides ? rc : OK;
    sample_free(s);
    return rc;
}

static status watch_odometry(evidence *e, call *c, nanos deadline, error *err)
{
    const char *named = e->request->odom_topic;
    bool decides = e->request->distance > 0 || e->request->angle > 0;
    resolved_name t;
    status rc =
        named
            ? robot_resolve(e->robot, c, (name_query){NAME_TOPIC, .name = named}, deadline, &t, err)
            : base_resolve_odometry(e->robot, c, e->report->topic.name, deadline, &t, err);
    if (rc == OK && t.type_name[0] && !odometry_is_type(t.type_name))
        rc = error_set(err, ERR_INPUT, "odom_topic %s carries %s, not nav_msgs/msg/Odometry",
                       t.name, t.type_name);
    if (rc == OK)
        rc = inbox_subscribe(e->inbox, c, &t,
                             (feed_options){.tag = EVIDENCE_ODOMETRY, .current = true}, deadline,
                             err);
    if (rc)
        return decides || named || rc == ERR_CANCELLED ? rc : OK;
    text_copy(e->report->odom_topic, sizeof e->report->odom_topic, span_of(t.name));
    e->topics[EVIDENCE_ODOMETRY] =
        (evidence_topic){e->report->odom_topic, decides, .silence = SECOND / 2};
    return OK;
}

static status watch_until(evidence *e, call *c, nanos deadline, error *err)
{
    resolved_name t;
    name_query query = {NAME_TOPIC, .name = e->request->until_topic, .define = true};
    status rc = robot_resolve(e->robot, c, query, deadline, &t, err);
    if (rc == OK && t.missing)
        rc = robot_report_missing(e->robot, c, &t, deadline, "Correct until_topic", err);
    if (rc == OK)
        rc = condition_check(e->request->until, t.type, err);
    /* Longer than for odometry, so that a topic at 1 Hz can be watched. */
    e->topics[EVIDENCE_UNTIL] = (evidence_topic){e->request->until_topic, true, .silence = SECOND};
    return rc ? rc
              : inbox_subscribe(e->inbox, c, &t,
                                (feed_options){.tag = EVIDENCE_UNTIL, .current = true}, deadline,
                                err);
}

static status hear_topics(evidence *e, call *c, error *err)
{
    nanos began = clock_now();
    for (const evidence_topic *t = e->topics; t < e->topics + EVIDENCE_TOPICS; t++) {
        nanos deadline = began + (t->decides ? FIRST_MESSAGE_TIME + e->lag_limit : BASELINE_TIME);
        status rc = OK;
        while (rc == OK && t->name && !t->arrived && !e->reached)
            rc = evidence_read(e, c, deadline, err);
        if (rc == ERR_TIMEOUT && t->decides)
            return error_set(
                err, rc, "%s is silent, so it could not end the stream. Nothing was sent", t->name);
        if (rc && rc != ERR_TIMEOUT)
            return rc;
    }
    return OK;
}

static bool has_simulated_time(const evidence *e, call *c, nanos deadline)
{
    graph *g = NULL;
    error unknown;
    bool simulated = robot_graph(e->robot, c, GRAPH_TOPICS, NULL, deadline, &g, &unknown) == OK &&
                     graph_find(g, NAME_TOPIC, "/clock");
    graph_release(g);
    return simulated;
}

status evidence_open(evidence *e, call *c, error *err)
{
    const publish_request *request = e->request;
    nanos deadline = clock_now() + LOOKUP_TIME + 10 * e->lag_limit;
    if (!(e->inbox = inbox_new(e->robot)))
        return error_memory(err);
    e->steers = request->until || request->distance > 0 || request->angle > 0;
    if (e->steers)
        e->simulated = has_simulated_time(e, c, deadline);
    status rc = e->report->guarded ? watch_odometry(e, c, deadline, err) : OK;
    if (rc == OK && request->until)
        rc = watch_until(e, c, deadline, err);
    if (rc == OK)
        rc = hear_topics(e, c, err);
    if (rc == OK && !e->reached && e->steers && (rc = evidence_catch_up(e, c, err)))
        error_set(err, rc, "%s. Nothing was sent", err->text);
    return rc;
}

rest_verdict evidence_follow_to_rest(evidence *e, call *c)
{
    const travel *t = &e->report->travel;
    nanos began = clock_now(), deadline = began + COASTING_TIME;
    double slowest =
        fmax(t->commanded_linear, t->last.linear) + fmax(t->commanded_angular, t->last.angular);
    rest_verdict seen = {0};
    error ended;
    e->topics[EVIDENCE_ODOMETRY].decides = e->topics[EVIDENCE_UNTIL].decides = false;
    while (t->readings && seen.state != REST_STILL && evidence_read(e, c, deadline, &ended) == OK) {
        nanos now = clock_now();
        seen = travel_judge(t, began, now);
        /* A heavy robot takes long to brake, and gets more time for as long as it does. */
        if (seen.state == REST_MOVING && seen.speed + seen.turning < 0.9 * slowest) {
            slowest = seen.speed + seen.turning;
            deadline = clock_earlier(now + COASTING_TIME, began + BRAKING_TIME);
        }
    }
    /* Motion counts as going on only if it was seen to the end, and not in a backlog. */
    bool current = seen.state != REST_MOVING ||
                   (clock_now() - e->topics[EVIDENCE_ODOMETRY].made < e->lag_limit &&
                    inbox_catch_up(e->inbox, c, e->lag_limit, &ended) == OK);
    return current ? seen : (rest_verdict){0};
}

void evidence_close(evidence *e)
{
    inbox_free(e->inbox);
    e->inbox = NULL;
}
