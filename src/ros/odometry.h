/* Where a robot says it is, from nav_msgs Odometry or turtlesim's pose. No I/O. */
#pragma once

#include "ros/graph.h"
#include "types/value.h"

typedef struct odometry {
    double x, y, z, yaw;
    double linear, angular; /* speeds, as lengths */
} odometry;

/* Whether a type, named in full, is one of those. */
bool odometry_is_type(const char *type_name);

/* The odometry topic that belongs with a command topic, or NULL if none or several could. */
const graph_entry *odometry_find(const graph *g, const char *command_topic);

/* Reads a message of either type. False if it has no finite pose. */
bool odometry_read(value root, odometry *out);

/* Adds up a journey. Start from {0}. */
typedef struct travel {
    size_t readings;
    double distance; /* along the path */
    double angle;    /* anticlockwise, past full turns too */
    double step;     /* the larger of the latest changes in position and in yaw */
    odometry last, mark;
    double to_mark;
} travel;

void travel_add(travel *t, odometry now);
