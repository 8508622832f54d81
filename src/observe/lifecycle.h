/* The states of lifecycle nodes. Reads only. Any thread. */
#pragma once

#include "observe/robot.h"

enum { STATE_TEXT_SIZE = 32 };

/* Whether a graph with services shows the node to be a lifecycle node. */
bool lifecycle_is_offered(const graph *g, const char *node);

/* Asks a node for its state: "active" and so on. */
status lifecycle_read(robot *r, call *c, const char *node, nanos deadline,
                      char state[STATE_TEXT_SIZE], error *err);
