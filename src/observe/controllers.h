/* What the controller managers of ros2_control run. Reads only. Any thread. */
#pragma once

#include "observe/robot.h"

/* Some names, none of them twice. */
typedef struct name_list {
    const char **items;
    size_t count;
} name_list;

/* Whether a list holds a name. */
bool name_list_has(name_list list, const char *name);

/* Whether two lists have a name in common. */
bool name_lists_meet(name_list a, name_list b);

/* Writes a list as a JSON array, and copies one from such an array. */
void name_list_write(buf *out, const char *key, name_list list);
name_list name_list_read(value array, arena *memory);

/* A controller, or a hardware component. */
typedef struct managed {
    const char *manager; /* its node */
    const char *name;
    const char *node; /* of a controller; NULL for a hardware component */
    const char *type, *state;
    name_list interfaces; /* that it commands, or as hardware offers, as `elbow/position` */
    name_list joints;     /* whose position, velocity or effort those are, in their order */
} managed;

typedef struct managed_list {
    const managed *items;
    size_t count;
} managed_list;

enum { LIST_CONTROLLERS = 1, LIST_HARDWARE = 2 };

/*
 * Asks every manager for those `kinds`. `services` is a graph that has them, or NULL to have one
 * read. If a manager fails to answer, *out still holds the others' answers.
 */
status managed_read(robot *r, call *c, const graph *services, unsigned kinds, nanos deadline,
                    arena *memory, managed_list *out, error *err);

/* The controller in whose namespace a topic or an action lies, or NULL. */
const managed *managed_find_owner(managed_list list, const char *name);

/* Whether a name means it: its own, or that with its manager's namespace in front. */
bool managed_has_name(const managed *m, const char *name);

/* Whether one controller writes to another, as the first of a chain does. */
bool managed_feeds(const managed *first, const managed *next);

/* Whether it is active. */
bool managed_is_active(const managed *m);

/* Whether a controller commands velocities, and nothing else. */
bool managed_takes_velocities(const managed *m);
