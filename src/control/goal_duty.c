/* The supervisor's work for a goal: delivering its cancel, and finding it again after a lost link.
 */
#include "base/json_writer.h"
#include "base/text.h"
#include "control/audit.h"
#include "control/goal_record.h"
#include "control/round_trip.h"

#include <stdio.h>
#include <stdlib.h>

/* How long a server may take to admit to a goal whose acceptance we never saw. */
#define LATE_ACCEPTANCE (5 * SECOND)
#define SEARCH_PERIOD SECOND

/* Under the lock: what an answer to the cancel, or a failure that is not the link's, means. */
static obligation_event judge_answer(goal *g, status rc, bool early)
{
    struct cancel_record *cancel = &g->cancel;
    nanos now = clock_now();
    /* Before a goal is accepted, no other answer says what will become of it. */
    if (early && (rc || cancel->outcome != CANCEL_ACCEPTED))
        return event_of(EVENT_FAILED);
    nanos waited = now - cancel->first_answer;
    /* The server may be back later than the link. */
    if (rc)
        return event_of(rc == ERR_UNSUPPORTED || waited > OBLIGATION_PATIENCE ? EVENT_OVER
                                                                              : EVENT_FAILED);
    if (cancel->outcome == CANCEL_UNKNOWN_GOAL)
        return event_of(g->unconfirmed && waited < LATE_ACCEPTANCE ? EVENT_FAILED : EVENT_OVER);
    if (cancel->outcome == CANCEL_REFUSED)
        return (obligation_event){g->duty.control->all->is_watchdog ? EVENT_OVER : EVENT_STARTED,
                                  NEVER};
    if (cancel->outcome == CANCEL_ACCEPTED && g->sight == SIGHT_FOLLOWED)
        g->status = GOAL_CANCELING;
    return event_of(g->duty.control->all->is_watchdog ? EVENT_OVER : EVENT_DELIVERED);
}

static obligation_event send_cancel(duty *d, call *c, error *err)
{
    goal *g = (goal *)d;
    control *k = d->control;
    char id[GOAL_ID_TEXT_SIZE], detail[128];
    pthread_mutex_lock(&k->lock);
    if (!g->cancel.reason)
        g->cancel = (struct cancel_record){"the end of its lease", .asked = clock_now()};
    snprintf(detail, sizeof detail, "goal %s, by %s", goal_id_write(g->shown, id),
             g->cancel.reason);
    bool early = g->sight == SIGHT_SENDING;
    /* If rosgate went before a bridge showed the goal's id, only a cancel of every goal reaches it.
     */
    bool nameless = k->all->is_watchdog && !g->listed;
    goal_id named = k->all->is_watchdog ? g->shown : g->id;
    pthread_mutex_unlock(&k->lock);

    cancel_outcome outcome = CANCEL_SENT;
    status rc = round_trip_prove(k, c, err);
    pthread_mutex_lock(&k->lock);
    if (rc || early || !g->cancel.first_answer)
        g->cancel.first_answer = rc || early ? 0 : clock_now();
    pthread_mutex_unlock(&k->lock);
    /* A goal that ends at once cancels `c`, and the cancel that ended it must still be logged. */
    write_request w = {.subject = {WRITE_ACTION, .name = g->action.name},
                       .purpose = PURPOSE_STOP_OURS,
                       .detail = detail,
                       .control = k,
                       .call = &k->supervisor.background,
                       .deadline = round_trip_attempt_deadline(k)};
    if (rc == OK)
        rc = goal_cancel_with_relays(&g->relays, c, &w, nameless ? NULL : &named, &outcome, err);
    if (rc == OK)
        *err = (error){0};
    if (link_failed(rc))
        return event_of(EVENT_FAILED);
    pthread_mutex_lock(&k->lock);
    obligation_event event = event_of(EVENT_TICK);
    if (!call_cancelled(c)) {
        g->cancel.outcome = outcome;
        event = judge_answer(g, rc, early);
    }
    pthread_mutex_unlock(&k->lock);
    return event;
}

/*
 * Waits on the server's status list until the goal has ended, and fills in the report. *heard tells
 * whether a list came. A goal whose id we never learnt has ended once no goal is running.
 */
static status await_end(goal *g, call *c, bool listed, goal_report *report, bool *heard, error *err)
{
    robot *r = g->duty.control->robot;
    buf goals = {0};
    status rc = action_list_goals(r, c, report->action, listed ? &report->id : NULL, NEVER, &goals,
                                  heard, err);
    const listed_goal *list = (const listed_goal *)goals.data;
    for (size_t i = 0; listed && i < goals.size / sizeof *list; i++)
        if (memcmp(&list[i].id, &report->id, sizeof report->id) == 0)
            report->status = list[i].status;
    buf_free(&goals);
    if (rc == OK && report->status >= GOAL_SUCCEEDED)
        action_fetch_result(r, c, clock_now() + LOOKUP_TIME, report);
    return rc;
}

static void find_lost_goal(goal *g, call *c, goal_report *report, bool listed)
{
    error err;
    /* A server that was restarted has no list at all, and one that is late has none yet. */
    for (nanos silent_since = clock_now(); clock_now() - silent_since < OBLIGATION_PATIENCE;) {
        bool heard = false;
        status rc = await_end(g, c, listed, report, &heard, &err);
        if (rc == OK && heard)
            break;
        if (link_failed(rc))
            silent_since = clock_now();
        if (call_wait_until(c, clock_now() + SEARCH_PERIOD, &err))
            return;
    }
    if (report->status < GOAL_SUCCEEDED)
        error_set(
            &report->why, ERR_LINK_LOST,
            "the link was lost while the goal ran, and its server no longer shows it running");
    report->over = true;
}

static obligation_event watch_goal(duty *d, call *c, obligation_phase phase, error *err)
{
    (void)phase;
    goal *g = (goal *)d;
    control *k = d->control;
    status rc = OK;
    pthread_mutex_lock(&k->lock);
    while (rc == OK && (g->sight != SIGHT_LOST || k->all->is_watchdog))
        rc = call_wait(c, &d->changed, &k->lock, NEVER, err);
    goal_report report = {.id = g->shown, .type = g->action.type};
    bool listed = g->listed;
    pthread_mutex_unlock(&k->lock);
    text_copy(report.action, sizeof report.action, span_of(g->action.name));
    if (rc == OK)
        find_lost_goal(g, c, &report, listed);
    pthread_mutex_lock(&k->lock);
    if (report.over)
        goal_retire(g, report.status < GOAL_SUCCEEDED ? GOAL_UNKNOWN : report.status, report.result,
                    report.why.code ? &report.why : NULL);
    pthread_mutex_unlock(&k->lock);
    return event_of(EVENT_TICK);
}

static void log_end(duty *d)
{
    goal *g = (goal *)d;
    write_request w = {
        OPERATION_SEND_GOAL, {WRITE_ACTION, .name = g->action.name}, .control = d->control};
    pthread_mutex_lock(&d->control->lock);
    goal_status end = g->sight == SIGHT_OVER ? g->status : GOAL_UNKNOWN;
    pthread_mutex_unlock(&d->control->lock);
    w.result = goal_status_text(end);
    if (end != GOAL_UNKNOWN)
        audit_outcome(&w, g->number,
                      end == GOAL_SUCCEEDED
                          ? NULL
                          : &(error){ERR_REMOTE, .text = "the goal did not succeed"});
}

static bool describe(const duty *d, buf *out)
{
    const goal *g = (const goal *)d;
    char text[GOAL_ID_TEXT_SIZE];
    jw_string(out, "action", g->action.name);
    jw_string(out, "id", goal_id_write(g->id, text));
    jw_string(out, "shown", goal_id_write(g->shown, text));
    goal_write_relays(out, &g->relays);
    jw_bool(out, "listed", g->listed);
    jw_bool(out, "unconfirmed", g->unconfirmed || g->sight == SIGHT_SENDING);
    /* With no id, the watchdog must cancel every goal. It does not where we could try ourselves. */
    if (!g->listed && g->cancel.first_answer)
        return false;
    /* A server that has refused the cancel would only refuse the watchdog's too. */
    return obligation_is_owed(d->state) || (d->state.phase == PHASE_IN_FORCE && !g->outlives_us &&
                                            g->cancel.outcome != CANCEL_REFUSED);
}

static duty *adopt(control *k, value description)
{
    char text[GOAL_ID_TEXT_SIZE];
    resolved_name action = {.kind = NAME_ACTION};
    goal_id id, shown;
    error err;
    value_text(value_get(description, "action"), action.name, sizeof action.name);
    if (goal_id_read(value_text(value_get(description, "id"), text, sizeof text), &id, &err) ||
        goal_id_read(value_text(value_get(description, "shown"), text, sizeof text), &shown, &err))
        return NULL;
    pthread_mutex_lock(&k->lock);
    goal *g = goal_find(k, id);
    if (!g && (g = goal_new(k, &action, id)) && goal_enter(g, &err)) {
        free(g);
        g = NULL;
    }
    if (g) {
        g->sight = SIGHT_LOST;
        g->shown = shown;
        if (!g->relays.count)
            goal_read_relays(description, &g->relays);
        g->listed = value_bool(value_get(description, "listed"));
        g->unconfirmed = value_bool(value_get(description, "unconfirmed"));
        g->cancel.reason = "rosgate's watchdog";
    }
    pthread_mutex_unlock(&k->lock);
    return g ? &g->duty : NULL;
}

const duty_kind cancel_duty = {.name = "cancel",
                               .send = send_cancel,
                               .watch = watch_goal,
                               .finish = log_end,
                               .describe = describe,
                               .adopt = adopt};
