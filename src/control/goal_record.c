#include "control/goal_record.h"

#include "base/text.h"

#include <stdlib.h>

enum { RUNNING_MAX = 128, KEPT_MAX = 256, KEPT_BYTES = 20 << 20, PROGRESS_MAX = 300 };

goal *goal_new(control *k, const resolved_name *action, goal_id id)
{
    goal *g = malloc(sizeof *g);
    if (g)
        *g = (goal){{&cancel_duty, k, .name = g->action.name}, id, *action, .shown = id};
    return g;
}

static void free_goal(goal *g)
{
    sample_free(g->feedback);
    sample_free(g->result);
    free(g);
}

status goal_enter(goal *g, error *err)
{
    control *k = g->duty.control;
    size_t running = 0, kept = 0, bytes = 0;
    for (goal **at = &k->goals, *old; (old = *at);) {
        bool needed = old->duty.listed || old->users || old->sight == SIGHT_FOLLOWED;
        running += needed && old->sight != SIGHT_OVER;
        kept += !needed;
        bytes += (old->result ? old->result->held : 0) + (old->feedback ? old->feedback->held : 0);
        if (!needed && (kept > KEPT_MAX || bytes > KEPT_BYTES)) {
            *at = old->older;
            free_goal(old);
        } else {
            at = &old->older;
        }
    }
    if (running >= RUNNING_MAX)
        return error_set(
            err, ERR_LIMIT,
            "%d goals may still be running, which is the limit. Cancel some, or call stop_robot",
            RUNNING_MAX);
    g->older = k->goals;
    k->goals = g;
    return OK;
}

goal *goal_find(const control *k, goal_id id)
{
    goal *g = k->goals;
    while (g && memcmp(&g->id, &id, sizeof id) != 0 && memcmp(&g->shown, &id, sizeof id) != 0)
        g = g->older;
    return g;
}

void goal_retire(goal *g, goal_status end, sample *result, const error *why)
{
    /* MoveIt aborts a goal whose controller was cancelled. */
    bool ended_by_us = end == GOAL_CANCELED || (end == GOAL_ABORTED && g->relays.count);
    if (obligation_is_owed(g->duty.state))
        g->cancel.outcome = ended_by_us ? CANCEL_ACCEPTED : CANCEL_ALREADY_ENDED;
    g->sight = SIGHT_OVER;
    g->status = end;
    sample_free(g->result);
    g->result = result;
    g->why = why ? *why : (error){0};
    g->duty.failure = (error){0};
    duty_post(&g->duty, event_of(EVENT_OVER));
    waitlist_wake(&g->duty.changed);
}

void goal_use(goal *g)
{
    g->users++;
    duty_post(&g->duty, (obligation_event){EVENT_RENEWED, NEVER});
}

void goal_leave(goal *g)
{
    if (--g->users == 0 && g->lease)
        duty_post(&g->duty, (obligation_event){EVENT_RENEWED, clock_now() + g->lease});
}

static status copy_sample(const sample *s, sample **out, error *err)
{
    *out = s ? sample_copy(s->message) : NULL;
    if (*out)
        (*out)->path = s->path;
    return s && !*out ? error_memory(err) : OK;
}

/* Passes on the latest feedback. Opens the lock meanwhile, since a client may be slow to read. */
static void report_progress(goal *g, call *c)
{
    sample *copy = NULL;
    buf text = {0};
    value root;
    error ignored;
    if (!c->hooks || copy_sample(g->feedback, &copy, &ignored) || !copy)
        return;
    pthread_mutex_unlock(&g->duty.control->lock);
    if (sample_open(copy, &root, &ignored) == OK) {
        value_write(&text, NULL, root);
        call_progress(c, "%.*s%s", PROGRESS_MAX, buf_text(&text),
                      text.size > PROGRESS_MAX ? "..." : "");
    }
    buf_free(&text);
    sample_free(copy);
    pthread_mutex_lock(&g->duty.control->lock);
}

static status fill_report(const goal *g, goal_report *report, error *err)
{
    *report = (goal_report){.id = g->shown,
                            .listed = g->listed,
                            .type = g->action.type,
                            .sent = true,
                            .over = g->sight == SIGHT_OVER,
                            .status = g->status,
                            .why = g->why,
                            .cancelled_by = g->cancel.reason};
    text_copy(report->action, sizeof report->action, span_of(g->action.name));
    status rc = copy_sample(g->feedback, &report->feedback, err);
    return rc ? rc : copy_sample(g->result, &report->result, err);
}

status goal_follow(control *k, call *c, goal_id id, nanos until, goal_report *report, error *err)
{
    pthread_mutex_lock(&k->lock);
    goal *g = goal_find(k, id);
    if (!g) {
        pthread_mutex_unlock(&k->lock);
        return error_set(err, ERR_NOT_FOUND,
                         "this rosgate knows no goal with that id. For a goal that another client "
                         "or process sent, give action_name too");
    }
    goal_use(g);
    status rc = OK;
    size_t reported = 0;
    while (rc == OK && g->sight < SIGHT_LOST && clock_now() < until) {
        if (reported == g->feedback_count) {
            rc = call_wait(c, &g->duty.changed, &k->lock, until, err);
        } else {
            reported = g->feedback_count;
            report_progress(g, c);
        }
        if (call_cancelled(c))
            rc = error_set(err, ERR_CANCELLED, "the call was cancelled");
    }
    if (rc != ERR_CANCELLED)
        rc = fill_report(g, report, err);
    goal_leave(g);
    pthread_mutex_unlock(&k->lock);
    return rc;
}

void goals_visit(control *k, const char *action, void (*visit)(void *context, goal_id id),
                 void *context)
{
    pthread_mutex_lock(&k->lock);
    for (goal *g = k->goals; g; g = g->older) {
        bool never_ran = g->sight == SIGHT_OVER && g->status == GOAL_UNKNOWN;
        if (!never_ran && strcmp(g->action.name, action) == 0) {
            goal_use(g);
            visit(context, g->shown);
            goal_leave(g);
        }
    }
    pthread_mutex_unlock(&k->lock);
}

void goals_free_records(control *k)
{
    for (goal *g; (g = k->goals); free_goal(g))
        k->goals = g->older;
}
