/* What the tools that send goals share. It is in action_tools.c. */
#pragma once

#include "control/goals.h"
#include "tools/result.h"

/* The lease of a goal that this call sends. */
nanos goal_lease_for(const tool_call *t);

/* Adds what became of a goal that the call waited for, and gives the error that this amounts to. */
status goal_add_outcome(tool_call *t, goal_report *report, error *err);
