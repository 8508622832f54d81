/* Where a robot says it is, from nav_msgs Odometry or turtlesim's pose. No I/O. */
#pragma once

#include "ros/graph.h"
#include "types/value.h"

typedef struct odometry {
    double x, y, z, yaw;
    double linear, angular; /* speeds, as lengths */
    nanos stamp;            /* 0 if it has none */
} odometry;

/* Whether a type, named in full, is one of those. */
bool odometry_is_type(const char *type_name);

/* Whether an odometry topic could belong with a command topic, and is not another robot's. */
bool odometry_goes_with(const char *topic, const char *command_topic);

/* Of some odometry topics, the one that belongs with a command topic. NULL if none or several do.
 */
const char *odometry_choose(const char *const *topics, size_t count, const char *command_topic);

/* The same among a graph's topics. Where the graph shows publishers, the topic must have one. */
const graph_entry *odometry_find(const graph *g, const char *command_topic);

/* Reads a message of either type. False if it has no finite pose. */
bool odometry_read(value root, odometry *out);
