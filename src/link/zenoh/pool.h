/* A place in the pool: one endpoint, and its present connection. Any thread. */
#pragma once

#include "link/zenoh/connection.h"
#include "link/zenoh/zenoh_link.h"

typedef struct pool_slot pool_slot;

/* Holds the slot for the endpoint in settings. ERR_INPUT for a bad one. Connects to nothing. */
status pool_hold(zenoh_pool *pool, const link_settings *settings, pool_slot **out, error *err);

/* Lets go of a slot, whose connection stays open for a while. Accepts NULL. */
void pool_let_go(pool_slot *slot);

/* The slot's endpoint. */
const char *pool_endpoint(const pool_slot *slot);

/* The registry that the pool was made with. */
type_registry *pool_types(const pool_slot *slot);

/* The slot's connection, opened if need be. The caller releases *out, which is NULL on failure. */
status pool_connect(pool_slot *slot, call *c, nanos deadline, zenoh_connection **out, error *err);

/* The slot's connection if it is up, or NULL. The caller releases it. */
zenoh_connection *pool_peek(pool_slot *slot);

/* Aborts the slot's connection, or its attempt at one, without waiting. */
void pool_drop(pool_slot *slot);
