#include "link/rosbridge/lane.h"

#include "base/json_writer.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { IDLE_LANES = 8, ID_SIZE = 48 };

typedef enum lane_state { LANE_OPENING, LANE_OPEN, LANE_CLOSING, LANE_CLOSED } lane_state;

struct lane {
    lane_pool *pool;
    websocket *socket;
    _Atomic(const lane_listener *) listener;
    atomic_bool recycled; /* and not taken since; changes under the pool's lock */

    lane *next; /* these are under the pool's lock */
    lane_state state;
    int users;
    const lane_listener *kept_for; /* once recycled, the only listener that may take it */
    waitlist changed;
    error why_closed;
    bool dropped;               /* why_closed is final, and the pool has counted the loss */
    uint64_t pongs, quiet_pong; /* the last that came, and the one that shows it quiet */
    char awaited[ID_SIZE];      /* the id of the unanswered call, or "" */
    char service[ROS_NAME_MAX + 32];
    sample *answer;
    error failure; /* when there is no answer */
    char warning[512];

    joiner fragments; /* belongs to the lane's thread */
};

static void read_status(value words, error *out)
{
    char text[sizeof out->text];
    error_set(out, ERR_REMOTE, STATUS_FRAME_MARK "%s", value_text(words, text, sizeof text));
}

static void read_failure(value words, const char *service, error *out)
{
    char text[sizeof out->text];
    value_text(words, text, sizeof text);
    if (text_starts(text, "Service ") && text_ends(text, " does not exist"))
        error_set(out, ERR_NOT_FOUND, "service %s does not exist", service);
    else if (text_starts(text, "Timeout exceeded"))
        error_set(out, ERR_TIMEOUT, "%s did not answer in time", service);
    else
        error_set(out, ERR_REMOTE, "%s", *text ? text : "rosbridge gave no reason");
}

/* Ends the open call, if the frame is about it. */
static void take_answer(lane *l, frame *f)
{
    char id[ID_SIZE];
    value_text(value_get(f->root, "id"), id, sizeof id);
    bool refused = frame_is_error(f);
    value values = value_get(f->root, refused ? "msg" : "values");
    bool good = !refused && value_bool(value_get(f->root, "result"));
    sample *answer = NULL;
    if (good && values.kind == VALUE_OBJECT)
        answer = frame_take(f, value_source(values), NULL);
    else if (good)
        answer = sample_copy((message){.format = FORMAT_JSON, .bytes = span_of("{}")});

    pthread_mutex_lock(&l->pool->lock);
    if (*id && strcmp(id, l->awaited) == 0) {
        if (refused)
            read_status(values, &l->failure);
        else if (!good)
            read_failure(values, l->service, &l->failure);
        else if (!answer)
            error_set(&l->failure, ERR_LIMIT,
                      "%s answered, but rosgate holds too many messages to keep the answer",
                      l->service);
        l->answer = answer;
        answer = NULL;
        l->awaited[0] = '\0';
        waitlist_wake(&l->changed);
        if (l->dropped)
            websocket_stop(l->socket);
    }
    pthread_mutex_unlock(&l->pool->lock);
    sample_free(answer);
}

static void note_warning(lane *l, const frame *f)
{
    char level[16];
    value_text(value_get(f->root, "level"), level, sizeof level);
    if (strcmp(level, "error") != 0 && strcmp(level, "warning") != 0)
        return;
    pthread_mutex_lock(&l->pool->lock);
    value_text(value_get(f->root, "msg"), l->warning, sizeof l->warning);
    pthread_mutex_unlock(&l->pool->lock);
}

static void dispatch(lane *l, frame *f)
{
    const lane_listener *listener = l->listener;
    if (strcmp(f->op, "status") == 0)
        note_warning(l, f);
    /* The listener comes first: it takes the bytes of no answer, but take_answer may. */
    bool answers = strcmp(f->op, "service_response") == 0 || frame_is_error(f);
    if (listener && listener->frame)
        listener->frame(l->pool->owner, l, f);
    if (answers)
        take_answer(l, f);
}

static status on_message(void *context, buf *bytes, bool binary, error *err)
{
    lane *l = context;
    frame f;
    if (!frame_open(bytes, binary, &f))
        return OK; /* it can belong to no call */
    if (strcmp(f.op, "fragment") != 0) {
        dispatch(l, &f);
        return OK;
    }
    bool whole = false;
    status rc = joiner_add(&l->fragments, &f, &whole, err);
    if (whole && frame_open(&l->fragments.text, false, &f))
        dispatch(l, &f);
    if (whole)
        joiner_reset(&l->fragments);
    return rc;
}

static void discard(lane *l);

static void on_arriving(void *context)
{
    lane *l = context;
    if (!l->recycled)
        return;
    pthread_mutex_lock(&l->pool->lock);
    if (l->recycled && l->state == LANE_OPEN)
        discard(l);
    pthread_mutex_unlock(&l->pool->lock);
}

static void on_opened(void *context)
{
    lane *l = context;
    pthread_mutex_lock(&l->pool->lock);
    if (l->state == LANE_OPENING)
        l->state = LANE_OPEN;
    if (l->state == LANE_OPEN && !l->pool->connected_since)
        l->pool->connected_since = clock_wall();
    waitlist_wake(&l->changed);
    pthread_mutex_unlock(&l->pool->lock);
}

static void on_pong(void *context, uint64_t number)
{
    lane *l = context;
    pthread_mutex_lock(&l->pool->lock);
    l->pongs = number;
    waitlist_wake(&l->changed);
    pthread_mutex_unlock(&l->pool->lock);
}

static void on_alarm(void *context)
{
    lane *l = context;
    const lane_listener *listener = l->listener;
    if (listener && listener->alarm)
        listener->alarm(l->pool->owner, l);
}

static void on_closed(void *context, const error *why)
{
    lane *l = context;
    lane_pool *pool = l->pool;
    joiner_reset(&l->fragments);

    pthread_mutex_lock(&pool->lock);
    l->state = LANE_CLOSING;
    if (!l->dropped)
        l->why_closed = *why;
    if (!l->dropped && (why->code == ERR_LINK_LOST || why->code == ERR_UNREACHABLE)) {
        pool->losses++;
        pool->connected_since = 0;
    }
    waitlist_wake(&l->changed);
    pthread_mutex_unlock(&pool->lock);

    const lane_listener *listener = l->listener;
    if (listener && listener->lost)
        listener->lost(pool->owner, l, &l->why_closed);

    pthread_mutex_lock(&pool->lock);
    l->state = LANE_CLOSED;
    pthread_mutex_unlock(&pool->lock);
}

static const websocket_events events = {.opened = on_opened,
                                        .arriving = on_arriving,
                                        .message = on_message,
                                        .pong = on_pong,
                                        .alarm = on_alarm,
                                        .closed = on_closed};

static void lane_free(lane *l)
{
    websocket_free(l->socket);
    sample_free(l->answer);
    free(l);
}

static bool is_idle(const lane *l)
{
    return l->users == 0 && l->state == LANE_OPEN && l->pongs >= l->quiet_pong;
}

/* Frees the lanes whose threads are done, and returns one to take or NULL. Under the lock. */
static lane *sweep(lane_pool *pool, const lane_listener *taker)
{
    lane *idle = NULL, *kept = NULL;
    for (lane **at = &pool->lanes, *l; (l = *at);) {
        if (l->users == 0 && l->state == LANE_CLOSED) {
            *at = l->next;
            lane_free(l);
            continue;
        }
        if (l->kept_for)
            kept = l->kept_for == taker && is_idle(l) ? l : kept;
        else if (is_idle(l) || (!idle && l->users == 0 && l->state == LANE_OPENING))
            idle = l;
        at = &l->next;
    }
    return kept ? kept : idle;
}

/* Under the lock. */
static status add_lane(lane_pool *pool, lane **out, error *err)
{
    lane *l = calloc(1, sizeof *l);
    if (!l)
        return error_memory(err);
    l->pool = pool;
    status rc = websocket_open(&pool->address, &events, l, &l->socket, err);
    if (rc != OK) {
        free(l);
        return rc;
    }
    l->next = pool->lanes;
    *out = pool->lanes = l;
    return OK;
}

/* Waits for a change of an open lane, or says why it is closed. Under the lock. */
static status await_change(lane *l, call *c, nanos deadline, error *err)
{
    if (l->state <= LANE_OPEN)
        return call_wait(c, &l->changed, &l->pool->lock, deadline, err);
    *err = l->why_closed;
    return err->code;
}

status lane_take(lane_pool *pool, call *c, const lane_listener *listener, nanos deadline,
                 lane **out, error *err)
{
    pthread_mutex_lock(&pool->lock);
    lane *l = sweep(pool, listener);
    status rc = l ? OK : add_lane(pool, &l, err);
    if (rc == OK) {
        l->users = 1;
        l->recycled = false;
    }
    while (rc == OK && l->state != LANE_OPEN)
        rc = await_change(l, c, deadline, err);
    if (rc == OK) {
        l->listener = listener;
        l->warning[0] = '\0';
    }
    pthread_mutex_unlock(&pool->lock);
    if (rc == ERR_TIMEOUT)
        rc = error_set(err, ERR_UNREACHABLE,
                       "cannot connect to rosbridge at %s: no answer in time. Check the address "
                       "and the network, and that the bridge is not frozen",
                       pool->address.shown);
    if (rc != OK)
        lane_release(l);
    *out = rc == OK ? l : NULL;
    return rc;
}

lane *lane_retain(lane *l)
{
    pthread_mutex_lock(&l->pool->lock);
    l->users++;
    pthread_mutex_unlock(&l->pool->lock);
    return l;
}

/* Closes a lane. The last open one is replaced, or the loss of the bridge would go unseen. */
static void discard(lane *l)
{
    lane_pool *pool = l->pool;
    bool last = l->state == LANE_OPEN && !pool->closing;
    l->state = LANE_CLOSING;
    websocket_stop(l->socket);
    for (const lane *other = pool->lanes; other; other = other->next)
        last &= other->state > LANE_OPEN;
    error ignored;
    if (last && add_lane(pool, &l, &ignored) != OK)
        pool->connected_since = 0;
}

void lane_release(lane *l)
{
    if (!l)
        return;
    lane_pool *pool = l->pool;
    pthread_mutex_lock(&pool->lock);
    size_t idle = 0;
    for (const lane *other = pool->lanes; other; other = other->next)
        idle += is_idle(other) && other->kept_for == l->kept_for;
    bool reusable = l->state == LANE_OPEN && !l->listener && !*l->awaited && idle < IDLE_LANES;
    if (--l->users == 0 && !reusable && l->state <= LANE_OPEN)
        discard(l);
    pthread_mutex_unlock(&pool->lock);
}

void lane_recycle(lane *l)
{
    uint64_t number = 0;
    error ignored; /* then it keeps its listener, and is closed on release */
    if (websocket_ping(l->socket, &number, &ignored) != OK)
        return;
    pthread_mutex_lock(&l->pool->lock);
    l->kept_for = l->listener;
    l->listener = NULL;
    l->recycled = true;
    l->quiet_pong = number;
    pthread_mutex_unlock(&l->pool->lock);
}

bool lane_is_open(lane *l)
{
    pthread_mutex_lock(&l->pool->lock);
    bool open = l->state == LANE_OPEN;
    pthread_mutex_unlock(&l->pool->lock);
    return open;
}

nanos pool_connected_since(lane_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    for (const lane *l = pool->lanes; l && !pool->connected_since; l = l->next)
        if (l->state == LANE_OPEN)
            pool->connected_since = clock_wall(); /* it outlived the loss of another */
    nanos since = pool->connected_since;
    pthread_mutex_unlock(&pool->lock);
    return since;
}

void pool_close(lane_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    for (lane *l = pool->lanes; l; l = l->next)
        websocket_stop(l->socket);
    pthread_mutex_unlock(&pool->lock);
    /* Only lane_take and a discard before `closing` change the list. */
    for (lane *l = pool->lanes; l; l = l->next)
        websocket_join(l->socket);
}

void pool_give_up(lane_pool *pool, lane *lingering, request last)
{
    error ignored;
    if (lingering && lane_ask(lingering, last, clock_now() + SECOND, &ignored) != OK)
        lingering = NULL;
    pthread_mutex_lock(&pool->lock);
    pool->losses++;
    pool->connected_since = 0;
    for (lane *l = pool->lanes; l; l = l->next) {
        if (l->state > LANE_OPEN)
            continue;
        l->state = LANE_CLOSING;
        l->dropped = true;
        error_set(&l->why_closed, ERR_LINK_LOST,
                  "the connection to rosbridge at %s was lost (it stopped answering); the next "
                  "call reconnects",
                  pool->address.shown);
        waitlist_wake(&l->changed);
        if (l != lingering || !*l->awaited)
            websocket_stop(l->socket);
    }
    pthread_mutex_unlock(&pool->lock);
}

void pool_free(lane_pool *pool)
{
    for (lane *l; (l = pool->lanes); lane_free(l))
        pool->lanes = l->next;
    websocket_address_free(&pool->address);
}

void operation_begin(buf *out, const char *op, const char *id)
{
    jw_object(out, NULL);
    jw_string(out, "op", op);
    jw_string(out, "id", id);
}

static status check_not_dropped(lane *l, error *err)
{
    pthread_mutex_lock(&l->pool->lock);
    bool dropped = l->dropped;
    if (dropped)
        *err = l->why_closed;
    pthread_mutex_unlock(&l->pool->lock);
    return dropped ? err->code : OK;
}

status lane_send(lane *l, buf *operation, error *err)
{
    jw_end_object(operation);
    status rc = operation->failed ? error_memory(err) : check_not_dropped(l, err);
    if (rc == OK)
        rc = websocket_send(l->socket, buf_span(operation), err);
    buf_free(operation);
    return rc;
}

status lane_send_topic(lane *l, const char *op, const char *topic, const char *type, error *err)
{
    buf out = {0};
    operation_begin(&out, op, TOPIC_ID);
    jw_string(&out, "topic", topic);
    if (type && *type)
        jw_string(&out, "type", type);
    return lane_send(l, &out, err);
}

status lane_ask(lane *l, request what, nanos deadline, error *err)
{
    char id[ID_SIZE];
    snprintf(id, sizeof id, "%s%llu", what.probe ? PROBE_ID : "rosgate-", ++l->pool->ids);
    pthread_mutex_lock(&l->pool->lock);
    memcpy(l->awaited, id, sizeof id);
    text_copy(l->service, sizeof l->service, span_of(what.service));
    sample_free(l->answer);
    l->answer = NULL;
    pthread_mutex_unlock(&l->pool->lock);

    buf out = {0};
    operation_begin(&out, "call_service", id);
    jw_string(&out, "service", what.service);
    jw_raw(&out, "args", what.args.size ? what.args : span_of("{}"));
    /* Without this the bridge gives up after 5 s. To it, zero means never. */
    jw_double(&out, "timeout", fmax(ceil(clock_seconds(deadline - clock_now()) * 10) / 10, 0.1));
    return lane_send(l, &out, err);
}

status lane_await(lane *l, call *c, nanos deadline, sample **out, error *err)
{
    status rc = OK;
    pthread_mutex_lock(&l->pool->lock);
    while (rc == OK && *l->awaited)
        rc = await_change(l, c, deadline, err);
    *out = l->answer;
    l->answer = NULL;
    if (*out) {
        rc = OK;
    } else if (!*l->awaited) {
        *err = l->failure;
        rc = err->code;
    } else if (rc == ERR_TIMEOUT) {
        error_format(err, "%s did not answer in time%s%s", l->service,
                     *l->warning ? "; rosbridge said: " : "", l->warning);
    }
    pthread_mutex_unlock(&l->pool->lock);
    return rc;
}

status lane_call(lane *l, call *c, request what, nanos deadline, sample **out, error *err)
{
    *out = NULL;
    if (call_cancelled(c))
        return error_set(err, ERR_CANCELLED, "the call was cancelled");
    status rc = presend_ask(what.clear, err);
    if (rc == OK)
        rc = lane_ask(l, what, deadline, err);
    return rc == OK ? lane_await(l, c, deadline, out, err) : rc;
}

status pool_call(lane_pool *pool, call *c, request what, nanos deadline, sample **out, error *err)
{
    lane *l = NULL;
    *out = NULL;
    status rc = lane_take(pool, c, NULL, deadline, &l, err);
    if (rc == OK)
        rc = lane_call(l, c, what, deadline, out, err);
    lane_release(l);
    return rc;
}

bool lane_answered(lane *l)
{
    pthread_mutex_lock(&l->pool->lock);
    bool answered = !*l->awaited;
    pthread_mutex_unlock(&l->pool->lock);
    return answered;
}

status lane_ping(lane *l, call *c, nanos deadline, error *err)
{
    uint64_t number = 0;
    status rc = websocket_ping(l->socket, &number, err);
    pthread_mutex_lock(&l->pool->lock);
    while (rc == OK && l->pongs < number)
        rc = await_change(l, c, deadline, err);
    pthread_mutex_unlock(&l->pool->lock);
    if (rc == ERR_TIMEOUT)
        error_format(err, "rosbridge at %s does not answer; it is frozen, or the network is down",
                     l->pool->address.shown);
    return rc;
}

void lane_set_alarm(lane *l, nanos time)
{
    websocket_set_alarm(l->socket, time);
}

void lane_take_warning(lane *l, char *text, size_t size)
{
    pthread_mutex_lock(&l->pool->lock);
    text_copy(text, size, span_of(l->warning));
    l->warning[0] = '\0';
    pthread_mutex_unlock(&l->pool->lock);
}
