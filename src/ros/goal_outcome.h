/* What an action's result says of why its goal failed. No I/O. */
#pragma once

#include "types/registry.h"
#include "types/value.h"

/* In metres: more than a planner's and a controller's usual tolerances together. */
#define GOAL_FAR_OFF 0.8

typedef struct goal_outcome {
    bool has_code;
    int64_t code;
    char name[128];    /* the code's constant; "" if it has none */
    char message[256]; /* "" if there is none */
} goal_outcome;

/*
 * Reads a result. `action` is the action's type in full, or "". A code that the result's own type
 * does not name is looked for in each distribution, and in the steps that the action passes codes
 * on from. `types` may be NULL.
 */
goal_outcome goal_outcome_read(value result, const char *action, type_registry *types);
