#include "link/rosbridge/goal.h"

#include "base/json_writer.h"

#include <stdio.h>
#include <stdlib.h>

#define BASELINE_TIME (250 * MILLISECOND) /* a server that never had a goal publishes no status */
#define RIVAL_TIME (100 * MILLISECOND)    /* for a second goal to appear beside the first */
#define PROMPT_TIME                                                                                \
    SECOND /* a goal that appears later may follow the unreported rejection of ours */
#define ACCEPT_TIME (3 * SECOND) /* older bridges never report a rejection */
#define ACCEPT_TIME_THREADED (10 * SECOND)
#define RESULT_TIME (5 * SECOND) /* from the end of a goal to its result */

enum { RUNNING_MAX = 64, ENDED_KEPT = 256, UNANSWERED_KEPT = 16 };

static const char *const status_words[] = {"unknown",   "accepted", "executing", "canceling",
                                           "succeeded", "canceled", "aborted"};

bool goal_is_identified(const bridge_goal *g)
{
    return g->matches == 1 && (g->fed_back || !g->late) && (g->over || clock_now() >= g->settled);
}

static bool is_sending(const bridge_goal *g)
{
    return !g->over && !g->abandoned && clock_now() < g->settled;
}

const char *goal_operation_id(const goal_id *id, char text[ID_TEXT])
{
    int at = snprintf(text, ID_TEXT, "rosgate-");
    for (size_t i = 0; i < sizeof id->bytes; i++)
        at += snprintf(text + at, 3, "%02x", id->bytes[i]);
    return text;
}

/* Another of our goals on the same action that could be mistaken for g, or NULL. */
static const bridge_goal *find_rival(const bridge_goal *g)
{
    const bridge_goal *other = g->bridge->goals.newest;
    while (other && !(other->sent && is_sending(other) && strcmp(other->action, g->action) == 0))
        other = other->older;
    return other;
}

static void note_new_goal(bridge_goal *g, goal_id seen)
{
    nanos now = clock_now();
    if (now >= g->settled) {
        g->doubted |= !g->fed_back && !find_rival(g);
    } else if (g->matches++ == 0) {
        g->real = seen;
        g->late = now - g->sent > PROMPT_TIME;
        g->settled = now + RIVAL_TIME;
    }
}

static void note_status(bridge_goal *g, value entry, buf *scratch)
{
    goal_id seen;
    span id = value_bytes(value_get(entry, "goal_info.goal_id.uuid"), scratch);
    int64_t state = value_int(value_get(entry, "status"));
    if (id.size != sizeof seen.bytes || state < 0 || state > GOAL_ABORTED)
        return;
    memcpy(seen.bytes, id.data, id.size);
    size_t before = g->others.count;
    bool is_new = !g->doubted && map_put(&g->others, id) && g->others.count > before;
    /* The first list may be a latched one that came late. */
    if (is_new && g->sent && (g->has_status || state < GOAL_CANCELING))
        note_new_goal(g, seen);
    if (g->matches != 1 || memcmp(&seen, &g->real, sizeof seen) != 0)
        return;
    if (state >= GOAL_SUCCEEDED && g->real_status < GOAL_SUCCEEDED && g->connection)
        ws_set_alarm(g->connection, clock_now() + RESULT_TIME);
    g->real_status = (goal_status)state;
}

static void on_status(void *context, sample *s)
{
    bridge_goal *g = context;
    bridge *b = g->bridge;
    value root;
    error ignored;
    buf scratch = {0};
    if (s && sample_open(s, &root, &ignored) == OK) {
        pthread_mutex_lock(&b->goals.lock);
        for (value_walk w = value_items(value_get(root, "status_list")); value_next(&w);)
            note_status(g, w.item, &scratch);
        g->has_status = true;
        waitlist_wake(&b->goals.changed);
        pthread_mutex_unlock(&b->goals.lock);
    }
    buf_free(&scratch);
    sample_free(s);
}

/* The goal's own connection reports a loss that matters. */
static void on_status_lost(void *context, const error *why)
{
    (void)context;
    (void)why;
}

/* Ends the watch, with the lock released meanwhile. */
static void stop_watching(bridge_goal *g)
{
    subscription *watch = g->watch;
    g->watch = NULL;
    g->users++;
    pthread_mutex_unlock(&g->bridge->goals.lock);
    bridge_unsubscribe(&g->bridge->link, watch);
    pthread_mutex_lock(&g->bridge->goals.lock);
    g->users--;
    if (watch)
        map_free(&g->others, NULL);
}

/* Ends a goal with a result, or else with g->why. Releases the lock meanwhile. */
static void finish(bridge_goal *g, goal_status end, sample *result)
{
    g->over = true;
    g->owed |= !g->abandoned && (result || g->fed_back || g->matches);
    if (g->owed)
        g->sink.finished(g->sink.context, end, result, result ? NULL : &g->why);
    else
        sample_free(result);
    ws_release(g->connection);
    g->connection = NULL;
    waitlist_wake(&g->bridge->goals.changed);
    stop_watching(g);
}

/* Ends a goal for which the bridge gave no result, but those words. */
static void finish_failed(bridge_goal *g, const char *words)
{
    char field[ROS_NAME_MAX];
    bool ended = g->matches == 1 && !g->doubted && g->real_status >= GOAL_SUCCEEDED;
    bool rejected = strstr(words, "goal was rejected"), absent = strstr(words, "No action server");
    if (rejected || absent) {
        g->matches = 0;
        error_set(&g->why, absent && !g->owed ? ERR_NOT_FOUND : ERR_REMOTE,
                  rejected ? "the server of %s rejected the goal"
                           : "no action server of that type answers at %s; see list_actions",
                  g->action);
    } else if (ended || g->fed_back || encoding_failed_answer(words)) {
        if (!encoding_may_fail(type_part(g->type, "result"), field, sizeof field))
            snprintf(field, sizeof field, "a bounded string, a wstring or a byte array");
        error_set(&g->why, ERR_REMOTE,
                  "the goal has ended (%s), but rosbridge could not deliver its result (%s). It "
                  "cannot carry %s; --zenoh can",
                  status_words[ended ? g->real_status : GOAL_UNKNOWN], words, field);
    } else {
        error_set(&g->why, ERR_REMOTE, "rosbridge failed the goal for %s: %s%s", g->action, words,
                  strstr(words, "nknown op") ? ". Upgrade rosbridge_suite to 2.0 or later"
                                             : encoding_request_hint(words));
    }
    finish(g, ended && g->matches ? g->real_status : GOAL_UNKNOWN, NULL);
}

static void take_result(bridge_goal *g, frame *f)
{
    char words[512];
    value values = value_get(f->root, "values");
    if (!value_bool(value_get(f->root, "result"))) {
        finish_failed(g, value_text(values, words, sizeof words));
        return;
    }
    int64_t state = value_int(value_get(f->root, "status"));
    goal_status end = state >= 0 && state <= GOAL_ABORTED ? (goal_status)state : GOAL_UNKNOWN;
    sample *result = frame_take(f, value_source(values), type_part(g->type, "result"));
    if (!result)
        error_set(&g->why, ERR_REMOTE,
                  "the goal has ended (%s), but rosgate holds too many messages to keep its result",
                  status_words[end]);
    g->fed_back = true;
    finish(g, end, result);
}

static void take_feedback(bridge_goal *g, frame *f)
{
    g->fed_back = true;
    if (!g->matches)
        g->settled = clock_earlier(g->settled, clock_now() + BASELINE_TIME);
    waitlist_wake(&g->bridge->goals.changed);
    if (g->abandoned)
        return;
    g->owed = true;
    sample *s =
        frame_take(f, value_source(value_get(f->root, "values")), type_part(g->type, "feedback"));
    if (s)
        g->sink.feedback(g->sink.context, s);
}

/* Locks the goals, and finds the one on that connection, or NULL. */
static bridge_goal *lock_goal_on(bridge *b, const ws_connection *cn)
{
    pthread_mutex_lock(&b->goals.lock);
    bridge_goal *g = b->goals.newest;
    while (g && g->connection != cn)
        g = g->older;
    return g;
}

static void on_frame(void *owner, ws_connection *from, frame *f)
{
    bridge *b = owner;
    char id[ID_TEXT], ours[ID_TEXT], words[512];
    value_text(value_get(f->root, "id"), id, sizeof id);
    bridge_goal *g = lock_goal_on(b, from);
    bool about_goal = g && strcmp(id, goal_operation_id(&g->id, ours)) == 0;
    if (about_goal && strcmp(f->op, "action_feedback") == 0)
        take_feedback(g, f);
    else if (about_goal && strcmp(f->op, "action_result") == 0)
        take_result(g, f);
    else if (g && (about_goal || !*id) && frame_is_error(f) && !g->fed_back && !g->matches)
        finish_failed(g, value_text(value_get(f->root, "msg"), words, sizeof words));
    pthread_mutex_unlock(&b->goals.lock);
}

static void on_alarm(void *owner, ws_connection *from)
{
    bridge *b = owner;
    bridge_goal *g = lock_goal_on(b, from);
    if (g && goal_is_identified(g) && !g->doubted && g->real_status >= GOAL_SUCCEEDED)
        finish_failed(g, "none came");
    else if (g && g->abandoned)
        stop_watching(g);
    pthread_mutex_unlock(&b->goals.lock);
}

static void on_lost(void *owner, ws_connection *from, const error *why)
{
    bridge *b = owner;
    bridge_goal *g = lock_goal_on(b, from);
    if (g) {
        error_set(&g->why, ERR_LINK_LOST, "%s. The goal may still be running", why->text);
        finish(g, GOAL_UNKNOWN, NULL);
    }
    pthread_mutex_unlock(&b->goals.lock);
}

static const ws_listener listener = {.frame = on_frame, .alarm = on_alarm, .lost = on_lost};

/* Forgets the oldest of the goals that nobody follows. ERR_LIMIT if too many are followed. */
static status make_room(bridge *b, error *err)
{
    size_t running = 0, ended = 0, unanswered = 0;
    for (bridge_goal **at = &b->goals.newest, *g; (g = *at);) {
        bool followed = g->users || g->watch || (!g->over && !g->abandoned);
        running += followed;
        if (followed || (g->over ? ++ended <= ENDED_KEPT : ++unanswered <= UNANSWERED_KEPT)) {
            at = &g->older;
            continue;
        }
        *at = g->older;
        ws_release(g->connection);
        free(g);
    }
    if (running >= RUNNING_MAX)
        return error_set(err, ERR_LIMIT, "%d goals are running over rosbridge; cancel one first",
                         RUNNING_MAX);
    return OK;
}

status goal_pause_until(bridge *b, call *c, nanos time, nanos deadline, error *err)
{
    status rc = call_wait(c, &b->goals.changed, &b->goals.lock, clock_earlier(time, deadline), err);
    return rc == ERR_TIMEOUT && time < deadline ? OK : rc;
}

/* Waits until the goals that are already there are known. */
static status await_turn(bridge_goal *g, call *c, nanos deadline, error *err)
{
    status rc = OK;
    nanos baseline = clock_earlier(clock_now() + BASELINE_TIME, optional_deadline(deadline));
    while (rc == OK && !g->has_status && clock_now() < baseline)
        rc = goal_pause_until(g->bridge, c, baseline, deadline, err);
    for (const bridge_goal *rival; rc == OK && (rival = find_rival(g));)
        rc = goal_pause_until(g->bridge, c, rival->settled, deadline, err);
    if (rc == ERR_TIMEOUT)
        return error_set(err, ERR_REFUSED,
                         "the goal was not sent: %s has yet to accept an earlier one", g->action);
    return rc;
}

/* Sends the goal, and behind it a call, which only a bridge that does not block will answer. */
static status transmit(bridge_goal *g, ws_connection *cn, const resolved_name *t, span json,
                       error *err)
{
    char id[ID_TEXT], service[ROS_NAME_MAX];
    buf out = {0};
    operation_begin(&out, "send_action_goal", goal_operation_id(&g->id, id));
    jw_string(&out, "action", t->name);
    jw_string(&out, "action_type", t->type_name);
    jw_raw(&out, "args", json);
    jw_bool(&out, "feedback", true);
    status rc = ws_send(cn, &out, err);
    if (rc != OK)
        return rc;
    g->connection = ws_retain(cn);
    g->sent = clock_now();
    g->settled = g->sent + ACCEPT_TIME_THREADED;
    error ignored; /* the connection reports its loss */
    request probe = {.service = rosapi_name(g->bridge, "get_time", service), .probe = true};
    ws_ask(cn, probe, g->settled, &ignored);
    return OK;
}

status goal_await_settled(bridge_goal *g, call *c, nanos deadline, error *err)
{
    status rc = OK;
    while (rc == OK && !g->over && clock_now() < g->settled) {
        nanos early = g->sent + ACCEPT_TIME;
        if (clock_now() < early)
            rc = goal_pause_until(g->bridge, c, clock_earlier(early, g->settled), deadline, err);
        else if (g->matches || g->fed_back || ws_answered(g->connection))
            rc = goal_pause_until(g->bridge, c, g->settled, deadline, err);
        else
            g->settled = early;
    }
    return rc;
}

static status await_acceptance(bridge_goal *g, call *c, nanos deadline, error *err)
{
    status rc = goal_await_settled(g, c, deadline, err);
    g->owed |= !g->over && g->matches;
    if (g->owed)
        return OK;
    g->abandoned = true;
    if (g->over) {
        *err = g->why;
        return err->code;
    }
    if (rc == ERR_TIMEOUT)
        error_format(err, "%s did not accept the goal in time", g->action);
    if (rc != OK)
        return rc;
    return error_set(err, ERR_TIMEOUT,
                     "%s has not accepted the goal. It was probably rejected, which rosbridge "
                     "releases before March 2026 do not report; or the server is absent or slow; "
                     "or the bridge predates actions: then upgrade rosbridge_suite",
                     g->action);
}

static status start(bridge_goal *g, call *c, const resolved_name *t, span json, nanos deadline,
                    error *err)
{
    bridge *b = g->bridge;
    resolved_name topic = {.kind = NAME_TOPIC, .type_name = "action_msgs/msg/GoalStatusArray"};
    snprintf(topic.name, sizeof topic.name, "%s/_action/status", t->name);
    sample_sink sink = {.sample = on_status, .lost = on_status_lost, .context = g};
    subscription *watch = NULL;
    ws_connection *cn = NULL;
    status rc = bridge_subscribe(&b->link, c, &topic, sink, deadline, &watch, err);
    if (rc == OK)
        rc = ws_take(&b->pool, c, &listener, deadline, &cn, err);

    pthread_mutex_lock(&b->goals.lock);
    g->watch = watch;
    if (rc == OK)
        rc = await_turn(g, c, deadline, err);
    if (rc == OK)
        rc = presend_ask(g->sink.clear, err);
    if (rc == OK)
        rc = transmit(g, cn, t, json, err);
    ws_release(cn);
    if (rc == OK)
        rc = await_acceptance(g, c, deadline, err);
    g->over |= !g->sent;
    if (rc != OK)
        cache_forget(b, CACHE_ACTION_TYPE, g->action);
    /* A goal that may yet be accepted stays watched, for the cancel that will follow. */
    if (rc != OK && (g->over || clock_now() >= g->settled))
        stop_watching(g);
    else if (rc != OK)
        ws_set_alarm(g->connection, g->settled);
    g->users--;
    waitlist_wake(&b->goals.changed);
    pthread_mutex_unlock(&b->goals.lock);
    return rc;
}

status bridge_send_goal(ros_link *link, call *c, const resolved_name *t, goal_id id, span json,
                        goal_sink sink, nanos deadline, error *err)
{
    bridge *b = (bridge *)link;
    if (t->missing)
        return error_set(err, ERR_NOT_FOUND, "no action server at %s; see list_actions", t->name);
    if (!*t->type_name)
        return error_set(err, ERR_INPUT, "rosbridge does not show the type of %s; give action_type",
                         t->name);
    bridge_goal *g = malloc(sizeof *g);
    if (!g)
        return error_memory(err);
    *g = (bridge_goal){.bridge = b, .id = id, .type = t->type, .sink = sink, .users = 1};
    memcpy(g->action, t->name, sizeof g->action);
    pthread_mutex_lock(&b->goals.lock);
    status rc = make_room(b, err);
    if (rc == OK) {
        g->older = b->goals.newest;
        b->goals.newest = g;
    }
    pthread_mutex_unlock(&b->goals.lock);
    if (rc == OK)
        return start(g, c, t, json, deadline, err);
    free(g);
    return rc;
}

void goals_free(bridge *b)
{
    for (bridge_goal *g; (g = b->goals.newest); free(g))
        b->goals.newest = g->older;
}
