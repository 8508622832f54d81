#include "link/zenoh/channel.h"

#include "link/zenoh/listening.h"

#include <stdio.h>
#include <stdlib.h>

/* Live messages wait this long for the history, which can still come later, as a large map does. */
#define HISTORY_PATIENCE SECOND
#define HISTORY_LEAST_LIFE (10 * SECOND)
/*
 * A bridge that starts to read a latched topic passes its history on as live messages. Those that
 * come this soon count as history, with more time for large ones, as at 1 MB/s.
 */
#define REPLAY_TIME (250 * MILLISECOND)
#define REPLAY_TIME_PER_BYTE ((nanos)1000)

enum { OBSERVED_SAMPLES = 8, SENDERS_MAX = 4096 };

/* The channels on one latched key of a bridge: those open now, and all since none was. */
typedef struct readers {
    size_t open, joined;
} readers;

/* The sequence numbers that were passed on from one sender. */
typedef struct numbers {
    int64_t first, last, last_overtaken;
} numbers;

struct channel {
    connection *connection;
    outlet *outlet;
    const ros_type *type;
    zenoh_flavour flavour;
    listener *live, *buffers;
    map_entry *readers; /* in the connection's latched_readers, or NULL */
    buf queries;
    atomic_int observed;
    /* The outlet's lock guards the rest. */
    bool may_repeat; /* a message can come twice, by two ways */
    bool holding;
    sample *held, **held_end;
    nanos replay_ends;
    map seen; /* on rmw_zenoh each sender's numbers, and on a bridge the history's digests */
};

/* On a bridge, the history is repeated with new stamps each time that it starts to read. */
static bool is_repeated_content(channel *ch, const sample *s)
{
    uint64_t digest[] = {s->message.bytes.size, map_digest(s->message.bytes)};
    size_t before = ch->seen.count;
    return before < SENDERS_MAX && map_put(&ch->seen, (span){(char *)digest, sizeof digest}) &&
           ch->seen.count == before;
}

/* Also marks history that a live message has overtaken. */
static bool is_repeated(channel *ch, sample *s)
{
    if (ch->flavour == FLAVOUR_BRIDGE)
        return s->latched && is_repeated_content(ch, s);
    if (!ch->may_repeat || s->sequence <= 0 || ch->seen.count == SENDERS_MAX)
        return false;
    map_entry *entry = map_put(&ch->seen, (span){(const char *)s->publisher, GID_SIZE});
    if (!entry || (!entry->value && !(entry->value = calloc(1, sizeof(numbers)))))
        return false;
    numbers *seen = entry->value;
    if (!seen->first)
        seen->first = s->sequence;
    s->overtaken = s->latched && s->sequence < seen->first;
    int64_t *last = s->overtaken ? &seen->last_overtaken : &seen->last;
    if (s->sequence <= *last)
        return true;
    *last = s->sequence;
    return false;
}

/* The caller holds the outlet's lock. */
static void pass_on(channel *ch, sample *s)
{
    if (ch->outlet->closed || (s && is_repeated(ch, s)))
        sample_free(s);
    else
        ch->outlet->sink.sample(ch->outlet->sink.context, s);
}

static bool is_replayed(const channel *ch, const sample *s)
{
    return ch->replay_ends &&
           s->received < ch->replay_ends + (nanos)s->message.bytes.size * REPLAY_TIME_PER_BYTE;
}

static void read_attachment(channel *ch, const z_loaned_sample_t *from, sample *s)
{
    attachment a;
    if (ch->flavour != FLAVOUR_RMW || !sample_attachment(from, &a))
        return;
    s->sent = a.time;
    s->sequence = a.sequence;
    memcpy(s->publisher, a.gid, GID_SIZE);
    if (ch->observed < OBSERVED_SAMPLES) {
        ch->observed++;
        layout_observe(ch->connection, from);
    }
}

/* Spares the copy of a live message that the sink only counts. */
static bool is_tallied(channel *ch, const z_loaned_sample_t *from)
{
    const sample_sink *sink = &ch->outlet->sink;
    if (!sink->tally)
        return false;
    sample s = {.message.bytes.size = z_bytes_len(z_sample_payload(from)), .received = clock_now()};
    read_attachment(ch, from, &s);
    pthread_mutex_lock(&ch->outlet->lock);
    bool tallied = !ch->may_repeat && !ch->outlet->closed && sink->tally(sink->context, &s);
    pthread_mutex_unlock(&ch->outlet->lock);
    return tallied;
}

static void receive(channel *ch, const z_loaned_sample_t *from, bool history, bool buffer)
{
    if (z_sample_kind(from) != Z_SAMPLE_KIND_PUT || (!history && !buffer && is_tallied(ch, from)))
        return;
    sample *s = payload_sample(z_sample_payload(from), ch->type);
    if (s)
        read_attachment(ch, from, s);
    pthread_mutex_lock(&ch->outlet->lock);
    ch->may_repeat |= history || buffer;
    if (s)
        s->latched = history || is_replayed(ch, s);
    if (s && ch->holding && !history) {
        *ch->held_end = s;
        ch->held_end = &s->next;
    } else {
        pass_on(ch, s);
    }
    pthread_mutex_unlock(&ch->outlet->lock);
}

static void on_live(void *ch, const z_loaned_sample_t *s)
{
    receive(ch, s, false, false);
}

static void on_buffer(void *ch, const z_loaned_sample_t *s)
{
    receive(ch, s, false, true);
}

static bool on_history(void *ch, const z_loaned_reply_t *reply)
{
    if (z_reply_is_ok(reply))
        receive(ch, z_reply_ok(reply), true, false);
    return false;
}

static void hold_live(channel *ch, bool holding)
{
    pthread_mutex_lock(&ch->outlet->lock);
    ch->holding = holding;
    ch->may_repeat |= holding;
    while (!holding && ch->held) {
        sample *s = ch->held;
        ch->held = s->next;
        s->next = NULL;
        pass_on(ch, s);
    }
    if (!ch->held)
        ch->held_end = &ch->held;
    pthread_mutex_unlock(&ch->outlet->lock);
}

/* Asks at each of keys, which ends with NULL, and waits a while for the answers. */
static status fetch_history(visit *v, channel *ch, const char *const *keys, const char *parameters,
                            error *err)
{
    size_t first = ch->queries.size / sizeof(query *), count = 0;
    nanos least = clock_now() + HISTORY_LEAST_LIFE;
    status rc = v->memory.failed ? error_memory(err) : OK;
    for (; rc == OK && keys[count]; count++) {
        question q = {.what = {.key = keys[count], .lane = LANE_QUERIES},
                      .parameters = parameters,
                      .expires = v->deadline > least ? v->deadline : least,
                      .reply = on_history,
                      .context = ch};
        query **slot = buf_push(&ch->queries, sizeof(query *));
        rc = slot ? query_start(v->connection, q, slot, err) : error_memory(err);
    }
    nanos deadline = visit_step(v, HISTORY_PATIENCE);
    for (size_t i = 0; rc == OK && i < count; i++)
        rc = query_wait(((query **)ch->queries.data)[first + i], v->call, deadline, err);
    return unless_timeout(rc);
}

/* The first key is today's; the others are where older releases keep the history. */
static status fetch_rmw_history(visit *v, channel *ch, const char *key, const char *zid, error *err)
{
    const char *const keys[] = {arena_printf(&v->memory, "%s/@adv/pub/%s/**", key, zid),
                                arena_printf(&v->memory, "%s/%s", zid, key), NULL};
    return fetch_history(v, ch, keys, "_anyke", err);
}

static status fetch_bridge_history(visit *v, channel *ch, const char *key, uint32_t most,
                                   error *err)
{
    const char *const keys[] = {arena_printf(&v->memory, "%s" KEY_HISTORY, key),
                                arena_printf(&v->memory, "%s/@ros2_pub_cache/*", key),
                                arena_printf(&v->memory, "@/*/@ros2_pub_cache/%s", key), NULL};
    const char *parameters = most ? arena_printf(&v->memory, "_max=%u;_anyke", most) : "_anyke";
    return fetch_history(v, ch, keys, parameters, err);
}

static bool has_byte_sequence(const ros_type *type)
{
    for (const ros_field *f = type->fields; f < type->fields + type->field_count; f++)
        if (f->nested ? has_byte_sequence(f->nested) : field_is_base64(f) && f->shape != ROS_ARRAY)
            return true;
    return false;
}

static status listen_on_rmw(visit *v, channel *ch, const token *model, const char *key,
                            bool latched, error *err)
{
    /* Many publishers stay silent until they see our token, so it comes last. */
    const char *buffers = arena_printf(&v->memory, "%s" KEY_CPU_BUFFERS, key);
    const char *text = visit_token_text(
        v, visit_own_token(v, TOKEN_SUBSCRIBER, model->name, model->type, model->hash));
    if (!buffers || !text)
        return error_memory(err);
    /* Only a type with a uint8[] travels there, and each declaration is work for every router. */
    status rc = OK;
    if (model->cpu_buffers || !ch->type || has_byte_sequence(ch->type))
        rc = listener_start(v->connection, v->call, buffers, NULL, on_buffer, ch, v->deadline,
                            &ch->buffers, err);
    if (rc == OK)
        rc = listener_start(v->connection, v->call, key, text, on_live, ch, v->deadline, &ch->live,
                            err);
    return rc || !latched ? rc : fetch_rmw_history(v, ch, key, "*", err);
}

static status join_readers(channel *ch, const char *key, error *err)
{
    connection *cn = ch->connection;
    pthread_mutex_lock(&cn->lock);
    map_entry *entry = map_put(&cn->latched_readers, span_of(key));
    if (entry && (entry->value || (entry->value = calloc(1, sizeof(readers))))) {
        readers *all = entry->value;
        all->open++;
        all->joined++;
        ch->readers = entry;
    }
    pthread_mutex_unlock(&cn->lock);
    return ch->readers ? OK : error_memory(err);
}

static bool is_only_reader(const channel *ch)
{
    pthread_mutex_lock(&ch->connection->lock);
    bool only = ((const readers *)ch->readers->value)->joined == 1;
    pthread_mutex_unlock(&ch->connection->lock);
    return only;
}

static void leave_readers(channel *ch)
{
    connection *cn = ch->connection;
    pthread_mutex_lock(&cn->lock);
    if (--((readers *)ch->readers->value)->open == 0)
        free(map_remove(&cn->latched_readers, span_of(ch->readers->key)));
    pthread_mutex_unlock(&cn->lock);
}

/* A token of ours would make the bridge build a route, and its end would stop others' data. */
static status listen_on_bridge(visit *v, channel *ch, const token *model, const char *key,
                               bool latched, error *err)
{
    bridge_route route = {0};
    status rc = latched ? join_readers(ch, key, err) : OK;
    if (rc == OK && latched)
        rc = bridge_ask_route(v, model, &route, err);
    ch->replay_ends = latched ? clock_now() + REPLAY_TIME : 0;
    if (rc == OK)
        rc = listener_start(v->connection, v->call, key, NULL, on_live, ch, v->deadline, &ch->live,
                            err);
    /* An idle route replays the history to its first reader, and until then its cache is stale. */
    if (rc || !latched || (route.idle && is_only_reader(ch)))
        return rc;
    if (route.idle && (rc = call_wait_until(v->call, visit_step(v, REPLAY_TIME), err)))
        return rc;
    /* The cache is ten times deeper than the topic, to have room for several publishers. */
    return fetch_bridge_history(v, ch, key, route.publishers == 1 ? model->qos.depth : 0, err);
}

status channel_open(visit *v, outlet *to, const token *model, const ros_type *type, bool latched,
                    channel **out, error *err)
{
    const char *key = visit_key(v, model);
    channel *ch = key ? calloc(1, sizeof *ch) : NULL;
    *out = NULL;
    if (!ch)
        return error_memory(err);
    ch->connection = v->connection;
    ch->outlet = to;
    ch->type = type;
    ch->flavour = model->flavour;
    hold_live(ch, latched);
    status rc = model->flavour == FLAVOUR_RMW ? listen_on_rmw(v, ch, model, key, latched, err)
                                              : listen_on_bridge(v, ch, model, key, latched, err);
    hold_live(ch, false);
    if (rc)
        channel_close(ch);
    else
        *out = ch;
    return rc;
}

status channel_catch_up(visit *v, channel *ch, const token *publisher, error *err)
{
    /* A bridge starts to read as soon as it has a route, and so passes the history on by itself. */
    if (publisher->flavour == FLAVOUR_BRIDGE)
        return OK;
    const char *key = visit_key(v, publisher);
    hold_live(ch, true);
    status rc = key ? fetch_rmw_history(v, ch, key, publisher->zid, err) : error_memory(err);
    hold_live(ch, false);
    return rc;
}

bool channel_suits(const channel *ch, const token *publisher)
{
    if (ch->flavour == FLAVOUR_RMW)
        return true;
    return ch->type && strcmp(ch->type->name, publisher->type) == 0 &&
           (!*publisher->hash || strcmp(ch->type->hash, publisher->hash) == 0) &&
           (ch->replay_ends || !publisher->qos.transient_local);
}

void channel_close(channel *ch)
{
    if (!ch)
        return;
    listener_end(ch->live);
    listener_end(ch->buffers);
    if (ch->readers)
        leave_readers(ch);
    for (size_t i = 0; i < ch->queries.size / sizeof(query *); i++)
        query_end(((query **)ch->queries.data)[i]);
    buf_free(&ch->queries);
    map_free(&ch->seen, free);
    free(ch);
}
