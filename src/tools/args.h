/* Checks a call's arguments against the tool's row. */
#pragma once

#include "tools/tool.h"

/* Sets t->args from `given`, which may be NULL, taking what models and people really send. */
status args_check(tool_call *t, json_t *given, error *err);

/* Writes the checked arguments to the debug log. Returns whether it held a secret back. */
bool args_log(tool_call *t);
