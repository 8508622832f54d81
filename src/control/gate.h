/* The one gate that every write passes, and the service calls that go through it. Any thread. */
#pragma once

#include "control/fleet.h"
#include "observe/services.h"

/* Calls a service, as a read if its type is on the fixed list. The caller frees *response. */
status robot_call_service(robot *r, call *c, service_call what, nanos deadline, sample **response,
                          error *err);

/* The settings for a zenoh_* tool's `connect`, which may be NULL. ERR_REFUSED if not allowed. */
status fleet_zenoh_settings(fleet *f, const char *connect, link_settings *out, error *err);

/* A check that only the network can answer. The gate makes it once the policy has agreed. */
typedef struct zenoh_guard {
    status (*check)(void *context, error *err);
    void *context;
} zenoh_guard;

/* Lets a raw Zenoh put, or a query that could act, through the gate, or refuses it. */
status fleet_admit_zenoh(fleet *f, call *c, const char *endpoint, const char *key, span payload,
                         zenoh_guard guard, error *err);

/*
 * Refuses further writes, sends the zeros still owed and, if cancel_goals, cancels our running
 * goals. Waits up to a second to see that delivered. Safe while calls run, and more than once.
 */
void fleet_wind_down(fleet *f, bool cancel_goals);

/* Waits until every zero that is owed has gone out at its proper time. */
status fleet_wait_for_zeros(fleet *f, call *c, error *err);
