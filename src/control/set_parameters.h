/* Changes parameters through the gate. Any thread. */
#pragma once

#include "control/control.h"
#include "observe/parameters.h"

typedef struct parameter_change {
    parameter before, after; /* after.json is NULL if it could not be read back */
    bool accepted;
    const char *reason; /* the node's, if it refused */
} parameter_change;

/*
 * Sets the members of `wanted` through the gate, each converted to its declared type; nested
 * objects stand for dotted names. Nothing is sent unless all of them exist and convert.
 */
status parameters_set(control *k, call *c, const char *node, value wanted, arena *memory,
                      parameter_change **out, size_t *count, error *err);

/* Sets one parameter to a value that was read from it earlier, with the type that it had then. */
status parameter_put(control *k, call *c, const char *node, const parameter *first, arena *memory,
                     parameter_change *out, error *err);
