/* An operation's view of the directory: which endpoints are the robot's, and making our own. */
#include "link/native/operation.h"

#include <stdio.h>
#include <stdlib.h>

op_context op_fork(const op_context *op, call *c)
{
    return (op_context){.transport = op->transport,
                        .directory = directory_retain(op->directory),
                        .scope = op->scope,
                        .call = c,
                        .deadline = NEVER};
}

void op_end(op_context *op)
{
    directory_release(op->directory);
    arena_free(&op->memory);
}

nanos op_step(const op_context *op, nanos patience)
{
    nanos now = clock_now(), left = op->deadline - now;
    nanos network = clock_earlier(op->directory->round_trip, left);
    return now + network + clock_earlier(patience, (left - network) / 2);
}

status op_locate(op_context *op, error *err)
{
    status rc = op->transport->ops->locate(op, err);
    if (rc != ERR_NOT_FOUND)
        return rc;
    op->why_no_robot = arena_copy(&op->memory, span_of(err->text));
    return op->why_no_robot ? OK : error_memory(err);
}

status op_require_robot(const op_context *op, error *err)
{
    if (op->scope.known)
        return OK;
    return error_set(err, ERR_NOT_FOUND, "%s",
                     op->why_no_robot ? op->why_no_robot : "no ROS 2 node is in sight");
}

const char *scope_strip(const scope *s, const char *name)
{
    size_t size = strlen(s->prefix);
    return strncmp(name, s->prefix, size) == 0 && name[size] == '/' ? name + size : NULL;
}

bool scope_has(const scope *s, const ros_endpoint *e, const char **name)
{
    if (!s->known || e->domain != s->domain)
        return false;
    const char *stripped = e->kind == END_NODE ? e->name : scope_strip(s, e->name);
    if (name)
        *name = stripped;
    return stripped != NULL;
}

bool scope_delivers(const scope *s, const ros_endpoint *e, const char *type, const char *hash)
{
    return s->bridged || (!strcmp(e->type, type) && (s->over_dds || !strcmp(e->hash, hash)));
}

bool op_lacks_hashes(op_context *op)
{
    bool with = false, without = false;
    const map_entry *cursor = NULL;
    pthread_mutex_lock(&op->directory->lock);
    for (const ros_endpoint *e; !with && (e = directory_next(op->directory, &cursor));) {
        if (endpoint_is_topic(e) && scope_has(&op->scope, e, NULL)) {
            with = *e->hash;
            without = true;
        }
    }
    pthread_mutex_unlock(&op->directory->lock);
    return without && !with;
}

static int compare_serials(const void *a, const void *b)
{
    uint64_t left = ((const ros_endpoint *)a)->serial, right = ((const ros_endpoint *)b)->serial;
    return (left > right) - (left < right);
}

status op_find(op_context *op, const char *name, const char *suffix, end_kind kind,
               endpoint_list *out, error *err)
{
    char full[3 * ROS_NAME_MAX];
    snprintf(full, sizeof full, "%s%s%s", op->scope.prefix, name, suffix);
    size_t most = 0;
    pthread_mutex_lock(&op->directory->lock);
    const record *first = directory_named(op->directory, full);
    for (const record *r = first; r; r = LIST_NEXT(r, same_name))
        most += r->endpoint->kind == kind;
    *out = (endpoint_list){.items = arena_alloc(&op->memory, most + 1, sizeof *out->items)};
    for (const record *r = first; r && out->items; r = LIST_NEXT(r, same_name))
        if (r->endpoint->kind == kind && scope_has(&op->scope, r->endpoint, NULL))
            out->items[out->count++] = endpoint_copy(&op->memory, r->endpoint);
    pthread_mutex_unlock(&op->directory->lock);
    if (!out->items || op->memory.failed)
        return error_memory(err);
    qsort(out->items, out->count, sizeof *out->items, compare_serials);
    /* A connection that ends may lose its endpoints first. */
    return out->count ? OK : op->transport->ops->endpoints(op, NEVER, err);
}

ros_endpoint op_own_endpoint(op_context *op, end_kind kind, const char *name, const char *type,
                             const char *hash)
{
    /* A subscriber that asks for little suits every publisher, and the reverse. */
    return (ros_endpoint){.kind = kind,
                          .domain = op->scope.domain,
                          .name = arena_printf(&op->memory, "%s%s", op->scope.prefix, name),
                          .type = type,
                          .hash = hash,
                          .qos = {.reliable = kind == END_PUBLISHER, .depth = 10}};
}
