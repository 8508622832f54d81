/* Finding endpoints, and making our own. */
#include "link/zenoh/visit.h"

#include "link/zenoh/listening.h"

#include <stdio.h>
#include <stdlib.h>

visit visit_fork(const visit *v, call *c)
{
    return (visit){.connection = connection_retain(v->connection),
                   .settings = v->settings,
                   .types = v->types,
                   .scope = v->scope,
                   .call = c};
}

void visit_end(visit *v)
{
    connection_release(v->connection);
    arena_free(&v->memory);
}

nanos visit_step(const visit *v, nanos patience)
{
    nanos now = clock_now();
    return now + clock_earlier(patience, (v->deadline - now) / 2);
}

static int compare_serials(const void *a, const void *b)
{
    uint64_t left = ((const endpoint *)a)->serial, right = ((const endpoint *)b)->serial;
    return (left > right) - (left < right);
}

endpoint visit_copy(visit *v, const record *r)
{
    endpoint copy = {.token = *r->token, .serial = r->serial};
    token *t = &copy.token;
    const char **texts[] = {&t->zid, &t->node, &t->name, &t->type, &t->hash};
    for (size_t i = 0; i < COUNT(texts); i++)
        *texts[i] = arena_copy(&v->memory, span_of(*texts[i]));
    return copy;
}

status visit_find(visit *v, const char *name, const char *suffix, token_kind kind, endpoints *out,
                  error *err)
{
    char full[3 * ROS_NAME_MAX];
    snprintf(full, sizeof full, "%s%s%s", v->scope.prefix, name, suffix);
    size_t most = 0;
    pthread_mutex_lock(&v->connection->lock);
    const record *first = directory_named(&v->connection->directory, full);
    for (const record *r = first; r; r = LIST_NEXT(r, same_name))
        most += r->token->kind == kind;
    *out = (endpoints){.items = arena_alloc(&v->memory, most + 1, sizeof(endpoint))};
    for (const record *r = first; r && out->items; r = LIST_NEXT(r, same_name))
        if (r->token->kind == kind && scope_has(&v->scope, r->token, NULL))
            out->items[out->count++] = visit_copy(v, r);
    pthread_mutex_unlock(&v->connection->lock);
    if (!out->items || v->memory.failed)
        return error_memory(err);
    qsort(out->items, out->count, sizeof(endpoint), compare_serials);
    return out->count ? OK : connection_check(v->connection, err);
}

token visit_own_token(visit *v, token_kind kind, const char *name, const char *type,
                      const char *hash)
{
    /* A subscriber that asks for little suits every publisher, and the reverse. */
    return (token){.flavour = v->scope.flavour,
                   .kind = kind,
                   .domain = v->scope.domain,
                   .zid = v->connection->zid,
                   .name = arena_printf(&v->memory, "%s%s", v->scope.prefix, name),
                   .type = type,
                   .hash = hash,
                   .qos = {.reliable = kind == TOKEN_PUBLISHER, .depth = 10},
                   .cpu_buffers = kind == TOKEN_SUBSCRIBER};
}

static const char *keep_text(visit *v, void (*write)(buf *out, const token *t), const token *t)
{
    if (!t->name)
        return NULL;
    buf text = {0};
    write(&text, t);
    const char *kept = text.failed ? NULL : arena_copy(&v->memory, buf_span(&text));
    buf_free(&text);
    return kept;
}

const char *visit_key(visit *v, const token *t)
{
    return keep_text(v, token_write_key, t);
}

const char *visit_token_text(visit *v, token t)
{
    t.node = v->connection->node;
    token node = t;
    node.kind = TOKEN_NODE;
    const char *node_text = keep_text(v, token_write, &node);
    if (node_text)
        exchange_announce(v->connection, node_text);
    t.entity_id = (uint64_t)++v->connection->counter;
    return keep_text(v, token_write, &t);
}
