/*
 * Every type that rosgate knows: built in, from files, or learnt from a robot. Types are parsed
 * on first use. Any thread. One name can have several variants, which their hashes tell apart.
 */
#pragma once

#include "base/error.h"
#include "types/type.h"
#include "types/value.h"

typedef struct type_registry type_registry;

/* A registry of the built-in types, or NULL. It parses nothing yet. */
type_registry *registry_new(void);

/* Frees the registry and its types. Accepts NULL. */
void registry_free(type_registry *registry);

/*
 * Adds a place to find .msg, .srv and .action files: an install prefix, a workspace or one package.
 * Earlier places win, and all win over built-in types. Nothing is read until a type is wanted.
 */
status registry_add_directory(type_registry *registry, const char *directory, error *err);

/* Which variant of a type is wanted. */
typedef struct type_query {
    const char *name;   /* in full; generated parts such as pkg/action/A_SendGoal work too */
    const char *hash;   /* if set, only the variant with this hash will do */
    const char *distro; /* with no hash: "humble" and so on, or NULL for the most common variant */
} type_query;

/*
 * Finds a type. With neither hash nor distro, a name that has only been learnt, and in one variant,
 * is found too. ERR_NOT_FOUND names the nearest type and --types; ERR_DATA a bad file and line.
 */
status registry_find(type_registry *registry, type_query query, const ros_type **out, error *err);

/* Whether the type, named in full, has another hash in some distribution than in the rest. */
bool registry_varies_by_distro(type_registry *registry, const char *name);

/*
 * Learns a type from a GetTypeDescription response, with constants where it has sources, and keeps
 * it for look-ups by hash. ERR_DATA if it is malformed, recursive or does not hash to `hash`.
 */
status registry_learn_description(type_registry *registry, value response, const char *hash,
                                  const ros_type **out, error *err);

/*
 * Learns message type `name` from .msg text followed by its dependencies, each under a line of `=`
 * and `MSG: pkg/Type`, as rosapi gives it. Kept for look-ups by hash; the same text adds nothing.
 */
status registry_learn_text(type_registry *registry, const char *name, span text,
                           const ros_type **out, error *err);

/* The same for text from a bag, which may leave out the standard types that ROS generates from. */
status registry_learn_recorded(type_registry *registry, const char *name, span text,
                               const ros_type **out, error *err);

/* Builds action `name` from its three messages, as found in the types of its hidden endpoints. */
status registry_make_action(type_registry *registry, const char *name, const ros_type *goal,
                            const ros_type *result, const ros_type *feedback, const ros_type **out,
                            error *err);

/*
 * Calls visit with the name of each built-in or learnt message, service and action, once.
 * The registry is not locked meanwhile, so visit may use it.
 */
void registry_list(type_registry *registry, void (*visit)(void *context, const char *name),
                   void *context);
