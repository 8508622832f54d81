#include "robot/goal_table.h"

#include "base/text.h"
#include "robot/admit.h"
#include "robot/internal.h"
#include "robot/policy.h"

#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>

enum { RUNNING_MAX = 128, KEPT_MAX = 256, KEPT_BYTES = SAMPLE_BUDGET / 8, PROGRESS_MAX = 300 };

/* How long a server may take to admit to a goal whose acceptance we never saw. */
#define LATE_ACCEPTANCE (5 * SECOND)

typedef enum goal_phase {
    PHASE_SENDING,
    PHASE_FOLLOWED, /* the link will tell us of its end */
    PHASE_LOST,     /* it may be running, and the link will tell us no more */
    PHASE_OVER,
} goal_phase;

/* The first group is fixed; the rest is under the table's lock. */
typedef struct goal {
    robot *robot;
    goal_id id;
    target action;
    nanos lease;
    ticket ticket;

    struct goal *older;
    goal_id shown; /* the id that the robot knows, where a bridge gave the goal its own */
    goal_phase phase;
    goal_status status;
    sample *feedback, *result;
    size_t feedback_count;
    error why;
    bool listed;      /* `shown` is the id in the status list */
    bool cleared;     /* the link was told that it may send it */
    bool unconfirmed; /* the send ended with no answer */
    bool tended;
    size_t users;
    nanos asked; /* when a call last waited on it or asked about it */
    bool cancel_owed;
    const char *cancelled_by;
    nanos cancel_asked, cancel_due;
    cancel_outcome outcome;
    error cancel_failure;
} goal;

static goal_table *table_of(const goal *g)
{
    return &g->robot->goals;
}

static void announce(goal_table *t)
{
    waitlist_wake(&t->news);
    waitlist_wake(&t->orders);
}

static goal *find(const goal_table *t, goal_id id)
{
    goal *g = t->newest;
    while (g && memcmp(&g->id, &id, sizeof id) != 0 && memcmp(&g->shown, &id, sizeof id) != 0)
        g = g->older;
    return g;
}

static void owe_cancel(goal *g, const char *reason)
{
    if (!g->tended || g->phase == PHASE_OVER)
        return;
    g->cancel_asked = g->cancel_due = clock_now();
    if (!g->cancel_owed)
        g->cancelled_by = reason;
    g->cancel_owed = true;
    waitlist_wake(&table_of(g)->orders);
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

/* Whether an attempt that began at `now` ends the debt. *back is when the link first answered. */
static bool settles(const goal *g, status rc, cancel_outcome outcome, nanos now, nanos *back)
{
    if (link_failed(rc))
        return false;
    if (!*back)
        *back = now;
    if (rc)
        return rc == ERR_UNSUPPORTED || now - *back > REDISCOVERY_TIME;
    return outcome != CANCEL_UNKNOWN_GOAL || !g->unconfirmed || now - *back > LATE_ACCEPTANCE;
}

static void record_cancel(const goal *g, const char *reason)
{
    char id[GOAL_ID_TEXT_SIZE], detail[128];
    snprintf(detail, sizeof detail, "goal %s, by %s", goal_id_write(g->shown, id), reason);
    write_request w = {"cancel_goal", {WRITE_ACTION, .name = g->action.name}, .detail = detail};
    gate_record_stop(g->robot->settings, &w);
}

/* One attempt at the cancel that is owed. Takes and returns with the lock, but opens it. */
static void try_cancel(goal *g, bool *overdue, nanos *back)
{
    goal_table *t = table_of(g);
    writes *w = &g->robot->writes;
    ros_link *link = g->robot->link;
    const char *reason = g->cancelled_by;
    bool early = g->phase == PHASE_SENDING;
    cancel_outcome outcome = CANCEL_SENT;
    error err;
    nanos now = clock_now();
    pthread_mutex_unlock(&t->lock);
    status rc = link->ops->cancel_goal(link, &w->background, g->action.name, &g->id,
                                       now + ATTEMPT_TIME, &outcome, &err);
    writes_set_overdue(w, overdue, rc == ERR_UNREACHABLE || rc == ERR_LINK_LOST);
    if (rc == OK && !*back)
        record_cancel(g, reason);
    pthread_mutex_lock(&t->lock);
    g->cancel_owed = !settles(g, rc, outcome, now, back);
    /* Before a goal is accepted, no other answer says what will become of it. */
    if (early && (rc || outcome != CANCEL_ACCEPTED)) {
        g->cancel_owed = true;
        *back = *back ? now : 0;
    }
    g->cancel_due = now + RETRY_TIME;
    g->cancel_failure = rc ? err : (error){0};
    g->outcome = outcome;
    if (rc == OK && outcome == CANCEL_ACCEPTED && g->phase == PHASE_FOLLOWED)
        g->status = GOAL_CANCELING;
    if (!g->cancel_owed)
        *back = 0;
    waitlist_wake(&t->news);
}

/* When the tending thread must act next. */
static nanos next_duty(const goal *g)
{
    if (g->phase == PHASE_SENDING && !g->cleared)
        return NEVER;
    if (g->cancel_owed)
        return g->cancel_due;
    return g->lease && !g->users && g->cancel_asked <= g->asked ? g->asked + g->lease : NEVER;
}

static bool may_be_running(const goal *g)
{
    bool let_go = g->cancel_asked && !g->cancel_owed && g->outcome != CANCEL_REFUSED;
    return g->phase != PHASE_OVER && !(g->phase == PHASE_LOST && let_go);
}

static void tend(void *context)
{
    goal *g = context;
    goal_table *t = table_of(g);
    writes *w = &g->robot->writes;
    bool overdue = false;
    nanos back = 0;
    error ignored;
    pthread_mutex_lock(&t->lock);
    while (may_be_running(g) && !call_cancelled(&w->background)) {
        if (clock_now() < next_duty(g))
            call_wait(&w->background, &t->orders, &t->lock, next_duty(g), &ignored);
        else if (g->cancel_owed)
            try_cancel(g, &overdue, &back);
        else
            owe_cancel(g, "the end of its lease");
    }
    if (g->cancel_owed && g->phase == PHASE_OVER) {
        g->outcome = g->status == GOAL_CANCELED ? CANCEL_ACCEPTED : CANCEL_ALREADY_ENDED;
        g->cancel_failure = (error){0};
    }
    g->cancel_owed = g->tended = false;
    waitlist_wake(&t->news);
    pthread_mutex_unlock(&t->lock);
    writes_set_overdue(w, &overdue, false);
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
        rc = writes_spawn(&g->robot->writes, tend, g, err);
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

status goals_start(robot *r, call *c, const target *action, span json, nanos lease, nanos deadline,
                   goal_report *report, error *err)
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
    rc = link->ops->send_goal(link, c, &g->action, g->id, json, sink, deadline, err);
    report->sent = rc == OK || (g->cleared && may_have_arrived(rc));
    link_info info;
    robot_get_link_info(r, &info);
    goal_id real;
    bool renamed =
        rc == OK && link->ops->robot_goal_id && link->ops->robot_goal_id(link, g->id, &real);

    pthread_mutex_lock(&r->goals.lock);
    if (renamed)
        g->shown = report->id = real;
    g->listed = renamed || info.shows_goal_ids;
    if (rc) {
        g->phase = report->sent ? PHASE_LOST : PHASE_OVER;
        g->unconfirmed = true;
        g->why = *err;
        /* Its caller was told of a failure, so it must not run on. */
        owe_cancel(g, "a send that was not confirmed");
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
    goal *g = find(t, id);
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

void goals_owe_cancel(robot *r, goal_id id, const char *reason)
{
    pthread_mutex_lock(&r->goals.lock);
    goal *g = find(&r->goals, id);
    if (g)
        owe_cancel(g, reason);
    pthread_mutex_unlock(&r->goals.lock);
}

/* Why a cancel is not known to be delivered, or NULL if it is. */
static const char *why_undelivered(const goal *g)
{
    if (g->cancel_failure.code)
        return g->cancel_failure.text;
    return g->cancel_owed ? "the robot has not answered" : NULL;
}

static status await_cancel(goal *g, call *c, nanos deadline, cancel_outcome *outcome, error *err)
{
    goal_table *t = table_of(g);
    status rc = OK;
    g->users++;
    owe_cancel(g, "cancel_action_goal");
    while (rc == OK && g->cancel_owed)
        rc = call_wait(c, &t->news, &t->lock, deadline, err);
    g->users--;
    *outcome = g->outcome;
    if (!why_undelivered(g))
        return OK;
    return error_set(err, rc ? rc : ERR_REMOTE, "the cancel is not delivered%s: %.800s",
                     g->cancel_owed ? " yet, and rosgate keeps trying" : "", why_undelivered(g));
}

status goals_cancel_own(robot *r, call *c, const char *action, goal_id id, nanos deadline,
                        bool *ours, cancel_outcome *outcome, error *err)
{
    pthread_mutex_lock(&r->goals.lock);
    goal *g = find(&r->goals, id);
    status rc = OK;
    *ours = g && (g->tended || g->phase == PHASE_OVER);
    if (g && strcmp(g->action.name, action) != 0) {
        *ours = true;
        rc = error_set(err, ERR_INPUT, "that goal was sent to %s, not to %s", g->action.name,
                       action);
    } else if (!*ours) {
        rc = ERR_NOT_FOUND;
    } else if (g->phase == PHASE_OVER) {
        *outcome = CANCEL_ALREADY_ENDED;
    } else {
        rc = await_cancel(g, c, deadline, outcome, err);
    }
    waitlist_wake(&r->goals.orders);
    pthread_mutex_unlock(&r->goals.lock);
    return rc;
}

void goals_halt(robot *r, bool spare, const char *reason)
{
    pthread_mutex_lock(&r->goals.lock);
    for (goal *g = r->goals.newest; g; g = g->older)
        if (!spare || !policy_spares(r->settings, g->action.name, g->action.type_name))
            owe_cancel(g, reason);
    pthread_mutex_unlock(&r->goals.lock);
}

static bool any_cancel_owed(const goal_table *t)
{
    for (const goal *g = t->newest; g; g = g->older)
        if (g->cancel_owed)
            return true;
    return false;
}

void goals_drain(robot *r, call *c, nanos since, nanos deadline,
                 void (*visit)(void *context, const cancel_report *report), void *context)
{
    goal_table *t = &r->goals;
    error ignored;
    pthread_mutex_lock(&t->lock);
    while (any_cancel_owed(t) && call_wait(c, &t->news, &t->lock, deadline, &ignored) == OK)
        continue;
    for (const goal *g = t->newest; g; g = g->older)
        if (g->cancel_owed || g->cancel_asked >= since)
            visit(context,
                  &(cancel_report){g->action.name, g->shown, g->outcome, why_undelivered(g)});
    pthread_mutex_unlock(&t->lock);
}

void goal_table_free(robot *r)
{
    while (r->goals.newest) {
        goal *g = r->goals.newest;
        r->goals.newest = g->older;
        free_goal(g);
    }
}
