/* rosgate's account of itself, all made from the tables of commands, flags and tools. */
#pragma once

#include "cli/commands.h"

/* The first sentence of a tool's description. */
span help_tool_summary(const tool *which);

/* The JSON type of an argument, in a word. */
const char *help_arg_kind(const tool_arg *arg);

/* Appends an argument's description with its default, range and choices. */
void help_describe_arg(buf *out, const tool_arg *arg);

/* Finds the word after a command, which may be NULL, among its choices. The error lists them. */
status help_choose(const char *asker, const char *word, const char *const *choices, size_t *index,
                   error *err);

/* Appends `rosgate --help`. */
void help_write(buf *out);

/* Appends `rosgate call TOOL --help`. */
void help_write_tool(buf *out, const tool *which);

/* Appends `rosgate COMMAND --help`, for a command that is a view of a tool. */
void help_write_command(buf *out, const command *which);
