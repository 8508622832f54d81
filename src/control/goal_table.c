/* The records of our goals: sending one, and following it. */
#include "control/goal_record.h"

#include "base/text.h"

#include <openssl/rand.h>
#include <stdlib.h>

enum { RUNNING_MAX = 128, KEPT_MAX = 256, KEPT_BYTES = 20 << 20, PROGRESS_MAX = 300 };

static void announce(goal_table *t)
{
    waitlist_wake(&t->news);
    waitlist_wake(&t->orders);
}

goal *goal_find(const goal_table *t, goal_id id)
{
    goal *g = t->newest;
    while (g && memcmp(&g->id, &id, sizeof id) != 0 && memcmp(&g->shown, &id, sizeof id) != 0)
        g = g->older;
    return g;
}

static void on_feedback(void *context, sample *s)
{
    goal *g = context;
    goal_table *t = table_of(g);
    if (!s)
        return;
    pthread_mutex_lock(&t->lock);
    sample *older = g->feedback;
    g->feedback = s;
    g->feedback_count++;
    if (g->status < GOAL_EXECUTING)
        g->status = GOAL_EXECUTING;
    waitlist_wake(&t->news);
    pthread_mutex_unlock(&t->lock);
    sample_free(older);
}

static void on_finished(void *context, goal_status end, sample *result, const error *why)
{
    goal *g = context;
    goal_table *t = table_of(g);
    pthread_mutex_lock(&t->lock);
    g->phase = why && why->code != ERR_REMOTE && end < GOAL_SUCCEEDED ? PHASE_LOST : PHASE_OVER;
    g->status = end;
    g->result = result;
    if (why)
        g->why = *why;
    announce(t);
    pthread_mutex_unlock(&t->lock);
}

/* The link's last question before the goal leaves. */
static status clear_goal(void *context, error *err)
{
    goal *g = context;
    goal_table *t = table_of(g);
    pthread_mutex_lock(&t->lock);
    status rc = writes_check_ticket(&g->robot->writes, g->ticket, err);
    if (rc == OK && g->cancel_owed)
        rc = error_set(err, ERR_REFUSED, "the goal was cancelled before it was sent");
    g->cleared = rc == OK;
    pthread_mutex_unlock(&t->lock);
    return rc;
}

static void free_goal(goal *g)
{
    sample_free(g->feedback);
    sample_free(g->result);
    free(g);
}

/* Forgets the oldest goals that are over, and counts those that may be running. */
static size_t prune(goal_table *t)
{
    size_t running = 0, kept = 0, bytes = 0;
    for (goal **at = &t->newest, *g; (g = *at);) {
        running += g->tended;
        kept += !g->tended;
        bytes += (g->result ? g->result->held : 0) + (g->feedback ? g->feedback->held : 0);
        if (!g->tended && !g->users && (kept > KEPT_MAX || bytes > KEPT_BYTES)) {
            *at = g->older;
            free_goal(g);
        } else {
            at = &g->older;
        }
    }
    return running;
}

/* Takes ownership of g. A stop either sees the goal on record, or makes this refuse it. */
static status enter(goal *g, error *err)
{
    goal_table *t = table_of(g);
    pthread_mutex_lock(&t->lock);
    status rc = writes_check_ticket(&g->robot->writes, g->ticket, err);
    if (rc == OK && prune(t) >= RUNNING_MAX)
        rc = error_set(
            err, ERR_LIMIT,
            "%d goals may still be running, which is the limit. Cancel some, or call stop_robot",
            RUNNING_MAX);
    if (rc == OK)
        rc = writes_spawn(&g->robot->writes, goal_tend, g, err);
    if (rc == OK) {
        g->older = t->newest;
        t->newest = g;
    }
    pthread_mutex_unlock(&t->lock);
    if (rc)
        free(g);
    return rc;
}

static void leave(goal *g)
{
    g->users--;
    g->asked = clock_now();
    waitlist_wake(&table_of(g)->orders);
}

status goals_start(robot *r, call *c, const resolved_name *action, span json, nanos lease,
                   nanos deadline, goal_report *report, error *err)
{
    if (RAND_bytes(report->id.bytes, sizeof report->id.bytes) != 1)
        return error_set(err, ERR_SYSTEM, "there is no randomness to make a goal id from");
    goal *g = malloc(sizeof *g);
    if (!g)
        return error_memory(err);
    *g = (goal){
        r,         report->id, *action, lease, call_number(c), .shown = report->id, .tended = true,
        .users = 1};
    status rc = enter(g, err);
    if (rc)
        return rc;
    ros_link *link = r->link;
    goal_sink sink = {on_feedback, on_finished, g, {clear_goal, g}};
    rc = link->control->send_goal(link, c, &g->action, g->id, json, sink, deadline, err);
    report->sent = rc == OK || (g->cleared && may_have_arrived(rc));
    link_info info;
    robot_get_link_info(r, &info);
    goal_id real;
    bool renamed = rc == OK && link->control->robot_goal_id &&
                   link->control->robot_goal_id(link, g->id, &real);

    pthread_mutex_lock(&r->goals.lock);
    if (renamed)
        g->shown = report->id = real;
    g->listed = renamed || info.shows_goal_ids;
    if (rc) {
        g->phase = report->sent ? PHASE_LOST : PHASE_OVER;
        g->unconfirmed = true;
        g->why = *err;
        /* Its caller was told of a failure, so it must not run on. */
        goal_owe_cancel(g, "a send that was not confirmed");
    } else if (g->phase == PHASE_SENDING) {
        g->phase = PHASE_FOLLOWED;
        if (g->listed && g->status == GOAL_UNKNOWN)
            g->status = GOAL_ACCEPTED;
    }
    leave(g);
    pthread_mutex_unlock(&r->goals.lock);
    return rc;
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
    pthread_mutex_unlock(&table_of(g)->lock);
    if (sample_open(copy, &root, &ignored) == OK) {
        value_write(&text, NULL, root);
        call_progress(c, "%.*s%s", PROGRESS_MAX, buf_text(&text),
                      text.size > PROGRESS_MAX ? "..." : "");
    }
    buf_free(&text);
    sample_free(copy);
    pthread_mutex_lock(&table_of(g)->lock);
}

static status fill_report(const goal *g, goal_report *report, error *err)
{
    *report = (goal_report){.id = g->shown,
                            .listed = g->listed,
                            .type = g->action.type,
                            .sent = true,
                            .over = g->phase == PHASE_OVER,
                            .status = g->status,
                            .why = g->why,
                            .cancelled_by = g->cancelled_by};
    text_copy(report->action, sizeof report->action, span_of(g->action.name));
    status rc = copy_sample(g->feedback, &report->feedback, err);
    return rc ? rc : copy_sample(g->result, &report->result, err);
}

status goal_follow(robot *r, call *c, goal_id id, nanos until, goal_report *report, error *err)
{
    goal_table *t = &r->goals;
    pthread_mutex_lock(&t->lock);
    goal *g = goal_find(t, id);
    if (!g) {
        pthread_mutex_unlock(&t->lock);
        return error_set(err, ERR_NOT_FOUND,
                         "this rosgate knows no goal with that id. For a goal that another client "
                         "or process sent, give action_name too");
    }
    g->users++;
    status rc = OK;
    size_t reported = 0;
    while (rc == OK && g->phase < PHASE_LOST && clock_now() < until) {
        if (reported == g->feedback_count) {
            rc = call_wait(c, &t->news, &t->lock, until, err);
        } else {
            reported = g->feedback_count;
            report_progress(g, c);
        }
        if (call_cancelled(c))
            rc = error_set(err, ERR_CANCELLED, "the call was cancelled");
    }
    if (rc != ERR_CANCELLED)
        rc = fill_report(g, report, err);
    leave(g);
    pthread_mutex_unlock(&t->lock);
    return rc;
}

void goals_visit(robot *r, const char *action, void (*visit)(void *context, goal_id id),
                 void *context)
{
    pthread_mutex_lock(&r->goals.lock);
    for (goal *g = r->goals.newest; g; g = g->older) {
        bool never_ran = g->phase == PHASE_OVER && g->status == GOAL_UNKNOWN;
        if (!never_ran && strcmp(g->action.name, action) == 0) {
            g->asked = clock_now();
            visit(context, g->shown);
        }
    }
    waitlist_wake(&r->goals.orders);
    pthread_mutex_unlock(&r->goals.lock);
}

void goal_table_free(robot *r)
{
    while (r->goals.newest) {
        goal *g = r->goals.newest;
        r->goals.newest = g->older;
        free_goal(g);
    }
}
