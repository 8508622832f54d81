/* How each shell command shows its tool's JSON. */
#pragma once

#include "cli/screen.h"

/*
 * Each appends one robot's result, or one item of a stream, and says whether the command has what
 * it looked for. The caller shows `error` and `hint`, except for view_findings.
 */
typedef bool view(screen *s, value result);

view view_members, view_names, view_parameters, view_findings, view_stop;
view view_message, view_rates, view_log_line, view_event;
