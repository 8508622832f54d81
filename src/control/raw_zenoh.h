/* The zenoh_* tools' way through the gate. Any thread. */
#pragma once

#include "control/fleet.h"

/* The settings for a zenoh_* tool's `connect`, which may be NULL. ERR_REFUSED if not allowed. */
status fleet_zenoh_settings(fleet *f, const char *connect, link_settings *out, error *err);

/* A raw put, or a query that could act. */
typedef struct zenoh_write {
    const char *endpoint, *key;
    span payload;
    /* A check that only the network can answer. The gate makes it once the policy has agreed. */
    status (*check)(void *context, error *err);
    status (*send)(void *context, error *err);
    void *context;
} zenoh_write;

/* Passes it through the gate. */
status fleet_write_zenoh(fleet *f, call *c, zenoh_write what, error *err);
