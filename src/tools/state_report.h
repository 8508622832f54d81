/* The states of lifecycle nodes, controllers and hardware, as `describe` shows them. */
#pragma once

#include "tools/tool.h"

/* Adds all of them, from a graph with nodes and services. A source of the past adds nothing. */
void state_report_add_all(tool_call *t, const graph *g);

/* Adds the state of one node or controller, if it has one. */
void state_report_add_node(tool_call *t, const graph *g, const char *node);

/* Describes the hardware component of that name. False, with nothing added, if there is none. */
bool state_report_add_hardware(tool_call *t, const graph *g, const char *name);
