/* The link to ROS 2 over Zenoh, whether through rmw_zenoh or zenoh-bridge-ros2dds. */
#pragma once

#include "link/link.h"

#define ZENOH_DEFAULT_ENDPOINT "tcp/localhost:7447"

/* The open Zenoh sessions, one for each endpoint, which links and the zenoh_* tools share. */
typedef struct zenoh_pool zenoh_pool;

/* An empty pool, or NULL. */
zenoh_pool *zenoh_pool_new(type_registry *types);

/* Closes every session, and waits for that until the deadline. Freeing does so for a moment. */
void zenoh_pool_close(zenoh_pool *pool, nanos deadline);

/* Frees the pool, after its links. Quick even if a router is frozen. Accepts NULL. */
void zenoh_pool_free(zenoh_pool *pool);

/* A link to settings->zenoh, not yet connected. ERR_INPUT for a bad endpoint. */
status zenoh_link_new(const link_settings *settings, zenoh_pool *pool, ros_link **out, error *err);
