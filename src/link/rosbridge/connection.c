#include "link/rosbridge/connection.h"

#include "base/json_writer.h"
#include "base/log.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Where connecting takes longer than this, a few connections are kept ready. */
#define SLOW_OPENING (200 * MILLISECOND)

enum { IDLE_MAX = 8, SPARE_COUNT = 4, ID_SIZE = 48 };

typedef enum ws_state { WS_OPENING, WS_OPEN, WS_CLOSING, WS_CLOSED } ws_state;

struct ws_connection {
    ws_pool *pool;
    websocket *socket;
    _Atomic(const ws_listener *) listener;
    atomic_bool recycled; /* and not taken since; changes under the pool's lock */

    ws_connection *next; /* these are under the pool's lock */
    ws_state state;
    int users;
    const ws_listener *kept_for; /* once recycled, the only listener that may take it */
    waitlist changed;
    error why_closed;
    bool dropped; /* why_closed is final, and the pool has counted the loss */
    nanos began;
    nanos answered, quiet_ping; /* the latest ping that was answered; the one that shows it quiet */
    nanos round_trip;           /* the shortest; 0 before the first */
    char awaited[ID_SIZE];      /* the id of the unanswered call, or "" */
    char service[ROS_NAME_MAX + 32];
    sample *answer;
    error failure; /* when there is no answer */
    char warning[512];

    joiner fragments; /* belongs to the connection's thread */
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
static void take_answer(ws_connection *cn, frame *f)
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

    pthread_mutex_lock(&cn->pool->lock);
    if (*id && strcmp(id, cn->awaited) == 0) {
        if (refused)
            read_status(values, &cn->failure);
        else if (!good)
            read_failure(values, cn->service, &cn->failure);
        else if (!answer)
            error_set(&cn->failure, ERR_LIMIT,
                      "%s answered, but rosgate holds too many messages to keep the answer",
                      cn->service);
        cn->answer = answer;
        answer = NULL;
        cn->awaited[0] = '\0';
        waitlist_wake(&cn->changed);
        if (cn->dropped)
            websocket_stop(cn->socket);
    }
    pthread_mutex_unlock(&cn->pool->lock);
    sample_free(answer);
}

static void note_warning(ws_connection *cn, const frame *f)
{
    char level[16];
    value_text(value_get(f->root, "level"), level, sizeof level);
    if (strcmp(level, "error") != 0 && strcmp(level, "warning") != 0)
        return;
    pthread_mutex_lock(&cn->pool->lock);
    value_text(value_get(f->root, "msg"), cn->warning, sizeof cn->warning);
    pthread_mutex_unlock(&cn->pool->lock);
}

static void dispatch(ws_connection *cn, frame *f)
{
    const ws_listener *listener = cn->listener;
    if (strcmp(f->op, "status") == 0)
        note_warning(cn, f);
    /* Taking a large answer empties the frame, so only the listener of a small one sees it. */
    if (strcmp(f->op, "service_response") == 0 || frame_is_error(f))
        take_answer(cn, f);
    if (listener && listener->frame && f->bytes->size)
        listener->frame(cn->pool->owner, cn, f);
}

static status on_message(void *context, buf *bytes, bool binary, nanos transfer, error *err)
{
    ws_connection *cn = context;
    frame f;
    if (!frame_open(bytes, binary, &f))
        return OK; /* it can belong to no call */
    if (strcmp(f.op, "fragment") != 0) {
        f.transfer = transfer;
        dispatch(cn, &f);
        return OK;
    }
    bool whole = false;
    status rc = joiner_add(&cn->fragments, &f, &whole, err);
    if (whole && frame_open(&cn->fragments.text, false, &f))
        dispatch(cn, &f);
    if (whole)
        joiner_reset(&cn->fragments);
    return rc;
}

static void discard(ws_connection *cn);

static void on_arriving(void *context)
{
    ws_connection *cn = context;
    if (!cn->recycled)
        return;
    pthread_mutex_lock(&cn->pool->lock);
    if (cn->recycled && cn->state == WS_OPEN)
        discard(cn);
    pthread_mutex_unlock(&cn->pool->lock);
}

static void on_opened(void *context)
{
    ws_connection *cn = context;
    log_debug("opened a connection to rosbridge at %s", cn->pool->address.shown);
    pthread_mutex_lock(&cn->pool->lock);
    if (cn->state == WS_OPENING)
        cn->state = WS_OPEN;
    cn->pool->slow = clock_now() - cn->began > SLOW_OPENING;
    if (cn->state == WS_OPEN && !cn->pool->connected_since)
        cn->pool->connected_since = clock_wall();
    waitlist_wake(&cn->changed);
    pthread_mutex_unlock(&cn->pool->lock);
}

static void on_pong(void *context, nanos sent)
{
    ws_connection *cn = context;
    nanos now = clock_now();
    if (sent < cn->began || sent > now)
        return; /* it answers no ping of ours */
    pthread_mutex_lock(&cn->pool->lock);
    cn->answered = sent;
    if (!cn->round_trip || now - sent < cn->round_trip)
        cn->round_trip = now - sent;
    waitlist_wake(&cn->changed);
    pthread_mutex_unlock(&cn->pool->lock);
    const ws_listener *listener = cn->listener;
    if (listener && listener->pong)
        listener->pong(cn->pool->owner, cn, sent);
}

static void on_alarm(void *context)
{
    ws_connection *cn = context;
    const ws_listener *listener = cn->listener;
    if (listener && listener->alarm)
        listener->alarm(cn->pool->owner, cn);
}

static void on_closed(void *context, const error *why)
{
    ws_connection *cn = context;
    ws_pool *pool = cn->pool;
    joiner_reset(&cn->fragments);

    pthread_mutex_lock(&pool->lock);
    cn->state = WS_CLOSING;
    if (!cn->dropped)
        cn->why_closed = *why;
    if (!cn->dropped && (why->code == ERR_LINK_LOST || why->code == ERR_UNREACHABLE)) {
        pool->losses++;
        pool->connected_since = 0;
    }
    waitlist_wake(&cn->changed);
    pthread_mutex_unlock(&pool->lock);

    if (cn->why_closed.code != ERR_CANCELLED)
        log_debug("%s", cn->why_closed.text);
    const ws_listener *listener = cn->listener;
    if (listener && listener->lost)
        listener->lost(pool->owner, cn, &cn->why_closed);

    pthread_mutex_lock(&pool->lock);
    cn->state = WS_CLOSED;
    pthread_mutex_unlock(&pool->lock);
}

static const websocket_events events = {.opened = on_opened,
                                        .arriving = on_arriving,
                                        .message = on_message,
                                        .pong = on_pong,
                                        .alarm = on_alarm,
                                        .closed = on_closed};

static void ws_free(ws_connection *cn)
{
    websocket_free(cn->socket);
    sample_free(cn->answer);
    free(cn);
}

static bool is_idle(const ws_connection *cn)
{
    return cn->users == 0 && cn->state == WS_OPEN && cn->answered >= cn->quiet_ping;
}

/* Frees the connections whose threads are done, and returns one to take or NULL. Under the lock. */
static ws_connection *sweep(ws_pool *pool, const ws_listener *taker)
{
    ws_connection *idle = NULL, *kept = NULL;
    for (ws_connection **at = &pool->connections, *cn; (cn = *at);) {
        if (cn->users == 0 && cn->state == WS_CLOSED) {
            *at = cn->next;
            ws_free(cn);
            continue;
        }
        if (cn->kept_for)
            kept = cn->kept_for == taker && is_idle(cn) ? cn : kept;
        else if (is_idle(cn) || (!idle && cn->users == 0 && cn->state == WS_OPENING))
            idle = cn;
        at = &cn->next;
    }
    return kept ? kept : idle;
}

/* Under the lock. */
static status add_connection(ws_pool *pool, ws_connection **out, error *err)
{
    ws_connection *cn = calloc(1, sizeof *cn);
    if (!cn)
        return error_memory(err);
    cn->pool = pool;
    cn->began = clock_now();
    status rc = websocket_open(&pool->address, &events, cn, &cn->socket, err);
    if (rc != OK) {
        free(cn);
        return rc;
    }
    cn->next = pool->connections;
    *out = pool->connections = cn;
    return OK;
}

/* Under the lock. */
static void open_spares(ws_pool *pool)
{
    size_t spare = 0;
    for (const ws_connection *cn = pool->connections; cn; cn = cn->next)
        spare += cn->users == 0 && cn->state <= WS_OPEN && !cn->kept_for;
    ws_connection *added = NULL;
    error ignored;
    while (spare++ < SPARE_COUNT && add_connection(pool, &added, &ignored) == OK)
        continue;
}

/* Waits for a change of an open connection, or says why it is closed. Under the lock. */
static status await_change(ws_connection *cn, call *c, nanos deadline, error *err)
{
    if (cn->state <= WS_OPEN)
        return call_wait(c, &cn->changed, &cn->pool->lock, deadline, err);
    *err = cn->why_closed;
    return err->code;
}

status ws_take(ws_pool *pool, call *c, const ws_listener *listener, nanos deadline,
               ws_connection **out, error *err)
{
    pthread_mutex_lock(&pool->lock);
    ws_connection *cn = sweep(pool, listener);
    status rc = cn ? OK : add_connection(pool, &cn, err);
    if (rc == OK) {
        cn->users = 1;
        cn->recycled = false;
    }
    while (rc == OK && cn->state != WS_OPEN)
        rc = await_change(cn, c, deadline, err);
    if (rc == OK) {
        cn->listener = listener;
        cn->warning[0] = '\0';
    }
    if (rc == OK && pool->slow && !pool->closing)
        open_spares(pool);
    pthread_mutex_unlock(&pool->lock);
    if (rc == ERR_TIMEOUT)
        rc = error_set(err, ERR_UNREACHABLE,
                       "cannot connect to rosbridge at %s: no answer in time. Check the address "
                       "and the network, and that the bridge is not frozen",
                       pool->address.shown);
    if (rc != OK)
        ws_release(cn);
    *out = rc == OK ? cn : NULL;
    return rc;
}

ws_connection *ws_retain(ws_connection *cn)
{
    pthread_mutex_lock(&cn->pool->lock);
    cn->users++;
    pthread_mutex_unlock(&cn->pool->lock);
    return cn;
}

/* Closes a connection. The last open one is replaced, or the loss of the bridge would go unseen. */
static void discard(ws_connection *cn)
{
    ws_pool *pool = cn->pool;
    bool last = cn->state == WS_OPEN && !pool->closing;
    cn->state = WS_CLOSING;
    websocket_stop(cn->socket);
    for (const ws_connection *other = pool->connections; other; other = other->next)
        last &= other->state > WS_OPEN;
    error ignored;
    if (last && add_connection(pool, &cn, &ignored) != OK)
        pool->connected_since = 0;
}

void ws_release(ws_connection *cn)
{
    if (!cn)
        return;
    ws_pool *pool = cn->pool;
    pthread_mutex_lock(&pool->lock);
    size_t idle = 0;
    for (const ws_connection *other = pool->connections; other; other = other->next)
        idle += is_idle(other) && other->kept_for == cn->kept_for;
    bool reusable = cn->state == WS_OPEN && !cn->listener && !*cn->awaited && idle < IDLE_MAX;
    if (--cn->users == 0 && !reusable && cn->state <= WS_OPEN)
        discard(cn);
    pthread_mutex_unlock(&pool->lock);
}

void ws_recycle(ws_connection *cn)
{
    nanos sent = 0;
    error ignored; /* then it keeps its listener, and is closed on release */
    if (websocket_ping(cn->socket, &sent, &ignored) != OK)
        return;
    pthread_mutex_lock(&cn->pool->lock);
    cn->kept_for = cn->listener;
    cn->listener = NULL;
    cn->recycled = true;
    cn->quiet_ping = sent;
    pthread_mutex_unlock(&cn->pool->lock);
}

bool ws_is_open(ws_connection *cn)
{
    pthread_mutex_lock(&cn->pool->lock);
    bool open = cn->state == WS_OPEN;
    pthread_mutex_unlock(&cn->pool->lock);
    return open;
}

nanos ws_pool_connected_since(ws_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    for (const ws_connection *cn = pool->connections; cn && !pool->connected_since; cn = cn->next)
        if (cn->state == WS_OPEN)
            pool->connected_since = clock_wall(); /* it outlived the loss of another */
    nanos since = pool->connected_since;
    pthread_mutex_unlock(&pool->lock);
    return since;
}

void ws_pool_close(ws_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    for (ws_connection *cn = pool->connections; cn; cn = cn->next)
        websocket_stop(cn->socket);
    pthread_mutex_unlock(&pool->lock);
    /* Only ws_take and a discard before `closing` change the list. */
    for (ws_connection *cn = pool->connections; cn; cn = cn->next)
        websocket_join(cn->socket);
}

void ws_pool_drop(ws_pool *pool, ws_connection *lingering, request last)
{
    error ignored;
    if (lingering && ws_ask(lingering, last, clock_now() + SECOND, &ignored) != OK)
        lingering = NULL;
    pthread_mutex_lock(&pool->lock);
    pool->losses++;
    pool->connected_since = 0;
    for (ws_connection *cn = pool->connections; cn; cn = cn->next) {
        if (cn->state > WS_OPEN)
            continue;
        cn->state = WS_CLOSING;
        cn->dropped = true;
        error_set(&cn->why_closed, ERR_LINK_LOST,
                  "the connection to rosbridge at %s was lost (it stopped answering); the next "
                  "call reconnects",
                  pool->address.shown);
        waitlist_wake(&cn->changed);
        if (cn != lingering || !*cn->awaited)
            websocket_stop(cn->socket);
    }
    pthread_mutex_unlock(&pool->lock);
}

void ws_pool_free(ws_pool *pool)
{
    for (ws_connection *cn; (cn = pool->connections); ws_free(cn))
        pool->connections = cn->next;
    websocket_address_free(&pool->address);
}

void operation_begin(buf *out, const char *op, const char *id)
{
    jw_object(out, NULL);
    jw_string(out, "op", op);
    jw_string(out, "id", id);
}

static status check_not_dropped(ws_connection *cn, error *err)
{
    pthread_mutex_lock(&cn->pool->lock);
    bool dropped = cn->dropped;
    if (dropped)
        *err = cn->why_closed;
    pthread_mutex_unlock(&cn->pool->lock);
    return dropped ? err->code : OK;
}

status ws_send(ws_connection *cn, buf *operation, error *err)
{
    jw_end_object(operation);
    status rc = operation->failed ? error_memory(err) : check_not_dropped(cn, err);
    if (rc == OK)
        rc = websocket_send(cn->socket, buf_span(operation), err);
    buf_free(operation);
    return rc;
}

status ws_send_topic(ws_connection *cn, const char *op, const char *topic, const char *type,
                     error *err)
{
    buf out = {0};
    operation_begin(&out, op, TOPIC_ID);
    jw_string(&out, "topic", topic);
    if (type && *type)
        jw_string(&out, "type", type);
    return ws_send(cn, &out, err);
}

status ws_ask(ws_connection *cn, request what, nanos deadline, error *err)
{
    char id[ID_SIZE];
    snprintf(id, sizeof id, "%s%llu", what.probe ? PROBE_ID : "rosgate-", ++cn->pool->ids);
    pthread_mutex_lock(&cn->pool->lock);
    memcpy(cn->awaited, id, sizeof id);
    text_copy(cn->service, sizeof cn->service, span_of(what.service));
    sample_free(cn->answer);
    cn->answer = NULL;
    pthread_mutex_unlock(&cn->pool->lock);

    buf out = {0};
    operation_begin(&out, "call_service", id);
    jw_string(&out, "service", what.service);
    jw_raw(&out, "args", what.args.size ? what.args : span_of("{}"));
    /* Without this the bridge gives up after 5 s. To it, zero means never. */
    jw_double(&out, "timeout", fmax(ceil(clock_seconds(deadline - clock_now()) * 10) / 10, 0.1));
    return ws_send(cn, &out, err);
}

status ws_await(ws_connection *cn, call *c, nanos deadline, sample **out, error *err)
{
    status rc = OK;
    pthread_mutex_lock(&cn->pool->lock);
    while (rc == OK && *cn->awaited)
        rc = await_change(cn, c, deadline, err);
    *out = cn->answer;
    cn->answer = NULL;
    if (*out) {
        rc = OK;
    } else if (!*cn->awaited) {
        *err = cn->failure;
        rc = err->code;
    } else if (rc == ERR_TIMEOUT) {
        error_format(err, "%s did not answer in time%s%s", cn->service,
                     *cn->warning ? "; rosbridge said: " : "", cn->warning);
    }
    pthread_mutex_unlock(&cn->pool->lock);
    return rc;
}

status ws_call(ws_connection *cn, call *c, request what, nanos deadline, sample **out, error *err)
{
    *out = NULL;
    if (call_cancelled(c))
        return error_set(err, ERR_CANCELLED, "the call was cancelled");
    status rc = presend_ask(what.clear, err);
    if (rc == OK)
        rc = ws_ask(cn, what, deadline, err);
    return rc == OK ? ws_await(cn, c, deadline, out, err) : rc;
}

status ws_pool_call(ws_pool *pool, call *c, request what, nanos deadline, sample **out, error *err)
{
    ws_connection *cn = NULL;
    *out = NULL;
    status rc = ws_take(pool, c, NULL, deadline, &cn, err);
    if (rc == OK)
        rc = ws_call(cn, c, what, deadline, out, err);
    ws_release(cn);
    return rc;
}

bool ws_answered(ws_connection *cn)
{
    pthread_mutex_lock(&cn->pool->lock);
    bool answered = !*cn->awaited;
    pthread_mutex_unlock(&cn->pool->lock);
    return answered;
}

status ws_send_ping(ws_connection *cn, nanos *sent, error *err)
{
    return websocket_ping(cn->socket, sent, err);
}

nanos ws_round_trip(ws_connection *cn)
{
    pthread_mutex_lock(&cn->pool->lock);
    nanos shortest = cn->round_trip;
    pthread_mutex_unlock(&cn->pool->lock);
    return shortest;
}

status ws_ping(ws_connection *cn, call *c, nanos deadline, error *err)
{
    nanos sent = 0;
    status rc = ws_send_ping(cn, &sent, err);
    pthread_mutex_lock(&cn->pool->lock);
    while (rc == OK && cn->answered < sent)
        rc = await_change(cn, c, deadline, err);
    pthread_mutex_unlock(&cn->pool->lock);
    if (rc == ERR_TIMEOUT)
        error_format(err, "rosbridge at %s does not answer; it is frozen, or the network is down",
                     cn->pool->address.shown);
    return rc;
}

void ws_set_alarm(ws_connection *cn, nanos time)
{
    websocket_set_alarm(cn->socket, time);
}

void ws_take_warning(ws_connection *cn, char *text, size_t size)
{
    pthread_mutex_lock(&cn->pool->lock);
    text_copy(text, size, span_of(cn->warning));
    cn->warning[0] = '\0';
    pthread_mutex_unlock(&cn->pool->lock);
}
