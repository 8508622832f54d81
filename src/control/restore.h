/* The first values of the parameters that this process has changed. Any thread. */
#pragma once

#include "control/set_parameters.h"

struct write_request;

/* Whether a write that ended with `rc` may have changed the parameter at that place in it. */
bool restore_may_have_changed(const struct write_request *w, status rc, size_t index);

/* Keeps a parameter's value from before a change, unless an earlier one is kept. */
void restore_remember(control *k, const char *node, const parameter *before);

/* What became of one parameter. */
typedef struct restored {
    const char *node;
    parameter_change change;
    bool done; /* it has its first value again; if not, change.reason says why */
} restored;

/*
 * Puts back the parameters of `node`, or with NULL of all nodes, the last to be changed first, and
 * forgets those that are back. One that fails keeps no other from being tried.
 */
status parameters_restore(control *k, call *c, const char *node, arena *memory, restored **out,
                          size_t *count, error *err);

/* Frees what is kept. */
void restore_free(control *k);
