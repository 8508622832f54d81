#include "types/registry.h"

#include "base/text.h"
#include "types/builtin.h"
#include "types/learn.h"
#include "types/packages.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { RANK_COUNT = 4, LEARNT_BYTES_MAX = 64 << 20 };

/*
 * One consistent choice among the variants of every type. A name's definitions are its files in
 * order and then the built-in one of `distro`; a view takes the one at `rank`, or else the last.
 */
typedef struct view {
    type_set set; /* first, so that the set leads back to its view */
    type_registry *registry;
    distro distro;
    size_t rank;
} view;

/* What one answer from a robot taught. */
typedef struct lesson {
    arena memory;
    const ros_type *type;
} lesson;

struct type_registry {
    pthread_mutex_t lock;
    arena memory;
    packages packages;
    view views[RANK_COUNT][DISTRO_COUNT];
    map lessons; /* by what was said, so that saying it again adds nothing */
    size_t lesson_bytes;
    map by_hash; /* learnt types */
    map by_name; /* the same, with NULL for a name that has several variants */
};

static status load_file(type_set *set, const char *name, const char *path, error *err)
{
    /* A trial first: a bad file is read anew at each try, and must leave nothing behind. */
    arena memory = {0};
    type_set trial = {.memory = &memory};
    buf text = {0};
    status rc = packages_read(path, DEFINITION_MAX, &text, err);
    if (!rc)
        rc = type_set_parse(&trial, name, buf_span(&text), path, err);
    if (!rc)
        rc = type_set_parse(set, name, buf_span(&text), path, err);
    buf_free(&text);
    map_free(&trial.drafts, NULL);
    arena_free(&memory);
    return rc;
}

static status load_definition(const view *v, type_set *set, const char *name, error *err)
{
    buf paths = {0};
    span text;
    bool built_in = builtin_find(name, v->distro, &text);
    status rc = packages_find(&v->registry->packages, name, &paths, err);
    const char *path = NULL;
    size_t count = 0;
    for (size_t at = 0; at < paths.size && count <= v->rank; at += strlen(path) + 1, count++)
        path = paths.data + at;
    if (!rc && built_in && count <= v->rank)
        rc = type_set_parse(set, name, text, name, err);
    else if (!rc && path)
        rc = load_file(set, name, path, err);
    buf_free(&paths);
    return rc;
}

static void add_name(void *names, const char *name)
{
    buf_add(names, name, strlen(name) + 1);
}

/* Appends each built-in or learnt name, terminated. */
static void list_names(const type_registry *registry, buf *names)
{
    for (span name = {0}; builtin_next(&name);) {
        buf_add(names, name.data, name.size);
        buf_add_char(names, 0);
    }
    for (map_entry *entry = NULL; (entry = map_next(&registry->by_name, entry));) {
        char owner[ROS_NAME_MAX];
        span text;
        type_owner(entry->key, owner);
        if (entry->value && strcmp(owner, entry->key) == 0 && !builtin_find(owner, JAZZY, &text))
            add_name(names, owner);
    }
}

static status not_found(const type_registry *registry, const char *name, error *err)
{
    buf names = {0};
    list_names(registry, &names);
    packages_list(&registry->packages, name, add_name, &names);
    nearest near = {.wanted = name};
    for (size_t at = 0; !names.failed && at < names.size; at += strlen(names.data + at) + 1)
        nearest_offer(&near, names.data + at);
    char hint[512];
    error_format(err,
                 "unknown type %s.%s For a custom type, start rosgate with --types DIR, where DIR "
                 "is its package, workspace or install prefix.%s",
                 name, nearest_hint(&near, hint, sizeof hint), registry->packages.trouble);
    buf_free(&names);
    return error_with(err, ERR_NOT_FOUND);
}

static status load(type_set *set, const char *name, error *err)
{
    const view *v = (const view *)set;
    char owner[ROS_NAME_MAX];
    type_owner(name, owner);
    status rc = map_get(&set->drafts, span_of(owner)) ? OK : load_definition(v, set, owner, err);
    if (rc || map_get(&set->drafts, span_of(name)))
        return rc;
    return not_found(v->registry, name, err);
}

type_registry *registry_new(void)
{
    type_registry *registry = calloc(1, sizeof *registry);
    if (!registry)
        return NULL;
    pthread_mutex_init(&registry->lock, NULL);
    for (size_t rank = 0; rank < RANK_COUNT; rank++)
        for (distro d = 0; d < DISTRO_COUNT; d++)
            registry->views[rank][d] =
                (view){{.memory = &registry->memory, .load = load}, registry, d, rank};
    return registry;
}

static void lesson_free(void *pointer)
{
    lesson *l = pointer;
    if (l)
        arena_free(&l->memory);
    free(l);
}

void registry_free(type_registry *registry)
{
    if (!registry)
        return;
    for (size_t rank = 0; rank < RANK_COUNT; rank++)
        for (distro d = 0; d < DISTRO_COUNT; d++)
            map_free(&registry->views[rank][d].set.drafts, NULL);
    map_free(&registry->lessons, lesson_free);
    map_free(&registry->by_hash, NULL);
    map_free(&registry->by_name, NULL);
    packages_free(&registry->packages);
    arena_free(&registry->memory);
    pthread_mutex_destroy(&registry->lock);
    free(registry);
}

status registry_add_directory(type_registry *registry, const char *directory, error *err)
{
    pthread_mutex_lock(&registry->lock);
    status rc = packages_add(&registry->packages, directory, err);
    pthread_mutex_unlock(&registry->lock);
    return rc;
}

static status find_by_name(type_registry *registry, type_query query, const ros_type **out,
                           error *err)
{
    type_set *set = &registry->views[0][distro_named(query.distro)].set;
    status rc = type_set_link(set, query.name, out, err);
    const ros_type *learnt = map_get(&registry->by_name, span_of(query.name));
    if (rc != ERR_NOT_FOUND || !learnt || query.distro)
        return rc;
    *out = learnt;
    return OK;
}

bool registry_varies_by_distro(type_registry *registry, const char *name)
{
    const char *hash = NULL;
    bool varies = false;
    error ignored;
    pthread_mutex_lock(&registry->lock);
    for (distro d = 0; d < DISTRO_COUNT && !varies; d++) {
        const ros_type *type = NULL;
        if (type_set_link(&registry->views[0][d].set, name, &type, &ignored) != OK)
            continue;
        varies = hash && strcmp(hash, type->hash) != 0;
        hash = type->hash;
    }
    pthread_mutex_unlock(&registry->lock);
    return varies;
}

/* Tries each view. A failure is that of the first, which is the one that the user would expect. */
static status find_variant(type_registry *registry, type_query query, const ros_type **out,
                           error *err)
{
    status first = OK;
    error later;
    for (size_t rank = 0; rank < RANK_COUNT && rank <= registry->packages.most; rank++) {
        for (size_t i = 0; i < DISTRO_COUNT; i++) {
            view *v = &registry->views[rank][(distro_named(query.distro) + i) % DISTRO_COUNT];
            const ros_type *type = NULL;
            status rc = type_set_link(&v->set, query.name, &type, rank || i ? &later : err);
            if (!rc && strcmp(type->hash, query.hash) == 0) {
                *out = type;
                return OK;
            }
            if (rank == 0 && i == 0 && (first = rc) == ERR_NOT_FOUND)
                return rc;
        }
    }
    return first ? first
                 : error_set(err, ERR_NOT_FOUND,
                             "the robot's %s (%s) differs from every definition of it that rosgate "
                             "has. Start rosgate with --types DIR, where DIR is the package, "
                             "workspace or install prefix that the robot was built from.",
                             query.name, query.hash);
}

static status find_by_hash(type_registry *registry, type_query query, const ros_type **out,
                           error *err)
{
    const ros_type *learnt = map_get(&registry->by_hash, span_of(query.hash));
    if (!learnt || strcmp(learnt->name, query.name) != 0)
        return find_variant(registry, query, out, err);
    /* The robot's word is the best, unless it came without constants that we may have. */
    span text;
    char owner[ROS_NAME_MAX];
    type_owner(query.name, owner);
    if (learnt->constant_count || learnt->source || !builtin_find(owner, JAZZY, &text) ||
        find_variant(registry, query, out, err))
        *out = learnt;
    return OK;
}

static status full_name(const char *name, const char *folder, char full[ROS_NAME_MAX], error *err)
{
    if (type_name_expand(span_of(name), folder, full))
        return OK;
    return error_set(err, ERR_NOT_FOUND,
                     "'%.200s' is not a type's name, which looks like geometry_msgs/msg/Twist",
                     name);
}

status registry_find(type_registry *registry, type_query query, const ros_type **out, error *err)
{
    char name[ROS_NAME_MAX];
    status rc = full_name(query.name, "msg", name, err);
    if (rc)
        return rc;
    query.name = name;
    pthread_mutex_lock(&registry->lock);
    rc = query.hash && query.hash[0] ? find_by_hash(registry, query, out, err)
                                     : find_by_name(registry, query, out, err);
    pthread_mutex_unlock(&registry->lock);
    return rc;
}

static bool index_type(type_registry *registry, const ros_type *type)
{
    map_entry *by_hash = map_put(&registry->by_hash, span_of(type->hash));
    size_t names = registry->by_name.count;
    map_entry *by_name = map_put(&registry->by_name, span_of(type->name));
    if (!by_hash || !by_name)
        return false;
    const ros_type *same = by_hash->value;
    if (!same || (same->constant_count <= type->constant_count && (type->source || !same->source)))
        by_hash->value = (void *)type;
    bool only = registry->by_name.count > names || (same && by_name->value == same);
    by_name->value = only ? by_hash->value : NULL;
    return true;
}

/* The type of an earlier lesson, or NULL. */
static const ros_type *recall(type_registry *registry, span key)
{
    pthread_mutex_lock(&registry->lock);
    const lesson *l = map_get(&registry->lessons, key);
    pthread_mutex_unlock(&registry->lock);
    return l ? l->type : NULL;
}

/* Moves the set's memory into a lesson, and makes its finished types known. Under the lock. */
static status add_lesson(type_registry *registry, span key, type_set *set, const ros_type **type,
                         error *err)
{
    lesson *l = map_get(&registry->lessons, key);
    if (l) { /* another thread was quicker */
        *type = l->type;
        return OK;
    }
    size_t bytes = key.size + arena_size(set->memory);
    if (registry->lesson_bytes + bytes > LEARNT_BYTES_MAX)
        return error_set(err, ERR_LIMIT, "learnt types have filled their %d MiB; restart rosgate",
                         LEARNT_BYTES_MAX >> 20);
    l = malloc(sizeof *l);
    map_entry *entry = l ? map_put(&registry->lessons, key) : NULL;
    if (!entry) {
        free(l);
        return error_memory(err);
    }
    *l = (lesson){*set->memory, *type};
    *set->memory = (arena){0};
    entry->value = l;
    registry->lesson_bytes += bytes;
    for (entry = NULL; (entry = map_next(&set->drafts, entry));) {
        const draft *d = entry->value;
        if (d->linked && !index_type(registry, &d->type))
            return error_memory(err);
    }
    return OK;
}

/* Ends a lesson that has come to `rc`: keeps it if that is OK, and frees the rest. */
static status finish(type_registry *registry, status rc, buf *key, type_set *set,
                     const ros_type **type, error *err)
{
    if (!rc && key->failed)
        rc = error_memory(err);
    if (!rc) {
        pthread_mutex_lock(&registry->lock);
        rc = add_lesson(registry, buf_span(key), set, type, err);
        pthread_mutex_unlock(&registry->lock);
    }
    if (rc)
        *type = NULL;
    buf_free(key);
    map_free(&set->drafts, NULL);
    arena_free(set->memory);
    return rc;
}

status registry_learn_description(type_registry *registry, value response, const char *hash,
                                  const ros_type **out, error *err)
{
    char name[ROS_NAME_MAX];
    if (!value_bool(value_get(response, "successful")))
        return error_set(err, ERR_DATA, "the node gave no type description: %s",
                         value_text(value_get(response, "failure_reason"), name, sizeof name));
    arena memory = {0};
    type_set set = {.memory = &memory};
    buf key = {0};
    buf_printf(&key, "described %s %d", hash, value_count(value_get(response, "type_sources")) > 0);
    status rc = learn_description(&set, response, name, err);
    if (!rc)
        rc = type_set_link(&set, name, out, err);
    if (!rc && strcmp((*out)->hash, hash) != 0)
        rc = error_set(err, ERR_DATA, "it describes a %s with the hash %s, not %s", name,
                       (*out)->hash, hash);
    if (rc)
        error_format(err, "the node's type description is unusable: %s", err->text);
    return finish(registry, rc, &key, &set, out, err);
}

/* Supplies what ROS generates an action from: UUID, Time and ServiceEventInfo. */
static status load_builtin(type_set *set, const char *name, error *err)
{
    span text;
    return builtin_find(name, JAZZY, &text) ? type_set_parse(set, name, text, name, err) : OK;
}

static status learn_from(type_registry *registry, const char *name, span text, bool recorded,
                         const ros_type **out, error *err)
{
    const char *whose = recorded ? "recorded" : "robot's";
    char full[ROS_NAME_MAX];
    status rc = full_name(name, "msg", full, err);
    if (rc)
        return rc;
    if (text.size > DEFINITION_MAX)
        return error_set(err, ERR_LIMIT, "the %s definition of %s is over the limit of %d MiB",
                         whose, full, DEFINITION_MAX >> 20);
    arena memory = {0};
    type_set set = {.memory = &memory, .load = recorded ? load_builtin : NULL};
    buf key = {0};
    buf_printf(&key, "text %s ", full);
    buf_add(&key, text.data, text.size);
    if (!(*out = recall(registry, buf_span(&key)))) {
        rc = learn_text(&set, full, text, err);
        if (!rc)
            rc = type_set_link(&set, full, out, err);
        if (rc)
            error_format(err, "the %s definition of %s is unusable: %s", whose, full, err->text);
    }
    return finish(registry, rc, &key, &set, out, err);
}

status registry_learn_text(type_registry *registry, const char *name, span text,
                           const ros_type **out, error *err)
{
    return learn_from(registry, name, text, false, out, err);
}

status registry_learn_recorded(type_registry *registry, const char *name, span text,
                               const ros_type **out, error *err)
{
    return learn_from(registry, name, text, true, out, err);
}

status registry_make_action(type_registry *registry, const char *name, const ros_type *goal,
                            const ros_type *result, const ros_type *feedback, const ros_type **out,
                            error *err)
{
    char full[ROS_NAME_MAX];
    status rc = full_name(name, "action", full, err);
    if (rc)
        return rc;
    arena memory = {0};
    type_set set = {.memory = &memory, .load = load_builtin};
    buf key = {0};
    const ros_type *parts[] = {goal, result, feedback};
    buf_printf(&key, "action %s ", full);
    buf_add(&key, parts, sizeof parts);
    if (!(*out = recall(registry, buf_span(&key)))) {
        for (size_t i = 0; !rc && i < COUNT(parts); i++)
            rc = parts[i] ? type_set_share(&set, parts[i], err)
                          : error_set(err, ERR_DATA, "a part of action %s is missing", full);
        if (!rc)
            rc = type_set_add_action(&set, full, err);
        if (!rc)
            rc = type_set_link(&set, full, out, err);
    }
    return finish(registry, rc, &key, &set, out, err);
}

void registry_list(type_registry *registry, void (*visit)(void *context, const char *name),
                   void *context)
{
    buf names = {0};
    pthread_mutex_lock(&registry->lock);
    list_names(registry, &names);
    pthread_mutex_unlock(&registry->lock);
    for (size_t at = 0; !names.failed && at < names.size; at += strlen(names.data + at) + 1)
        visit(context, names.data + at);
    buf_free(&names);
}
