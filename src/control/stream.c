/*
 * The call's thread keeps the beat. One more thread watches the link, and one the topics that can
 * end the stream, so that neither a slow round trip nor a large message delays a beat or the zero.
 */
#include "control/stream.h"

#include "base/text.h"
#include "observe/internal.h"

#include <math.h>
#include <stdio.h>

#define LINK_SILENCE (500 * MILLISECOND)
#define PING_PERIOD (100 * MILLISECOND)
#define FIRST_MESSAGE_TIME (2 * SECOND)
/* Odometry that is wanted only for the report does not hold up the start for long. */
#define BASELINE_TIME (300 * MILLISECOND)
#define COASTING_TIME SECOND
#define STILL 1e-4

enum { ODOMETRY, UNTIL, WATCHES };

typedef struct watch {
    const char *topic; /* NULL if there is none */
    bool decides;      /* the stream ends by it, and so also when it falls silent */
    nanos silence;
    nanos heard; /* 0 for never */
} watch;

typedef struct stream {
    robot *robot;
    turn *turn;
    const publish_request *request;
    publish_report *report;
    inbox *inbox;
    watch watches[WATCHES];
    nanos connection;
    call watchers;
    atomic_bool ended;
    error why; /* with report->end, written once by whoever sets `ended` */
} stream;

/* Ends the stream, unless it has ended. `why` is NULL for an end that is no failure. */
static void finish(stream *s, stream_end end, const error *why)
{
    if (!atomic_exchange(&s->ended, true)) {
        s->report->end = end;
        if (why)
            s->why = *why;
    }
    motion_release(s->turn);
}

static void fail(stream *s, const error *why)
{
    status rc = why->code;
    finish(s, rc == ERR_CANCELLED ? END_CANCELLED : link_failed(rc) ? END_LINK : END_ERROR, why);
}

/* A link comes back by itself, but a stream does not carry on over the new connection. */
static status check_connection(const stream *s, error *err)
{
    link_info link;
    robot_get_link_info(s->robot, &link);
    if (link.connected && link.connected_since == s->connection)
        return OK;
    return error_set(err, ERR_LINK_LOST, "the connection to the robot was lost");
}

static void *watch_link(void *context)
{
    stream *s = context;
    ros_link *link = s->robot->link;
    error err;
    status rc = OK;
    while (rc == OK) {
        nanos answered = clock_now();
        rc = call_wait_until(&s->watchers, answered + PING_PERIOD, &err);
        if (rc == OK)
            rc = check_connection(s, &err);
        if (rc == OK)
            rc = link->ops->ping(link, &s->watchers, answered + LINK_SILENCE, &err);
    }
    if (rc == ERR_TIMEOUT)
        error_set(&err, rc, "the link did not answer a round trip for 500 ms");
    if (rc != ERR_CANCELLED)
        fail(s, &err);
    return NULL;
}

static void note_odometry(stream *s, const sample *m, value root)
{
    travel *t = &s->report->travel;
    odometry now;
    if (m->latched || !odometry_read(root, &now))
        return;
    s->watches[ODOMETRY].heard = m->received;
    travel_add(t, now, m->received);
    if (s->request->distance > 0 && t->distance >= s->request->distance)
        finish(s, END_DISTANCE, NULL);
    if (s->request->angle > 0 && fabs(t->angle) >= s->request->angle)
        finish(s, END_ANGLE, NULL);
}

static status note_until(stream *s, const sample *m, value root, error *err)
{
    bool holds = false;
    s->watches[UNTIL].heard = m->received;
    status rc = condition_test(s->request->until, root, &holds, err);
    if (rc == OK && holds && !s->ended) {
        finish(s, END_UNTIL, NULL);
        condition_write_values(&s->report->matched, NULL, s->request->until, root);
    }
    return rc;
}

/* Waits for one message of a watched topic, and acts on it. */
static status observe(stream *s, call *c, nanos deadline, error *err)
{
    sample *m = NULL;
    value root;
    status rc = inbox_next(s->inbox, c, deadline, &m, err);
    if (rc)
        return rc;
    rc = sample_open(m, &root, err);
    if (rc == OK && m->tag == ODOMETRY)
        note_odometry(s, m, root);
    else if (rc == OK)
        rc = note_until(s, m, root, err);
    if (!s->watches[m->tag].decides)
        rc = OK;
    sample_free(m);
    return rc;
}

/* The deciding topic whose silence comes first, or NULL. */
static const watch *most_urgent(const stream *s)
{
    const watch *first = NULL;
    for (const watch *w = s->watches; w < s->watches + WATCHES; w++)
        if (w->decides && (!first || w->heard + w->silence < first->heard + first->silence))
            first = w;
    return first;
}

static void *watch_topics(void *context)
{
    stream *s = context;
    error err = {0};
    status rc = OK;
    const watch *urgent = NULL;
    while (rc == OK) {
        urgent = most_urgent(s);
        nanos deadline = urgent ? urgent->heard + urgent->silence : NEVER;
        /* Falling that far behind a topic is as blind as hearing nothing from it. */
        rc = clock_now() < deadline ? observe(s, &s->watchers, deadline, &err) : ERR_TIMEOUT;
    }
    if (rc == ERR_TIMEOUT && urgent) {
        error_set(&err, rc, "%s, which was to end the stream, fell silent for %g s", urgent->topic,
                  clock_seconds(urgent->silence));
        finish(s, END_SILENCE, &err);
    } else if (rc != ERR_CANCELLED) {
        fail(s, &err);
    }
    return NULL;
}

static status find_odometry(stream *s, call *c, nanos deadline, resolved_name *out, error *err)
{
    const char *command = s->report->topic.name;
    char name[ROS_NAME_MAX + 8];
    name_query query = {NAME_TOPIC, .name = s->request->odom_topic};
    graph *g = NULL;
    status rc = OK;
    if (!query.name && robot_graph(s->robot, c, GRAPH_TOPICS, NULL, deadline, &g, err) == OK) {
        const graph_entry *found = odometry_find(g, command);
        query.name = found ? found->name : NULL;
    } else if (!query.name) {
        /* With no graph to search, the usual name is the only candidate. */
        snprintf(name, sizeof name, "%.*s/odom", (int)(strrchr(command, '/') - command), command);
        query = (name_query){NAME_TOPIC, name, .type_name = "nav_msgs/msg/Odometry"};
    }
    if (query.name)
        rc = robot_resolve(s->robot, c, query, deadline, out, err);
    else
        rc = error_set(
            err, ERR_NOT_FOUND,
            "no one odometry topic goes with %s. Name it in odom_topic, or give a duration alone",
            command);
    graph_release(g);
    if (rc == OK && out->type_name[0] && !odometry_is_type(out->type_name))
        rc = error_set(err, ERR_INPUT, "odom_topic %s carries %s, not nav_msgs/msg/Odometry",
                       out->name, out->type_name);
    return rc;
}

static status watch_odometry(stream *s, call *c, nanos deadline, error *err)
{
    bool decides = s->request->distance > 0 || s->request->angle > 0;
    resolved_name t;
    status rc = find_odometry(s, c, deadline, &t, err);
    if (rc == OK)
        rc = inbox_subscribe(s->inbox, c, &t, (feed_options){.tag = ODOMETRY}, deadline, err);
    if (rc)
        return decides || s->request->odom_topic || rc == ERR_CANCELLED ? rc : OK;
    text_copy(s->report->odom_topic, sizeof s->report->odom_topic, span_of(t.name));
    s->watches[ODOMETRY] = (watch){s->report->odom_topic, decides, .silence = SECOND};
    return OK;
}

static status watch_until(stream *s, call *c, nanos deadline, error *err)
{
    resolved_name t;
    name_query query = {NAME_TOPIC, .name = s->request->until_topic, .define = true};
    status rc = robot_resolve(s->robot, c, query, deadline, &t, err);
    if (rc == OK && t.missing)
        rc = robot_report_missing(s->robot, c, &t, deadline, "Correct until_topic", err);
    if (rc == OK)
        rc = condition_check(s->request->until, t.type, err);
    /* Longer than for odometry, so that a topic at 1 Hz can be watched. */
    s->watches[UNTIL] = (watch){s->request->until_topic, true, .silence = 1500 * MILLISECOND};
    return rc ? rc : inbox_subscribe(s->inbox, c, &t, (feed_options){.tag = UNTIL}, deadline, err);
}

/* Nothing moves until each topic that is to end the stream has been heard. */
static status hear_watches(stream *s, call *c, error *err)
{
    nanos began = clock_now();
    for (const watch *w = s->watches; w < s->watches + WATCHES; w++) {
        status rc = OK;
        while (rc == OK && w->topic && !w->heard && !s->ended)
            rc = observe(s, c, began + (w->decides ? FIRST_MESSAGE_TIME : BASELINE_TIME), err);
        if (rc == ERR_TIMEOUT && w->decides)
            return error_set(err, rc,
                             "%s is silent, so it could not end the stream. Nothing was sent",
                             w->topic);
        if (rc && rc != ERR_TIMEOUT)
            return rc;
    }
    return OK;
}

static status set_up(stream *s, call *c, nanos deadline, error *err)
{
    ros_link *link = s->robot->link;
    status rc = link->control->peers(link, c, &s->report->topic, deadline, &s->report->peers, err);
    link_info info;
    robot_get_link_info(s->robot, &info);
    s->connection = info.connected_since;
    deadline = clock_now() + LOOKUP_TIME; /* counted from the link's answer */
    if (rc == OK && s->report->guarded) {
        motion_heard_by(s->turn, &s->report->peers);
        rc = watch_odometry(s, c, deadline, err);
    }
    if (rc == OK && s->request->until)
        rc = watch_until(s, c, deadline, err);
    return rc ? rc : hear_watches(s, c, err);
}

static status send_beat(stream *s, call *c, outgoing *o, nanos period, nanos end, error *err)
{
    nanos deadline = clock_now() + (s->turn->sent ? LINK_SILENCE : ATTEMPT_TIME);
    status rc = check_connection(s, err);
    if (rc == OK && o->timed)
        rc = outgoing_encode(o, c, &s->report->topic, deadline, err);
    /* Should this thread miss its next beat, the zero comes as after a single command. */
    nanos hold = (nanos)(s->report->hold * 1e9) + period;
    if (!s->turn->sent)
        hold = clock_earlier(hold, (nanos)(s->request->duration * 1e9));
    return rc ? rc : motion_send(s->turn, c, o, hold, end, deadline, err);
}

static bool is_over(stream *s, call *c, nanos end)
{
    turn_state state = TURN_ON;
    error cancelled;
    motion_wait(s->turn, c, 0, &s->ended, &state, &cancelled);
    return state != TURN_ON || clock_now() >= end;
}

static void keep_beat(stream *s, call *c, outgoing *o)
{
    nanos period = (nanos)(1e9 / s->request->rate_hz);
    error err;
    turn_state state = TURN_ON;
    status rc = s->ended ? OK : send_beat(s, c, o, period, NEVER, &err);
    nanos began = clock_now(), beat = began;
    nanos end = began + (nanos)(s->request->duration * 1e9);
    while (rc == OK && s->turn->sent) {
        /* Beats that were missed are skipped, not made up for in a burst. */
        beat += ((clock_now() - beat) / period + 1) * period;
        rc = motion_wait(s->turn, c, clock_earlier(beat, end), &s->ended, &state, &err);
        if (rc || s->ended || state != TURN_ON || clock_now() >= end)
            break;
        rc = send_beat(s, c, o, period, end, &err);
        if (rc == OK)
            call_progress(c, "published for %.1f s", clock_seconds(clock_now() - began));
        /* A beat that lost the race with the end of the stream is no failure. */
        else if (!link_failed(rc) && is_over(s, c, end))
            rc = OK;
    }
    if (rc)
        fail(s, &err);
    else if (state == TURN_ON)
        finish(s, END_DURATION, NULL);
    else
        finish(s, state == TURN_STOPPED ? END_STOPPED : END_REPLACED, NULL);
    s->report->elapsed = clock_seconds(clock_now() - began);
}

static status run_watched(stream *s, call *c, outgoing *o, error *err)
{
    void *(*const jobs[])(void *) = {watch_link, watch_topics};
    pthread_t threads[COUNT(jobs)];
    size_t started = 0;
    while (started < COUNT(jobs) && pthread_create(&threads[started], NULL, jobs[started], s) == 0)
        started++;
    status rc = OK;
    if (started == COUNT(jobs))
        keep_beat(s, c, o);
    else
        rc = error_set(err, ERR_SYSTEM, "rosgate could not start a thread, so nothing was sent");
    call_cancel(&s->watchers);
    while (started)
        pthread_join(threads[--started], NULL);
    return rc;
}

/* The distance that is reported includes the braking. */
static void follow_to_rest(stream *s, call *c)
{
    const watch *w = &s->watches[ODOMETRY];
    nanos began = clock_now();
    error ignored;
    while (w->heard && (w->heard < began ||
                        travel_judge(&s->report->travel, began, clock_now()).state != REST_STILL))
        if (observe(s, c, began + COASTING_TIME, &ignored))
            break;
}

/* Sees the end delivered: the zero of a velocity, else the last message. */
static status see_out(stream *s, call *c, error *err)
{
    publish_report *report = s->report;
    ros_link *link = s->robot->link;
    nanos deadline = clock_now() + ATTEMPT_TIME;
    if (!report->guarded) {
        status rc = link->control->peers(link, c, &report->topic, deadline, &report->peers, err);
        report->delivered = rc == OK;
        if (rc == OK)
            motion_delivered(s->turn);
        return rc;
    }
    if (report->end == END_REPLACED) {
        report->delivered = true;
        return OK;
    }
    status rc = motion_wait_for_zero(s->turn, c, deadline, err);
    report->delivered = report->zero_delivered = rc == OK;
    if (rc == OK && report->end != END_SILENCE)
        follow_to_rest(s, c);
    return rc;
}

static status conclude(stream *s, call *c, error *err)
{
    publish_report *report = s->report;
    bool link_works = report->end != END_LINK && report->end != END_CANCELLED;
    status rc = s->turn->sent && link_works ? see_out(s, c, err) : OK;
    if (s->why.code)
        rc = error_set(err, s->why.code, "%s", s->why.text);
    if (rc && s->turn->sent && report->guarded && !report->zero_delivered)
        error_set(err, rc,
                  "%s. The robot may still be moving; rosgate keeps trying to deliver a zero",
                  err->text);
    return rc;
}

status stream_run(turn *t, call *c, outgoing *o, const publish_request *request, nanos deadline,
                  publish_report *report, error *err)
{
    stream s = {o->robot, t, request, report, .inbox = inbox_new(o->robot)};
    if (!s.inbox)
        return error_memory(err);
    call_init(&s.watchers, NULL, NULL);
    status rc = set_up(&s, c, deadline, err);
    if (rc == OK && !s.ended)
        rc = run_watched(&s, c, o, err);
    if (rc == OK)
        rc = conclude(&s, c, err);
    call_destroy(&s.watchers);
    inbox_free(s.inbox);
    return rc;
}
