/* Finds a way round the room's boxes. */
#pragma once

#include "sim/room.h"

enum { ROUTE_MAX = 32 };

/* Straight legs through these corners; the last is the goal. */
typedef struct route {
    point corners[ROUTE_MAX];
    size_t count;
} route;

/* Whether the robot can stand there with room to spare. */
bool planner_is_free(point at);

/* False if there is no way. */
bool planner_find(point from, point to, route *out);
