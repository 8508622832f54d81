/* The configured robots, and what they share. Making one touches no robot. Any thread. */
#pragma once

#include "control/control.h"
#include "link/zenoh/zenoh_link.h"
#include "observe/jobs.h"
#include "observe/recordings.h"

/* Read-only once made. */
typedef struct fleet {
    const settings *settings;
    type_registry *types;
    zenoh_pool *zenoh;
    recordings *recordings;
    jobs *jobs;
    robot **robots;
    control **controls; /* in step with the robots */
    size_t count;
} fleet;

/* Makes the fleet that s describes; s must outlive it. */
status fleet_new(const settings *s, fleet **out, error *err);

/* Frees the fleet, once no call is running. Accepts NULL. */
void fleet_free(fleet *f);

/* The robot of that name. The error names the nearest one. */
status fleet_find(const fleet *f, const char *name, robot **out, error *err);

/* The control of one of the fleet's robots; NULL for any other. */
control *fleet_control(const fleet *f, const robot *r);

/*
 * Refuses further writes, sends the zeros still owed and, if cancel_goals, cancels our running
 * goals. Waits up to a second to see that delivered. Safe while calls run, and more than once.
 */
void fleet_wind_down(fleet *f, bool cancel_goals);

/* Waits until every zero that is owed has gone out at its proper time. */
status fleet_wait_for_zeros(fleet *f, call *c, error *err);
