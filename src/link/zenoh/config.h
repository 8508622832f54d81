/* Endpoints, and the configuration of a Zenoh session. No connection is made here. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#include <zenoh.h>

enum { ENDPOINT_MAX = 512 };

/*
 * Spells an endpoint as Zenoh does: `robot`, `robot:7447` and `tcp://robot:7447` all become
 * `tcp/robot:7447`. ERR_INPUT for anything that is not one endpoint.
 */
status zenoh_endpoint_canonical(const char *text, char out[ENDPOINT_MAX], error *err);

/* A canonical endpoint without its `#` settings, which can hold credentials. */
span zenoh_endpoint_shown(const char *endpoint);

typedef enum zenoh_role { ZENOH_CLIENT, ZENOH_ROUTER } zenoh_role;

/*
 * Configures a client that connects to endpoint, or a router that listens on it: no scouting, no
 * shared memory. Only a router adds timestamps. `file`, unless NULL, gives everything else, such as
 * TLS and credentials. The caller passes *out to z_open, or drops it.
 */
status zenoh_config_make(zenoh_role role, const char *endpoint, const char *file,
                         z_owned_config_t *out, error *err);
