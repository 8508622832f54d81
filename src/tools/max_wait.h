/* Keeps every call over MCP within `max_wait`, since a client that gives up cancels the work. */
#pragma once

#include "tools/tool.h"

/* Starts the limit for a call whose arguments are checked. Refuses a drive that would pass it. */
status max_wait_begin(tool_call *t, error *err);

/* An argument's number, lowered to the time that is left if the argument is a wait. */
double max_wait_apply(const tool_call *t, const tool_arg *arg, double number);

/* Adds `max_wait_reached` to the result if the limit is what ended the call's wait. */
void max_wait_report(tool_call *t);
