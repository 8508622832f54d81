#include "control/stop.h"

#include "base/text.h"
#include "control/admit.h"
#include "control/motion.h"
#include "control/policy.h"
#include "observe/internal.h"
#include "ros/velocity.h"

#include <stdio.h>
#include <stdlib.h>

#define STEP_TIME (2 * SECOND)
#define STALE_STAMP (100 * MILLISECOND)

enum { STEPS_AT_ONCE = 32 };

typedef struct stopping {
    robot *robot;
    call call; /* never cancelled */
    graph *graphs[NAME_KINDS];
    pthread_mutex_t lock; /* for the report */
    stop_report *report;
    bool stamped; /* some zero carries the robot's time */
} stopping;

void stop_report_add(stop_report *report, stop_step step)
{
    step.name = arena_copy(&report->memory, span_of(step.name));
    if (step.outcome)
        step.outcome = arena_copy(&report->memory, span_of(step.outcome));
    if (step.name)
        buf_add(&report->steps, &step, sizeof step);
}

void stop_report_free(stop_report *report)
{
    buf_free(&report->steps);
    arena_free(&report->memory);
}

static void note(stopping *s, stop_step_kind kind, const char *name, const char *outcome,
                 bool failed)
{
    pthread_mutex_lock(&s->lock);
    stop_report_add(s->report, (stop_step){kind, name, outcome, failed});
    pthread_mutex_unlock(&s->lock);
}

/* `deny` and `allow` hold for motion that is not ours. A stop waits for no approval. */
static bool may_reach(stopping *s, const write_request *w)
{
    error err;
    if (gate_judge(s->robot->settings, w, &err) == OK)
        return true;
    note(s, STEP_FORBIDDEN, w->subject.name, NULL, false);
    return false;
}

static void zero_topic(void *context, size_t index)
{
    stopping *s = context;
    const graph_entry *entry = &s->graphs[NAME_TOPIC]->entries[NAME_TOPIC][index];
    if (!text_search("cmd_vel", entry->name) || motion_has_moved(s->robot, entry->name))
        return;
    ros_link *link = s->robot->link;
    nanos deadline = clock_now() + STEP_TIME;
    resolved_name t;
    topic_peers who = {0};
    error err;
    name_query query = {NAME_TOPIC, entry->name, .to_write = true};
    status rc = robot_resolve(s->robot, &s->call, query, deadline, &t, &err);
    /* rosapi's answer about this one topic can get lost, and then the list has to do. */
    if (rc == OK && !t.type_name[0] && velocity_is_type(entry->type)) {
        query.type_name = entry->type;
        deadline = clock_now() + STEP_TIME;
        rc = robot_resolve(s->robot, &s->call, query, deadline, &t, &err);
    }
    if (!velocity_is_type(rc ? entry->type : t.type_name))
        return;
    if (rc == OK)
        rc = link->control->peers(link, &s->call, &t, deadline, &who, &err);
    write_request w = {"publish", .subject = {WRITE_TOPIC, .name = entry->name}};
    if ((rc == OK && who.subscribers == 0) || !may_reach(s, &w))
        return;
    if (rc || motion_owe_zero(s->robot, &t, &err))
        note(s, STEP_ZERO, entry->name, err.text, true);
}

static void cancel_action(void *context, size_t index)
{
    stopping *s = context;
    const robot_settings *configured = s->robot->settings;
    const graph *g = s->graphs[NAME_ACTION];
    const graph_entry *entry = &g->entries[NAME_ACTION][index];
    write_request w = {
        "cancel_goal", {WRITE_ACTION, .name = entry->name}, .detail = "every goal, by stop_robot"};
    if ((g->parts & GRAPH_ENDS) && !entry->providers)
        return;
    if (policy_spares(configured, entry->name, entry->type)) {
        note(s, STEP_SPARED, entry->name, NULL, false);
        return;
    }
    if (!may_reach(s, &w))
        return;
    ros_link *link = s->robot->link;
    cancel_outcome outcome = CANCEL_SENT;
    error err;
    status rc = link->control->cancel_goal(link, &s->call, entry->name, NULL,
                                           clock_now() + STEP_TIME, &outcome, &err);
    gate_record_stop(configured, &w);
    /* With no goal to cancel, servers answer in different ways. The watching shows what is left. */
    if (rc != ERR_NOT_FOUND)
        note(s, STEP_CANCEL, entry->name,
             rc                           ? err.text
             : outcome == CANCEL_ACCEPTED ? "accepted"
                                          : "delivered",
             rc != OK);
}

/* Stops what is not ours: index 0 the topics, and 1 the actions. */
static void stop_others(void *context, size_t index)
{
    stopping *s = context;
    name_kind kind = index ? NAME_ACTION : NAME_TOPIC;
    error err;
    if (robot_graph(s->robot, &s->call, 1U << kind, NULL, clock_now() + STEP_TIME, &s->graphs[kind],
                    &err))
        note(s, STEP_SEARCH, index ? "actions" : "topics", err.text, true);
    else
        run_side_by_side(s->graphs[kind]->counts[kind], STEPS_AT_ONCE,
                         index ? cancel_action : zero_topic, s);
}

static void note_stamped(void *context, const resolved_name *topic, const char *failure)
{
    ((stopping *)context)->stamped |= !failure && type_field(topic->type, "header");
}

static void note_zero(void *context, const resolved_name *topic, const char *failure)
{
    note(context, STEP_ZERO, topic->name, failure ? failure : "delivered", failure != NULL);
}

static void note_own_goal(void *context, const cancel_report *report)
{
    char id[GOAL_ID_TEXT_SIZE], name[ROS_NAME_MAX + 48];
    snprintf(name, sizeof name, "%s %s", report->action, goal_id_write(report->id, id));
    note(context, STEP_OWN_GOAL, name,
         report->failure ? report->failure : cancel_outcome_text(report->outcome),
         report->failure || report->outcome == CANCEL_REFUSED);
}

/* The first zeros did not wait for the robot's time. If they guessed wrong, a base ignores them. */
static void see_zeros_delivered(stopping *s, nanos deadline)
{
    robot *r = s->robot;
    inbox *clock = NULL;
    error err;
    motion_drain(r, &s->call, deadline, note_stamped, s, &err);
    nanos guessed = robot_time_now(r, NULL) - clock_wall();
    if (s->stamped && robot_time_follow(r, &s->call, clock_now() + STEP_TIME, &clock, &err) == OK &&
        llabs(robot_time_now(r, NULL) - clock_wall() - guessed) > STALE_STAMP) {
        motion_repeat_zeros(r);
        deadline = clock_now() + STEP_TIME;
    }
    motion_drain(r, &s->call, deadline, note_zero, s, &err);
    inbox_free(clock);
}

/* A subscriber misses what a new publisher sends before the two have found each other. */
static void repeat_if_moving(stopping *s)
{
    error undelivered; /* it stays owed */
    if (s->report->base.state == REST_STILL)
        return;
    motion_repeat_zeros(s->robot);
    motion_drain(s->robot, &s->call, clock_now() + SECOND, NULL, NULL, &undelivered);
}

static status summarize(const stop_report *report, error *err)
{
    const stop_step *steps = (const stop_step *)report->steps.data;
    for (size_t i = 0; i < report->steps.size / sizeof *steps; i++)
        if (steps[i].failed)
            return error_set(err, ERR_REMOTE,
                             "the stop is incomplete, and the robot may still be moving. If it is, "
                             "use its emergency stop. First failure, at %s: %s",
                             steps[i].name, steps[i].outcome ? steps[i].outcome : "");
    return report->steps.failed || report->memory.failed ? error_memory(err) : OK;
}

status robot_stop(robot *r, call *c, stop_report *report, error *err)
{
    write_request w = {"stop", .subject = {WRITE_TOPIC, .name = "*"}};
    if (r->settings->policy.readonly) {
        error_set(err, ERR_READONLY,
                  "rosgate is in read-only mode, so it has started nothing and cannot stop the "
                  "robot. Use the robot's own controls");
        return gate_refuse(r->settings, &w, err);
    }
    nanos began = clock_now();
    report->streams_ended = motion_halt(r);
    goals_halt(r, true, "stop_robot");
    motion_repeat_zeros(r);

    stopping s = {.robot = r, .lock = PTHREAD_MUTEX_INITIALIZER, .report = report};
    call_init(&s.call, NULL, NULL);
    run_side_by_side(2, 2, stop_others, &s);
    gate_record_stop(r->settings, &w);
    nanos deadline = clock_now() + SECOND;
    see_zeros_delivered(&s, deadline);
    goals_drain(r, &s.call, began, deadline, note_own_goal, &s);
    stop_watch(r, c, s.graphs[NAME_TOPIC], report);
    repeat_if_moving(&s);
    graph_release(s.graphs[NAME_TOPIC]);
    graph_release(s.graphs[NAME_ACTION]);
    call_destroy(&s.call);
    pthread_mutex_destroy(&s.lock);
    return summarize(report, err);
}
