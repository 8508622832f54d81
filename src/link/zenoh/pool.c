#include "link/zenoh/pool.h"

#include "base/text.h"

#include <stdlib.h>

enum { SLOTS_MAX = 512, IDLE_SLOTS_MAX = 16 };

/* How long a router may take to see our sessions out. */
#define CLOSE_TIME (200 * MILLISECOND)

struct pool_slot {
    zenoh_pool *pool;
    TAILQ_ENTRY(pool_slot) in_pool;
    size_t holders;
    zenoh_connection *connection;
    char endpoint[ENDPOINT_MAX];
    char config_file[]; /* "" for none */
};

struct zenoh_pool {
    type_registry *types;
    pthread_mutex_t lock;
    TAILQ_HEAD(, pool_slot) slots; /* the one that was let go longest ago comes first */
    size_t count, idle;
};

zenoh_pool *zenoh_pool_new(type_registry *types)
{
    zenoh_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    pool->types = types;
    pthread_mutex_init(&pool->lock, NULL);
    TAILQ_INIT(&pool->slots);
    return pool;
}

void zenoh_pool_close(zenoh_pool *pool, nanos deadline)
{
    pool_slot *slot;
    for (slot = TAILQ_FIRST(&pool->slots); slot; slot = TAILQ_NEXT(slot, in_pool))
        if (slot->connection)
            connection_end(slot->connection);
    for (slot = TAILQ_FIRST(&pool->slots); slot; slot = TAILQ_NEXT(slot, in_pool))
        if (slot->connection)
            connection_wait_closed(slot->connection, deadline);
}

void zenoh_pool_free(zenoh_pool *pool)
{
    if (!pool)
        return;
    zenoh_pool_close(pool, clock_now() + CLOSE_TIME);
    for (pool_slot *slot = TAILQ_FIRST(&pool->slots), *next; slot; slot = next) {
        next = TAILQ_NEXT(slot, in_pool);
        connection_release(slot->connection);
        free(slot);
    }
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

static status find_slot(zenoh_pool *pool, const char *endpoint, const char *file, pool_slot **out,
                        error *err)
{
    for (*out = TAILQ_FIRST(&pool->slots); *out; *out = TAILQ_NEXT(*out, in_pool))
        if (strcmp((*out)->endpoint, endpoint) == 0 && strcmp((*out)->config_file, file) == 0)
            return OK;
    if (pool->count == SLOTS_MAX)
        return error_set(err, ERR_LIMIT, "%d Zenoh endpoints are in use, which is the limit",
                         SLOTS_MAX);
    pool_slot *slot = *out = calloc(1, sizeof *slot + strlen(file) + 1);
    if (!slot)
        return error_memory(err);
    slot->pool = pool;
    text_copy(slot->endpoint, sizeof slot->endpoint, span_of(endpoint));
    memcpy(slot->config_file, file, strlen(file) + 1);
    TAILQ_INSERT_TAIL(&pool->slots, slot, in_pool);
    pool->count++;
    pool->idle++;
    return OK;
}

status pool_hold(zenoh_pool *pool, const link_settings *settings, pool_slot **out, error *err)
{
    char endpoint[ENDPOINT_MAX];
    const char *given = settings->zenoh ? settings->zenoh : ZENOH_DEFAULT_ENDPOINT;
    status rc = zenoh_endpoint_canonical(given, endpoint, err);
    if (rc)
        return rc;
    pthread_mutex_lock(&pool->lock);
    rc = find_slot(pool, endpoint, settings->zenoh_config ? settings->zenoh_config : "", out, err);
    if (rc == OK && (*out)->holders++ == 0)
        pool->idle--;
    pthread_mutex_unlock(&pool->lock);
    return rc;
}

void pool_let_go(pool_slot *slot)
{
    if (!slot)
        return;
    zenoh_pool *pool = slot->pool;
    pool_slot *oldest = NULL;
    pthread_mutex_lock(&pool->lock);
    TAILQ_REMOVE(&pool->slots, slot, in_pool);
    TAILQ_INSERT_TAIL(&pool->slots, slot, in_pool);
    if (--slot->holders == 0 && ++pool->idle > IDLE_SLOTS_MAX) {
        for (oldest = TAILQ_FIRST(&pool->slots); oldest->holders;)
            oldest = TAILQ_NEXT(oldest, in_pool);
        TAILQ_REMOVE(&pool->slots, oldest, in_pool);
        pool->count--;
        pool->idle--;
    }
    pthread_mutex_unlock(&pool->lock);
    if (oldest && oldest->connection) {
        connection_end(oldest->connection);
        connection_release(oldest->connection);
    }
    free(oldest);
}

const char *pool_endpoint(const pool_slot *slot)
{
    return slot->endpoint;
}

type_registry *pool_types(const pool_slot *slot)
{
    return slot->pool->types;
}

static zenoh_connection *present_connection(pool_slot *slot)
{
    pthread_mutex_lock(&slot->pool->lock);
    zenoh_connection *cn = slot->connection ? connection_retain(slot->connection) : NULL;
    pthread_mutex_unlock(&slot->pool->lock);
    return cn;
}

/* Replaces `ended`, unless another caller has, so that all of them share one attempt. */
static zenoh_connection *replace_connection(pool_slot *slot, const call *c, zenoh_connection *ended)
{
    zenoh_connection *replaced = NULL;
    pthread_mutex_lock(&slot->pool->lock);
    if (slot->connection == ended) {
        replaced = ended;
        slot->connection =
            connection_new(slot->endpoint, *slot->config_file ? slot->config_file : NULL, ended);
        if (slot->connection)
            slot->connection->for_background = call_is_background(c);
    }
    pthread_mutex_unlock(&slot->pool->lock);
    connection_release(replaced);
    return present_connection(slot);
}

status pool_connect(pool_slot *slot, call *c, nanos deadline, zenoh_connection **out, error *err)
{
    zenoh_connection *cn = present_connection(slot);
    /* Background work tries all through an outage, and a stop must not wait on a stale attempt. */
    if (cn && cn->for_background && !call_is_background(c) && !connection_is_up(cn))
        connection_end(cn);
    status rc = cn ? connection_wait_ready(cn, c, deadline, err) : ERR_UNREACHABLE;
    /* An attempt that began before this call says nothing about the router as it is now. */
    if (rc && rc != ERR_CANCELLED && (!cn || connection_has_ended(cn))) {
        zenoh_connection *ended = cn;
        cn = replace_connection(slot, c, ended);
        connection_release(ended);
        rc = cn ? connection_wait_ready(cn, c, deadline, err) : error_memory(err);
    }
    *out = rc ? NULL : cn;
    if (rc)
        connection_release(cn);
    return rc;
}

zenoh_connection *pool_peek(pool_slot *slot)
{
    zenoh_connection *cn = present_connection(slot);
    if (cn && connection_is_up(cn))
        return cn;
    connection_release(cn);
    return NULL;
}

void pool_drop(pool_slot *slot)
{
    zenoh_connection *cn = present_connection(slot);
    if (cn)
        connection_abort(cn);
    connection_release(cn);
}
