/* The configured robots, and what they share. Making one touches no robot. Any thread. */
#pragma once

#include "link/zenoh/zenoh_link.h"
#include "observe/robot.h"

/* Read-only once made. */
typedef struct fleet {
    const settings *settings;
    type_registry *types;
    zenoh_pool *zenoh;
    robot **robots;
    size_t count;
} fleet;

/* Makes the fleet that s describes; s must outlive it. */
status fleet_new(const settings *s, fleet **out, error *err);

/* Frees the fleet, once no call is running. Accepts NULL. */
void fleet_free(fleet *f);

/* The robot of that name. The error names the nearest one. */
status fleet_find(const fleet *f, const char *name, robot **out, error *err);
