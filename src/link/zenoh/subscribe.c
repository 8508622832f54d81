/* A subscription follows the graph: it has a channel for each key on which its topic travels. */
#include "link/zenoh/channel.h"

#include "base/text.h"

#include <stdlib.h>

#define FOLLOW_TIME (10 * SECOND)

enum { CHANNELS_MAX = 16 };

struct subscription {
    outlet outlet;
    watch watch;
    resolved_name target;
    visit visit; /* of the follower */
    call call;
    map channels;    /* by key; changed by one thread at a time */
    uint64_t serial; /* of the newest publisher that has been dealt with */
    /* The connection's lock guards the rest. */
    bool starting, has_news, has_follower;
    waitlist news;
    pthread_t follower;
};

static bool is_latched(endpoints publishers, const token *like)
{
    for (size_t i = 0; i < publishers.count; i++) {
        const token *t = &publishers.items[i].token;
        if (t->qos.transient_local && strcmp(t->type, like->type) == 0)
            return true;
    }
    return false;
}

/* Opens the channel for an endpoint's key, or else has it catch up, if `late`. */
static status attach(visit *v, subscription *s, const token *t, bool latched, bool late, error *err)
{
    const char *key = visit_key(v, t);
    if (!key)
        return error_memory(err);
    channel *ch = map_get(&s->channels, span_of(key));
    if (ch && late && !channel_suits(ch, t))
        channel_close(map_remove(&s->channels, span_of(key)));
    else if (ch)
        return late && t->qos.transient_local ? channel_catch_up(v, ch, t, err) : OK;
    if (s->channels.count == CHANNELS_MAX)
        return OK;
    const ros_type *type = s->target.type;
    bool resolved = strcmp(t->type, s->target.type_name) == 0 &&
                    strcmp(t->hash, s->target.hash) == 0 && (type || !s->target.missing);
    status rc = resolved ? OK : learn_type(v, t, &type, err);
    if (is_fatal(rc))
        return rc;
    map_entry *entry = map_put(&s->channels, span_of(key));
    rc = entry ? channel_open(v, &s->outlet, t, type, latched, &ch, err) : error_memory(err);
    if (entry)
        entry->value = ch;
    return rc;
}

static status attach_publishers(visit *v, subscription *s, bool late, error *err)
{
    const resolved_name *t = &s->target;
    endpoints publishers;
    status rc = visit_find(v, t->name, "", TOKEN_PUBLISHER, &publishers, err);
    bool has_type = false;
    for (size_t i = 0; rc == OK && i < publishers.count; i++)
        has_type |= strcmp(publishers.items[i].token.type, t->type_name) == 0;
    for (size_t i = 0; rc == OK && i < publishers.count; i++) {
        const endpoint *e = &publishers.items[i];
        if (e->serial <= s->serial || (has_type && strcmp(e->token.type, t->type_name) != 0))
            continue;
        s->serial = e->serial;
        rc = attach(v, s, &e->token, is_latched(publishers, &e->token), late, err);
    }
    /*
     * A publisher may have no token, as ours has none here, or send its first message along with
     * it. On a bridge, whose keys have no type, only a subscriber's token shows what would come.
     */
    if (rc || publishers.count || !*t->type_name || !v->scope.known ||
        (v->scope.flavour == FLAVOUR_BRIDGE && t->missing))
        return rc;
    token expected = visit_own_token(v, TOKEN_PUBLISHER, t->name, t->type_name, t->hash);
    return attach(v, s, &expected, false, false, err);
}

/* Deals with publishers that come later, which can take round trips. */
static void *follow(void *argument)
{
    subscription *s = argument;
    visit *v = &s->visit;
    error err;
    pthread_mutex_lock(&v->connection->lock);
    while (!call_cancelled(&s->call)) {
        if (!s->has_news) {
            call_wait(&s->call, &s->news, &v->connection->lock, NEVER, &err);
            continue;
        }
        s->has_news = false;
        pthread_mutex_unlock(&v->connection->lock);
        v->deadline = clock_now() + FOLLOW_TIME;
        if (v->scope.known || scope_choose(v, &err) == OK)
            attach_publishers(v, s, true, &err);
        arena_free(&v->memory);
        pthread_mutex_lock(&v->connection->lock);
    }
    pthread_mutex_unlock(&v->connection->lock);
    return NULL;
}

/* The caller holds the connection's lock. */
static void wake_follower(subscription *s)
{
    if (s->has_news && !s->starting && !s->has_follower)
        s->has_follower = pthread_create(&s->follower, NULL, follow, s) == 0;
    waitlist_wake(&s->news);
}

static void on_endpoint(void *context, const token *t)
{
    subscription *s = context;
    if (t->kind == TOKEN_PUBLISHER && text_ends(t->name, s->target.name)) {
        s->has_news = true;
        wake_follower(s);
    }
}

static void on_lost(void *context, const error *why)
{
    outlet *o = &((subscription *)context)->outlet;
    pthread_mutex_lock(&o->lock);
    if (!o->closed && o->sink.lost)
        o->sink.lost(o->sink.context, why);
    o->closed = true;
    pthread_mutex_unlock(&o->lock);
}

static void close_channel(void *ch)
{
    channel_close(ch);
}

static void free_subscription(subscription *s)
{
    map_free(&s->channels, close_channel);
    visit_end(&s->visit);
    call_destroy(&s->call);
    pthread_mutex_destroy(&s->outlet.lock);
    free(s);
}

status subscription_start(visit *v, const resolved_name *t, sample_sink sink, subscription **out,
                          error *err)
{
    subscription *s = calloc(1, sizeof *s);
    *out = NULL;
    if (!s)
        return error_memory(err);
    pthread_mutex_init(&s->outlet.lock, NULL);
    call_init(&s->call, NULL, NULL);
    s->outlet.sink = sink;
    s->watch = (watch){.endpoint_added = on_endpoint, .lost = on_lost, .context = s};
    s->target = *t;
    s->visit = visit_fork(v, &s->call);
    s->starting = true;
    status rc = connection_watch(v->connection, &s->watch, err);
    if (rc) {
        free_subscription(s);
        return rc;
    }
    if ((rc = attach_publishers(v, s, false, err))) {
        subscription_end(s);
        return rc;
    }
    pthread_mutex_lock(&v->connection->lock);
    s->starting = false;
    wake_follower(s);
    pthread_mutex_unlock(&v->connection->lock);
    *out = s;
    return OK;
}

void subscription_end(subscription *s)
{
    connection_unwatch(s->visit.connection, &s->watch);
    call_cancel(&s->call);
    if (s->has_follower)
        pthread_join(s->follower, NULL);
    free_subscription(s);
}

status subscription_catch_up(subscription *s, call *c, nanos deadline, error *err)
{
    /* The router answers with the query's priority, which must be that of the robot's messages. */
    question q = {.what = {.key = "@rosgate/ping", .lane = LANE_QUERIES}, .expires = deadline};
    return exchange_query(s->visit.connection, c, q, err);
}
