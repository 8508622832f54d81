/* rosgate's account of itself, all made from the tables of commands, flags and tools. */
#pragma once

#include "base/buf.h"
#include "tools/tool.h"

typedef struct command_help {
    const char *name; /* "" for serving */
    const char *usage, *help;
} command_help;

/* Ends with a row that has no name. */
extern const command_help commands[];

/* The first sentence of a tool's description. */
span help_tool_summary(const tool *which);

/* The JSON type of an argument, in a word. */
const char *help_arg_kind(const tool_arg *arg);

/* Appends `rosgate --help`. */
void help_write(buf *out);

/* Appends `rosgate call TOOL --help`. */
void help_write_tool(buf *out, const tool *which);
