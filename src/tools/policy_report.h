/* The policy in force, as `describe` shows it. */
#pragma once

#include "tools/tool.h"

/* Adds `policy` and `other_robots`. With a graph, it also names the patterns that match nothing. */
void policy_report_add(tool_call *t, const graph *g);
