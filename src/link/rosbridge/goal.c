/* Follows a goal by what comes on its connection. */
#include "link/rosbridge/goal.h"

#include <stdio.h>

const char *goal_operation_id(const goal_id *id, char text[OPERATION_ID_SIZE])
{
    char digits[GOAL_ID_TEXT_SIZE];
    snprintf(text, OPERATION_ID_SIZE, "rosgate-%s", goal_id_write(*id, digits));
    return text;
}

const bridge_goal *goal_find_unsettled(const bridge_goal *g)
{
    for (const bridge_goal *other = g->bridge->goals.newest; other; other = other->older)
        if (other->match.sent && !other->abandoned && clock_now() < other->match.settled &&
            strcmp(other->action, g->action) == 0)
            return other;
    return NULL;
}

bool goal_has_ended(const bridge_goal *g)
{
    return g->over && g->why.code != ERR_LINK_LOST;
}

void goal_note_list(bridge_goal *g, value list)
{
    nanos now = clock_now();
    g->latched |= !g->match.sent;
    bool ended = g->match.count && g->match.state >= GOAL_SUCCEEDED;
    if (match_note_list(&g->match, list, goal_find_unsettled(g) != NULL, now) && !ended)
        g->heard = now;
    waitlist_wake(&g->bridge->goals.changed);
}

void goal_finish(bridge_goal *g, goal_status end, sample *result)
{
    error ignored;
    g->over = clock_now();
    g->match.settled = clock_earlier(g->match.settled, g->over);
    g->owed |= !g->abandoned && (result || g->match.accepted || g->match.count);
    if (g->owed)
        g->sink.finished(g->sink.context, end, result, result ? NULL : &g->why);
    else
        sample_free(result);
    /* After a result, nothing blocks the connection, and the next goal can use it. */
    if (result && goal_watch_status(g, g->connection, false, &ignored) == OK)
        ws_recycle(g->connection);
    ws_release(g->connection);
    g->connection = NULL;
    map_free(&g->match.seen, NULL);
    waitlist_wake(&g->bridge->goals.changed);
}

void goal_finish_failed(bridge_goal *g, const char *words)
{
    char field[ROS_NAME_MAX];
    goal_match *m = &g->match;
    bool rejected = strstr(words, "goal was rejected"), absent = strstr(words, "No action server");
    if (rejected || absent)
        m->count = 0;
    bool ended = m->count == 1 && !m->doubted && m->state >= GOAL_SUCCEEDED;
    goal_status end = ended ? m->state : GOAL_UNKNOWN;
    if (rejected || absent) {
        error_set(&g->why, absent && !g->owed ? ERR_NOT_FOUND : ERR_REMOTE,
                  rejected ? "the server of %s rejected the goal"
                           : "no action server of that type answers at %s; see list_actions",
                  g->action);
    } else if (ended || m->accepted || encoding_failed_answer(words)) {
        if (!encoding_may_fail(type_part(g->type, "result"), field, sizeof field))
            snprintf(field, sizeof field, "a bounded string, a wstring or a byte array");
        error_set(&g->why, ERR_REMOTE,
                  "the goal has ended (%s), but rosbridge could not deliver its result (%s). It "
                  "cannot carry %s; --zenoh can",
                  goal_status_text(end), words, field);
    } else {
        error_set(&g->why, ERR_REMOTE, "rosbridge failed the goal for %s: %s%s", g->action, words,
                  strstr(words, "nknown op") ? ". Upgrade rosbridge_suite to 2.0 or later"
                                             : encoding_request_hint(words));
    }
    goal_finish(g, end, NULL);
}

static void take_result(bridge_goal *g, frame *f)
{
    char words[512];
    value values = value_get(f->root, "values");
    if (!value_bool(value_get(f->root, "result"))) {
        goal_finish_failed(g, value_text(values, words, sizeof words));
        return;
    }
    int64_t state = value_int(value_get(f->root, "status"));
    goal_status end = state >= 0 && state <= GOAL_ABORTED ? (goal_status)state : GOAL_UNKNOWN;
    sample *result = frame_take(f, value_source(values), type_part(g->type, "result"));
    if (!result)
        error_set(&g->why, ERR_REMOTE,
                  "the goal has ended (%s), but rosgate holds too many messages to keep its result",
                  goal_status_text(end));
    match_note_acceptance(&g->match, clock_now());
    goal_finish(g, end, result);
}

static void take_feedback(bridge_goal *g, frame *f)
{
    if (!g->match.accepted)
        waitlist_wake(&g->bridge->goals.changed);
    g->heard = clock_now();
    match_note_acceptance(&g->match, g->heard);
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
    char id[OPERATION_ID_SIZE], ours[OPERATION_ID_SIZE], words[512];
    value_text(value_get(f->root, "id"), id, sizeof id);
    bridge_goal *g = lock_goal_on(b, from);
    bool about_goal = g && strcmp(id, goal_operation_id(&g->id, ours)) == 0;
    if (g && frame_is_status_of(f, g->action))
        goal_note_list(g, value_get(f->root, "msg"));
    else if (about_goal && strcmp(f->op, "action_feedback") == 0)
        take_feedback(g, f);
    else if (about_goal && strcmp(f->op, "action_result") == 0)
        take_result(g, f);
    else if (g && (about_goal || !*id) && frame_is_error(f) && g->match.sent &&
             !g->match.accepted && !g->match.count)
        goal_finish_failed(g, value_text(value_get(f->root, "msg"), words, sizeof words));
    else if (g && strcmp(f->op, "service_response") == 0)
        waitlist_wake(&b->goals.changed); /* for goal_connection_is_free */
    pthread_mutex_unlock(&b->goals.lock);
}

static void on_pong(void *owner, ws_connection *from, nanos sent)
{
    bridge *b = owner;
    bridge_goal *g = lock_goal_on(b, from);
    if (g && g->match.sent && sent >= g->match.sent) {
        match_note_arrival(&g->match, clock_now());
        waitlist_wake(&b->goals.changed);
    }
    pthread_mutex_unlock(&b->goals.lock);
}

static void on_lost(void *owner, ws_connection *from, const error *why)
{
    bridge *b = owner;
    bridge_goal *g = lock_goal_on(b, from);
    if (g) {
        error_set(&g->why, ERR_LINK_LOST, "%s. %s", why->text,
                  g->match.sent ? "The goal may still be running" : "The goal was not sent");
        goal_finish(g, GOAL_UNKNOWN, NULL);
    }
    pthread_mutex_unlock(&b->goals.lock);
}

const ws_listener goal_listener = {.frame = on_frame, .pong = on_pong, .lost = on_lost};
