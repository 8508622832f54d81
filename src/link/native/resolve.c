/* From a name to its type, hash and definition. */
#include "link/native/operation.h"

#include "base/text.h"

#define SEARCH_PATIENCE (2 * SECOND)

enum { TYPES_SEARCHED = 512 };

/* The type of the topic, service or action to which an endpoint belongs; empty if to none. */
static span type_of(const ros_endpoint *t, name_kind kind)
{
    const char *suffix = action_parts[PART_GOAL].type;
    span type = span_of(t->type);
    if (kind == NAME_ACTION)
        type.size = text_ends(t->type, suffix) ? type.size - strlen(suffix) : 0;
    return type;
}

/* The endpoint that decides t's type, or NULL, and one whose type is not the claimed one. */
static status find_model(op_context *op, const resolved_name *t, bool to_write,
                         const ros_endpoint **model, const ros_endpoint **other, error *err)
{
    end_kind kinds[] = {END_SERVER, END_CLIENT};
    if (t->kind == NAME_TOPIC) {
        kinds[to_write] = END_PUBLISHER;
        kinds[!to_write] = END_SUBSCRIBER;
    }
    const char *suffix = t->kind == NAME_ACTION ? action_parts[PART_GOAL].suffix : "";
    *model = *other = NULL;
    for (size_t k = 0; k < COUNT(kinds) && !*model; k++) {
        endpoint_list ends;
        status rc = op_find(op, t->name, suffix, kinds[k], &ends, err);
        if (rc)
            return rc;
        for (size_t i = 0; i < ends.count && !*model; i++) {
            span type = type_of(&ends.items[i], t->kind);
            if (type.size && (!*t->type_name || span_is(type, t->type_name)))
                *model = &ends.items[i];
            else if (type.size && !*other)
                *other = &ends.items[i];
        }
    }
    return OK;
}

static status resolve_missing(op_context *op, resolved_name *t)
{
    t->missing = true;
    if (!*t->type_name)
        return op_require_robot(op, &t->why_no_type)
                   ? ERR_NOT_FOUND
                   : error_set(&t->why_no_type, ERR_NOT_FOUND,
                               "there is no %s %s, so the robot cannot tell its type",
                               name_kind_text(t->kind), t->name);
    status rc = resolve_type_name(op, t->type_name, &t->type, &t->why_no_type);
    if (rc == OK && t->kind != NAME_ACTION && !op_lacks_hashes(op))
        text_copy(t->hash, sizeof t->hash, span_of(t->type->hash));
    return rc;
}

status resolve_name(op_context *op, resolved_name *t, bool to_write, error *err)
{
    const ros_endpoint *model = NULL, *other = NULL;
    status rc = find_model(op, t, to_write, &model, &other, err);
    /* Before saying that a name is missing, let the endpoints that are on their way arrive. */
    if (rc == OK && !model && !(rc = op->transport->ops->endpoints(op, 0, err)))
        rc = find_model(op, t, to_write, &model, &other, err);
    if (rc)
        return rc;
    if (!model && other) {
        span type = type_of(other, t->kind);
        return error_set(err, ERR_INPUT,
                         "%s has type %.*s, not %s; give that type, or leave it out", t->name,
                         (int)type.size, type.data, t->type_name);
    }
    t->why_no_type = (error){0};
    t->missing = false;
    *t->hash = '\0';
    if (model) {
        text_copy(t->type_name, sizeof t->type_name, type_of(model, t->kind));
        text_copy(t->hash, sizeof t->hash, span_of(model->hash));
        rc = (t->kind == NAME_ACTION ? learn_action : learn_type)(op, model, &t->type,
                                                                  &t->why_no_type);
    } else {
        rc = resolve_missing(op, t);
    }
    if (rc)
        t->type = NULL;
    else
        t->why_no_type = (error){0};
    return is_fatal(rc) || rc == ERR_TIMEOUT ? error_set(err, rc, "%s", t->why_no_type.text) : OK;
}

/* One endpoint for each type on the robot that has a hash, and so can be asked for. */
static status list_type_users(op_context *op, endpoint_list *out, error *err)
{
    *out = (endpoint_list){arena_alloc(&op->memory, TYPES_SEARCHED, sizeof *out->items), 0};
    if (!out->items)
        return error_memory(err);
    map seen = {0};
    pthread_mutex_lock(&op->directory->lock);
    const map_entry *cursor = NULL;
    for (const ros_endpoint *t;
         out->count < TYPES_SEARCHED && (t = directory_next(op->directory, &cursor));) {
        if (t->kind == END_NODE || !*t->hash || !scope_has(&op->scope, t, NULL))
            continue;
        map_entry *mark = map_put(&seen, span_of(t->hash));
        if (mark && !mark->value) {
            mark->value = out;
            out->items[out->count++] = endpoint_copy(&op->memory, t);
        }
    }
    pthread_mutex_unlock(&op->directory->lock);
    map_free(&seen, NULL);
    return op->memory.failed ? error_memory(err) : OK;
}

/* A type that no endpoint has may be part of one that some endpoint has, most often in its package.
 */
static status find_nested(op_context *op, type_query wanted, const ros_type **out, error *err)
{
    endpoint_list users;
    status rc = list_type_users(op, &users, err);
    size_t package = strcspn(wanted.name, "/") + 1;
    nanos deadline = op->deadline;
    op->deadline = op_step(op, SEARCH_PATIENCE);
    for (size_t i = 0; !is_fatal(rc) && i < 2 * users.count && clock_now() < op->deadline; i++) {
        const ros_endpoint *t = &users.items[i % users.count];
        bool related = strncmp(t->type, wanted.name, package) == 0, first_round = i < users.count;
        type_query outer = {.name = t->type, .hash = t->hash};
        const ros_type *type = NULL;
        if (related != first_round || registry_find(op->transport->types, outer, &type, err) == OK)
            continue;
        rc = learn_type(op, t, &type, err);
        if (rc == OK && registry_find(op->transport->types, wanted, &type, err) == OK)
            break;
    }
    op->deadline = deadline;
    return is_fatal(rc) ? rc : registry_find(op->transport->types, wanted, out, err);
}

status resolve_type_name(op_context *op, const char *type_name, const ros_type **out, error *err)
{
    ros_endpoint user = {0};
    bool action = false;
    pthread_mutex_lock(&op->directory->lock);
    const map_entry *cursor = NULL;
    for (const ros_endpoint *t; !user.serial && (t = directory_next(op->directory, &cursor));) {
        if (t->kind == END_NODE || !scope_has(&op->scope, t, NULL))
            continue;
        action = !endpoint_is_topic(t) && span_is(type_of(t, NAME_ACTION), type_name) &&
                 text_ends(t->name, action_parts[PART_GOAL].suffix);
        if (action || (strcmp(t->type, type_name) == 0 && (*t->hash || !name_is_hidden(t->name))))
            user = endpoint_copy(&op->memory, t);
    }
    pthread_mutex_unlock(&op->directory->lock);
    if (op->memory.failed)
        return error_memory(err);
    if (user.serial)
        return (action ? learn_action : learn_type)(op, &user, out, err);
    type_query wanted = {.name = type_name, .distro = op_lacks_hashes(op) ? "humble" : NULL};
    status rc = registry_find(op->transport->types, wanted, out, err);
    return rc == ERR_NOT_FOUND && strstr(type_name, "/msg/") ? find_nested(op, wanted, out, err)
                                                             : rc;
}
