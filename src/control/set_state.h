/* Takes a lifecycle node, a controller or a hardware component to a state. Any thread. */
#pragma once

#include "control/control.h"
#include "observe/lifecycle.h"

enum { TRANSITIONS_MAX = 4 };

/* What happened, as far as it got. Start from {0}. */
typedef struct state_report {
    const char *kind; /* "node", "controller" or "hardware"; NULL if nothing has the name */
    char name[ROS_NAME_MAX];
    char before[STATE_TEXT_SIZE], after[STATE_TEXT_SIZE]; /* as read; "" if unknown */
    const char *transitions[TRANSITIONS_MAX];             /* those that took effect */
    size_t transition_count;
} state_report;

/*
 * Makes each transition to `wanted`, which is "unconfigured", "inactive" or "active", as a service
 * call through the gate, and reads the state after each. It stops nothing else to get there.
 */
status state_set(control *k, call *c, const char *name, const char *wanted, state_report *report,
                 error *err);
