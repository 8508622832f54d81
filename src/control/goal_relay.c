/*
 * A server such as MoveIt's /execute_trajectory hands our trajectory on to a controller, as a goal
 * of its own, and reads no cancel until that goal has ended. So ours is ended by cancelling both.
 */
#include "base/json_writer.h"
#include "base/text.h"
#include "control/goal_record.h"
#include "control/policy.h"
#include "control/round_trip.h"
#include "ros/trajectory.h"

/* A server that does heed a cancel should have it before it sees its step end. */
#define HEAD_START (30 * MILLISECOND)
#define REPEAT_PERIOD (100 * MILLISECOND)
/* MoveIt waits for up to a second for joint states before it starts the controller. */
#define STARTING_TIME (2 * SECOND)

static bool may_get_trajectory(const write_request *w, const graph_entry *action)
{
    if (strcmp(action->name, w->to->name) == 0 ||
        (*action->type ? strcmp(action->type, FOLLOW_TRAJECTORY_TYPE) != 0
                       : !text_ends(action->name, "/follow_joint_trajectory")))
        return false;
    const managed *owner = managed_find_owner(w->controllers, action->name);
    return owner ? name_lists_meet(owner->joints, w->arm.joints)
                 : !policy_spares(w->control->settings, action->name, "");
}

typedef struct finding {
    const write_request *write;
    goal_relays *relays;
} finding;

static void find_running(void *context, size_t index)
{
    const finding *f = context;
    goal_relay *relay = &f->relays->items[index];
    buf goals = {0};
    bool heard;
    error unknown; /* then none is spared */
    action_list_goals(f->write->control->robot, f->write->call, relay->action, NULL, 0, &goals,
                      &heard, &unknown);
    const listed_goal *running = action_find_goal(&goals, NULL);
    relay->spares = running != NULL;
    if (running)
        relay->spared = running->id;
    buf_free(&goals);
}

status goal_find_relays(write_request *w, goal_relays *out, error *err)
{
    if (!w->arm.joints.count || strcmp(w->to->type_name, FOLLOW_TRAJECTORY_TYPE) == 0)
        return OK;
    graph *g = NULL;
    nanos began = clock_now();
    status rc = robot_graph(w->control->robot, w->call, GRAPH_ACTIONS, NULL,
                            round_trip_attempt_deadline(w->control), &g, err);
    for (size_t i = 0; rc == OK && i < g->counts[NAME_ACTION]; i++) {
        const graph_entry *action = &g->entries[NAME_ACTION][i];
        if (!may_get_trajectory(w, action))
            continue;
        if (out->count == RELAYS_MAX)
            rc = error_set(err, ERR_LIMIT, "over %d could get it", RELAYS_MAX);
        else
            text_copy(out->items[out->count++].action, ROS_NAME_MAX, span_of(action->name));
    }
    graph_release(g);
    if (rc)
        return error_set(err, rc,
                         "nothing was sent, because the controllers through which the trajectory "
                         "could be stopped are unknown: %s",
                         err->text);
    run_side_by_side(out->count, RELAYS_MAX, find_running, &(finding){w, out});
    write_allow_for(w, began);
    return OK;
}

typedef struct cancelling {
    const goal_relays *relays;
    call *work;
    write_request *write;
    write_request step; /* what the controllers' cancels are made from */
    const goal_id *id;
    cancel_outcome *outcome;
    atomic_bool answered, step_cancelled;
    error failures[1 + RELAYS_MAX];
} cancelling;

/* Cancels whatever runs on the controller, except the goal that ran there before ours was sent. */
static status cancel_step(const cancelling *job, const goal_relay *relay, cancel_outcome *outcome,
                          error *err)
{
    write_request w = job->step;
    w.subject.name = relay->action;
    if (!relay->spares)
        return goal_write_cancel(&w, NULL, outcome, err);
    buf goals = {0};
    bool heard;
    status rc =
        action_list_goals(w.control->robot, w.call, relay->action, NULL, 0, &goals, &heard, err);
    const listed_goal *list = (const listed_goal *)goals.data;
    for (size_t i = 0; rc == OK && i < goals.size / sizeof *list; i++)
        if (list[i].status < GOAL_SUCCEEDED &&
            memcmp(&list[i].id, &relay->spared, sizeof(goal_id)) != 0)
            rc = goal_write_cancel(&w, &list[i].id, outcome, err);
    buf_free(&goals);
    return rc;
}

static void cancel_one(void *context, size_t index)
{
    cancelling *job = context;
    error *err = &job->failures[index], ended;
    if (index == 0) {
        if (goal_write_cancel(job->write, job->id, job->outcome, err) == OK)
            err->code = OK;
        job->answered = true;
        return;
    }
    nanos began = clock_now();
    call_wait_until(job->work, began + HEAD_START, &ended);
    cancel_outcome outcome = CANCEL_SENT;
    do {
        if (cancel_step(job, &job->relays->items[index - 1], &outcome, err) == OK)
            err->code = OK;
    } while (outcome != CANCEL_ACCEPTED &&
             (!job->answered || clock_now() < began + STARTING_TIME) &&
             clock_now() + SECOND < job->step.deadline &&
             call_wait_until(job->work, clock_now() + REPEAT_PERIOD, &ended) == OK);
    if (outcome == CANCEL_ACCEPTED)
        job->step_cancelled = true;
}

status goal_cancel_with_relays(const goal_relays *relays, call *work, write_request *w,
                               const goal_id *id, cancel_outcome *outcome, error *err)
{
    cancelling job = {relays, work, w, *w, id, .outcome = outcome};
    run_side_by_side(1 + relays->count, 1 + relays->count, cancel_one, &job);
    /* By the time that such a server reads the cancel, the step's end has ended its goal. */
    if (job.step_cancelled && *outcome == CANCEL_ALREADY_ENDED)
        *outcome = CANCEL_ACCEPTED;
    for (size_t i = 0; i <= relays->count; i++) {
        if (i ? link_failed(job.failures[i].code) : job.failures[i].code != OK) {
            *err = job.failures[i];
            return err->code;
        }
    }
    return OK;
}

void goal_write_relays(buf *out, const goal_relays *relays)
{
    char id[GOAL_ID_TEXT_SIZE];
    jw_array(out, "relays");
    for (const goal_relay *relay = relays->items; relay < relays->items + relays->count; relay++) {
        jw_object(out, NULL);
        jw_string(out, "action", relay->action);
        jw_string(out, "spared", relay->spares ? goal_id_write(relay->spared, id) : "");
        jw_end_object(out);
    }
    jw_end_array(out);
}

void goal_read_relays(value description, goal_relays *out)
{
    char id[GOAL_ID_TEXT_SIZE];
    error none;
    for (value_walk w = value_items(value_get(description, "relays"));
         out->count < RELAYS_MAX && value_next(&w);) {
        goal_relay *relay = &out->items[out->count++];
        value_text(value_get(w.item, "action"), relay->action, sizeof relay->action);
        relay->spares = goal_id_read(value_text(value_get(w.item, "spared"), id, sizeof id),
                                     &relay->spared, &none) == OK;
    }
}
