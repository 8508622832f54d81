/* From a name to its type, hash and definition. */
#include "link/zenoh/visit.h"

#include "base/text.h"

#define SEARCH_PATIENCE (2 * SECOND)

enum { TYPES_SEARCHED = 512 };

/* The type of the topic, service or action to which an endpoint belongs; empty if to none. */
static span type_of(const token *t, name_kind kind)
{
    const char *suffix = action_parts[PART_GOAL].type;
    span type = span_of(t->type);
    if (kind == NAME_ACTION)
        type.size = text_ends(t->type, suffix) ? type.size - strlen(suffix) : 0;
    return type;
}

/* The endpoint that decides t's type, or NULL, and one whose type is not the claimed one. */
static status find_model(visit *v, const resolved_name *t, bool to_write, const token **model,
                         const token **other, error *err)
{
    token_kind kinds[] = {TOKEN_SERVER, TOKEN_CLIENT};
    if (t->kind == NAME_TOPIC) {
        kinds[to_write] = TOKEN_PUBLISHER;
        kinds[!to_write] = TOKEN_SUBSCRIBER;
    }
    const char *suffix = t->kind == NAME_ACTION ? action_parts[PART_GOAL].suffix : "";
    *model = *other = NULL;
    for (size_t k = 0; k < COUNT(kinds) && !*model; k++) {
        endpoints ends;
        status rc = visit_find(v, t->name, suffix, kinds[k], &ends, err);
        if (rc)
            return rc;
        for (size_t i = 0; i < ends.count && !*model; i++) {
            span type = type_of(&ends.items[i].token, t->kind);
            if (type.size && (!*t->type_name || span_is(type, t->type_name)))
                *model = &ends.items[i].token;
            else if (type.size && !*other)
                *other = &ends.items[i].token;
        }
    }
    return OK;
}

static status resolve_missing(visit *v, resolved_name *t)
{
    t->missing = true;
    if (!*t->type_name)
        return scope_require(v, &t->why_no_type)
                   ? ERR_NOT_FOUND
                   : error_set(&t->why_no_type, ERR_NOT_FOUND,
                               "there is no %s %s, so the robot cannot tell its type",
                               name_kind_text(t->kind), t->name);
    status rc = resolve_type_name(v, t->type_name, &t->type, &t->why_no_type);
    if (rc == OK && t->kind != NAME_ACTION && !scope_lacks_hashes(v))
        text_copy(t->hash, sizeof t->hash, span_of(t->type->hash));
    return rc;
}

status resolve_target(visit *v, resolved_name *t, bool to_write, error *err)
{
    const token *model = NULL, *other = NULL;
    status rc = find_model(v, t, to_write, &model, &other, err);
    /* Before saying that a name is missing, let the tokens that are on their way arrive. */
    if (rc == OK && !model && !(rc = exchange_ping(v->connection, v->call, v->deadline, err)))
        rc = find_model(v, t, to_write, &model, &other, err);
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
        rc = (t->kind == NAME_ACTION ? learn_action : learn_type)(v, model, &t->type,
                                                                  &t->why_no_type);
    } else {
        rc = resolve_missing(v, t);
    }
    if (rc)
        t->type = NULL;
    else
        t->why_no_type = (error){0};
    return is_fatal(rc) || rc == ERR_TIMEOUT ? error_set(err, rc, "%s", t->why_no_type.text) : OK;
}

/* One endpoint for each type on the robot that has a hash, and so can be asked for. */
static status list_type_users(visit *v, endpoints *out, error *err)
{
    *out = (endpoints){arena_alloc(&v->memory, TYPES_SEARCHED, sizeof *out->items), 0};
    if (!out->items)
        return error_memory(err);
    map seen = {0};
    pthread_mutex_lock(&v->connection->lock);
    const map *records = &v->connection->directory.records;
    for (const map_entry *e = NULL; out->count < TYPES_SEARCHED && (e = map_next(records, e));) {
        const token *t = e->value ? ((const record *)e->value)->token : NULL;
        if (!t || t->kind == TOKEN_NODE || !*t->hash || !scope_has(&v->scope, t, NULL))
            continue;
        map_entry *mark = map_put(&seen, span_of(t->hash));
        if (mark && !mark->value) {
            mark->value = out;
            out->items[out->count++] = visit_copy(v, e->value);
        }
    }
    pthread_mutex_unlock(&v->connection->lock);
    map_free(&seen, NULL);
    return v->memory.failed ? error_memory(err) : OK;
}

/* A type that no endpoint has may be part of one that some endpoint has, most often in its package.
 */
static status find_nested(visit *v, type_query wanted, const ros_type **out, error *err)
{
    endpoints users;
    status rc = list_type_users(v, &users, err);
    size_t package = strcspn(wanted.name, "/") + 1;
    nanos deadline = v->deadline;
    v->deadline = visit_step(v, SEARCH_PATIENCE);
    for (size_t i = 0; !is_fatal(rc) && i < 2 * users.count && clock_now() < v->deadline; i++) {
        const token *t = &users.items[i % users.count].token;
        bool related = strncmp(t->type, wanted.name, package) == 0, first_round = i < users.count;
        type_query outer = {.name = t->type, .hash = t->hash};
        const ros_type *type = NULL;
        if (related != first_round || registry_find(v->types, outer, &type, err) == OK)
            continue;
        rc = learn_type(v, t, &type, err);
        if (rc == OK && registry_find(v->types, wanted, &type, err) == OK)
            break;
    }
    v->deadline = deadline;
    return is_fatal(rc) ? rc : registry_find(v->types, wanted, out, err);
}

status resolve_type_name(visit *v, const char *type_name, const ros_type **out, error *err)
{
    endpoint user = {0};
    bool action = false;
    pthread_mutex_lock(&v->connection->lock);
    const map *records = &v->connection->directory.records;
    for (const map_entry *e = NULL; !user.serial && (e = map_next(records, e));) {
        const token *t = e->value ? ((const record *)e->value)->token : NULL;
        if (!t || t->kind == TOKEN_NODE || !scope_has(&v->scope, t, NULL))
            continue;
        action = t->kind > TOKEN_SUBSCRIBER && span_is(type_of(t, NAME_ACTION), type_name) &&
                 text_ends(t->name, action_parts[PART_GOAL].suffix);
        if (action || (strcmp(t->type, type_name) == 0 && (*t->hash || !name_is_hidden(t->name))))
            user = visit_copy(v, e->value);
    }
    pthread_mutex_unlock(&v->connection->lock);
    if (v->memory.failed)
        return error_memory(err);
    if (user.serial)
        return (action ? learn_action : learn_type)(v, &user.token, out, err);
    type_query wanted = {.name = type_name, .distro = scope_lacks_hashes(v) ? "humble" : NULL};
    status rc = registry_find(v->types, wanted, out, err);
    return rc == ERR_NOT_FOUND && strstr(type_name, "/msg/") ? find_nested(v, wanted, out, err)
                                                             : rc;
}
