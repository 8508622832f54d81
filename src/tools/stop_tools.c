/* Stopping a robot. */
#include "control/stop.h"
#include "tools/result.h"

/* How the steps of one kind are shown: as names alone, or as objects. */
typedef struct step_list {
    const char *key, *name_key, *outcome_key;
    stop_step_kind kind;
    bool always; /* shown when empty too */
} step_list;

static const step_list lists[] = {
    {"zeroed", "topic", "outcome", STEP_ZERO, true},
    {"held", "topic", "outcome", STEP_HOLD, false},
    {"cancelled", "action", "outcome", STEP_CANCEL, true},
    {"own_goals", "goal", "outcome", STEP_OWN_GOAL, false},
    {"spared", NULL, NULL, STEP_SPARED, true},
    {"forbidden_by_policy", NULL, NULL, STEP_FORBIDDEN, false},
    {"not_searched", "for", "outcome", STEP_SEARCH, false},
    {"still_commanding", "topic", "node", STEP_COMMANDER, true},
    {"goals_still_running", NULL, NULL, STEP_RUNNING, false},
};

/* Returns how many steps there were. */
static size_t add_list(buf *out, const step_list *list, const stop_report *report)
{
    const stop_step *steps = (const stop_step *)report->steps.data;
    size_t start = out->size, count = 0;
    jw_array(out, list->key);
    for (size_t i = 0; i < report->steps.size / sizeof *steps; i++) {
        if (steps[i].kind != list->kind)
            continue;
        count++;
        if (!list->name_key) {
            jw_string(out, NULL, steps[i].name);
            continue;
        }
        jw_object(out, NULL);
        jw_string(out, list->name_key, steps[i].name);
        jw_string(out, steps[i].failed ? "failed" : list->outcome_key, steps[i].outcome);
        jw_end_object(out);
    }
    jw_end_array(out);
    if (!count && !list->always)
        out->size = start;
    return count;
}

static void add_state(buf *out, rest state)
{
    if (state == REST_UNKNOWN)
        jw_null(out, "at_rest");
    else
        jw_bool(out, "at_rest", state == REST_STILL);
}

static void add_rest(buf *out, const char *key, const rest_report *r, bool base)
{
    if (!r->topic) {
        jw_null(out, key);
        return;
    }
    jw_object(out, key);
    jw_string(out, "topic", r->topic);
    add_state(out, r->seen.state);
    if (r->seen.state == REST_MOVING)
        jw_rounded(out, base ? "linear_speed" : "fastest_joint", r->seen.speed, 3);
    if (r->seen.state == REST_MOVING && base)
        jw_rounded(out, "angular_speed", r->seen.turning, 3);
    jw_end_object(out);
}

/* Returns whether the robot is still moving, or still being told to. */
static bool add_report(buf *out, const stop_report *report)
{
    rest state = report->at_rest;
    size_t unstopped = 0;
    add_state(out, state);
    jw_uint(out, "streams_ended", report->streams_ended);
    for (size_t i = 0; i < COUNT(lists); i++) {
        size_t count = add_list(out, &lists[i], report);
        if (lists[i].kind == STEP_COMMANDER || lists[i].kind == STEP_RUNNING)
            unstopped += count;
    }
    add_rest(out, "odometry", &report->base, true);
    add_rest(out, "joints", &report->joints, false);
    if (state == REST_MOVING || unstopped)
        jw_string(out, "warning",
                  "The robot is still moving, or still being told to. Tell the person, who may "
                  "need its emergency stop.");
    else if (report->unwatched)
        jw_string(out, "warning", "There were too many topics and actions to watch them all.");
    else if (state == REST_UNKNOWN)
        jw_string(out, "warning",
                  "Odometry and joint states do not show whether the robot is at rest.");
    return state == REST_MOVING || unstopped;
}

static status stop_robot(tool_call *t, error *err)
{
    stop_report report = {0};
    status rc = control_stop(t->control, t->call, &report, err);
    result_add_link(t);
    if (rc != ERR_READONLY)
        t->result->unmet = add_report(t->out, &report);
    stop_report_free(&report);
    return rc;
}

const tool stop_tools[] = {
    {"stop_robot", "Stop the robot",
     "Stops the robot now. Ends rosgate's commands, cancels every client's goals except landing "
     "and gripping, zeroes the velocity topics, holds arms, and reports whether it came to rest. "
     "It is no substitute for an emergency stop.",
     TOOL_WRITES | TOOL_IDEMPOTENT | TOOL_URGENT | TOOL_ANY_ROBOT | TOOL_STOPS, NULL, stop_robot},
    {0},
};
