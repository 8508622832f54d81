/* After a stop: whether the base and the joints come to rest, and what goes on regardless. */
#include "control/stop.h"

#include "base/text.h"
#include "observe/action_status.h"
#include "observe/internal.h"
#include "ros/travel.h"
#include "ros/velocity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The watch lasts at least, at most, and at most for a topic that says nothing. */
#define LEAST_TIME (400 * MILLISECOND)
#define MOST_TIME (2 * SECOND)
#define SILENT_TIME SECOND
/* Commands this early may have been under way before the stop, or be ours, replayed by a bridge. */
#define ECHO_TIME (150 * MILLISECOND)
/* Positions are compared this far apart, so that noise does not look like speed. */
#define STRIDE (90 * MILLISECOND)
#define STILL_LINEAR 0.02  /* m/s */
#define STILL_ANGULAR 0.05 /* rad/s, for joints too */

enum { SUBJECTS_MAX = 64, JOINTS_MAX = 1024 };

typedef enum role { BASE, JOINTS, COMMANDS, GOALS } role;

typedef struct subject {
    role role;
    const char *name;
    resolved_name topic;
    bool active;      /* its latest message commands motion, or lists a goal that has not ended */
    rest_report rest; /* of a base or of joints */
    odometry pose;
    nanos pose_time;
    map joints;
} subject;

typedef struct joint {
    double position;
    nanos time;
    double speed; /* NaN until it is known */
} joint;

typedef struct watcher {
    robot *robot;
    call *call;
    stop_report *report;
    inbox *inbox;
    nanos began;
    subject subjects[SUBJECTS_MAX];
    size_t count;
    buf scratch;
} watcher;

static void add_subject(watcher *w, role what, const char *name)
{
    for (size_t i = 0; i < w->count; i++)
        if (w->subjects[i].role == what && strcmp(w->subjects[i].name, name) == 0)
            return;
    if (w->count < SUBJECTS_MAX)
        w->subjects[w->count++] = (subject){what, .name = name};
    else
        w->report->unwatched = true;
}

static void add_base(watcher *w, const graph *g, const char *command_topic)
{
    const graph_entry *topic = odometry_find(g, command_topic);
    if (topic)
        add_subject(w, BASE, topic->name);
}

/* The robot's own joint states gather those of its parts. Without them, each part has its own. */
static void add_joints(watcher *w, const graph *g)
{
    bool gathered = graph_find(g, NAME_TOPIC, "/joint_states") != NULL;
    for (size_t i = 0; i < g->counts[NAME_TOPIC]; i++) {
        const char *name = g->entries[NAME_TOPIC][i].name;
        if (gathered ? strcmp(name, "/joint_states") == 0 : text_ends(name, "/joint_states"))
            add_subject(w, JOINTS, name);
    }
}

static void choose_subjects(watcher *w, const graph *g)
{
    const stop_step *steps = (const stop_step *)w->report->steps.data;
    size_t count = w->report->steps.size / sizeof *steps;
    add_base(w, g, "/cmd_vel");
    for (size_t i = 0; i < count; i++)
        if (steps[i].kind == STEP_ZERO)
            add_base(w, g, steps[i].name);
    add_joints(w, g);
    for (size_t i = 0; i < count; i++)
        if (!steps[i].failed && (steps[i].kind == STEP_ZERO || steps[i].kind == STEP_CANCEL))
            add_subject(w, steps[i].kind == STEP_ZERO ? COMMANDS : GOALS, steps[i].name);
}

static void subscribe(void *context, size_t index)
{
    watcher *w = context;
    subject *s = &w->subjects[index];
    char status_topic[ROS_NAME_MAX + 16];
    snprintf(status_topic, sizeof status_topic, "%s/_action/status", s->name);
    name_query query = {NAME_TOPIC, .name = s->name};
    if (s->role == GOALS)
        query =
            (name_query){NAME_TOPIC, status_topic, .type_name = "action_msgs/msg/GoalStatusArray"};
    feed_options options = {.tag = (int)index, .newest = true};
    nanos deadline = clock_now() + SECOND;
    error unheard; /* which leaves the subject unknown */
    if (robot_resolve(w->robot, w->call, query, deadline, &s->topic, &unheard) == OK)
        inbox_subscribe(w->inbox, w->call, &s->topic, options, deadline, &unheard);
}

/* Both the speed that it states and the change of its pose must be nil. */
static void see_base(subject *s, value root, nanos time)
{
    odometry now;
    if (!odometry_read(root, &now) || (s->pose_time && time - s->pose_time < STRIDE))
        return;
    if (s->pose_time) {
        rest_report *base = &s->rest;
        travel stride = {0};
        travel_add(&stride, s->pose, s->pose_time);
        travel_add(&stride, now, time);
        double seconds = clock_seconds(time - s->pose_time);
        base->speed = fmax(now.linear, stride.distance / seconds);
        base->turning = fmax(now.angular, fabs(stride.angle) / seconds);
        base->state =
            base->speed < STILL_LINEAR && base->turning < STILL_ANGULAR ? REST_STILL : REST_MOVING;
    }
    s->pose = now;
    s->pose_time = time;
}

static void see_joint(subject *s, span name, double position, double velocity, nanos time)
{
    joint *j = map_get(&s->joints, name);
    map_entry *entry = j || s->joints.count >= JOINTS_MAX ? NULL : map_put(&s->joints, name);
    if (entry && (entry->value = malloc(sizeof *j)))
        *(joint *)entry->value = (joint){position, time, NAN};
    if (j && time - j->time >= STRIDE) {
        double moved = fabs(position - j->position) / clock_seconds(time - j->time);
        *j = (joint){position, time, fmax(fabs(velocity), moved)};
    }
}

/* Several drivers may share the topic, each with joints of its own. */
static void see_joints(watcher *w, subject *s, value root, nanos time)
{
    value_walk positions = value_items(value_get(root, "position"));
    value_walk velocities = value_items(value_get(root, "velocity"));
    for (value_walk names = value_items(value_get(root, "name")); value_next(&names);) {
        double position = value_next(&positions) ? value_number(positions.item) : NAN;
        double velocity = value_next(&velocities) ? value_number(velocities.item) : NAN;
        see_joint(s, value_string(names.item, &w->scratch), position, velocity, time);
    }
    double fastest = NAN;
    for (const map_entry *e = map_next(&s->joints, NULL); e; e = map_next(&s->joints, e))
        if (e->value)
            fastest = fmax(fastest, ((const joint *)e->value)->speed);
    s->rest.speed = fastest;
    if (!isnan(fastest))
        s->rest.state = fastest < STILL_ANGULAR ? REST_STILL : REST_MOVING;
}

static bool lists_running_goal(watcher *w, value root)
{
    action_read_status(root, &w->scratch);
    const listed_goal *goals = (const listed_goal *)w->scratch.data;
    for (size_t i = 0; i < w->scratch.size / sizeof *goals; i++)
        if (goals[i].status < GOAL_SUCCEEDED)
            return true;
    return false;
}

static void see(watcher *w, const sample *m)
{
    subject *s = &w->subjects[m->tag];
    value root;
    error unreadable;
    if (sample_open(m, &root, &unreadable))
        return;
    if (s->role == GOALS)
        s->active = lists_running_goal(w, root);
    else if (m->latched)
        return;
    else if (s->role == BASE)
        see_base(s, root, m->received);
    else if (s->role == JOINTS)
        see_joints(w, s, root, m->received);
    else if (m->received > w->began + ECHO_TIME)
        s->active = velocity_read(s->topic.type_name, root).moving;
}

static nanos end_of_watch(const watcher *w)
{
    nanos needed = LEAST_TIME;
    for (const subject *s = w->subjects; s < w->subjects + w->count; s++) {
        if (s->rest.state == REST_MOVING || (s->role == GOALS && s->active))
            return w->began + MOST_TIME;
        if (s->role <= JOINTS && s->rest.state == REST_UNKNOWN)
            needed = SILENT_TIME;
    }
    return w->began + needed;
}

/* Of several bases or sets of joints, reports one that moves, or else one that is silent. */
static void report_rest(watcher *w, role what, rest_report *out)
{
    const subject *worst = NULL;
    for (const subject *s = w->subjects; s < w->subjects + w->count; s++)
        if (s->role == what &&
            (!worst || (s->rest.state != REST_STILL && worst->rest.state != REST_MOVING)))
            worst = s;
    if (worst) {
        *out = worst->rest;
        out->topic = arena_copy(&w->report->memory, span_of(worst->name));
    }
}

static void report_active(watcher *w, const subject *s)
{
    if (s->role == GOALS) {
        stop_report_add(w->report, (stop_step){STEP_RUNNING, .name = s->name});
        return;
    }
    ros_link *link = w->robot->link;
    topic_peers who = {0};
    error unknown;
    status rc =
        link->control->peers(link, w->call, &s->topic, clock_now() + SECOND, &who, &unknown);
    const char *node = rc == OK && who.publishers == 1 && who.publisher[0] ? who.publisher : NULL;
    stop_report_add(w->report, (stop_step){STEP_COMMANDER, s->name, .outcome = node});
}

void stop_watch(robot *r, call *c, const graph *topics, stop_report *report)
{
    watcher *w = topics ? calloc(1, sizeof *w) : NULL;
    inbox *in = w ? inbox_new(r) : NULL;
    if (!in) {
        free(w);
        return;
    }
    w->robot = r;
    w->call = c;
    w->report = report;
    w->inbox = in;
    choose_subjects(w, topics);
    run_side_by_side(w->count, 8, subscribe, w);
    w->began = clock_now();
    sample *m = NULL;
    error ended;
    while (w->count && inbox_next(in, c, end_of_watch(w), &m, &ended) == OK) {
        see(w, m);
        sample_free(m);
    }
    inbox_free(in);
    report_rest(w, BASE, &report->base);
    report_rest(w, JOINTS, &report->joints);
    for (size_t i = 0; i < w->count; i++) {
        if (w->subjects[i].active)
            report_active(w, &w->subjects[i]);
        map_free(&w->subjects[i].joints, free);
    }
    buf_free(&w->scratch);
    free(w);
}
