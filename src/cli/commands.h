/* rosgate's commands: one row each, from which running, help and completion all come. */
#pragma once

#include "cli/views.h"
#include "tools/tool.h"

enum { OPERANDS_MAX = 2 };

typedef struct command {
    const char *name; /* "" for serving */
    const char *usage, *help;
    const char *const *choices; /* for the word after it, ending with NULL; may be NULL */

    /* The rest is for a command that is a view of a tool. */
    view *show;
    const char *tool_name;
    const tool *stream; /* in place of tool_name */
    /* The tool's arguments that its words stand for. A list takes all that are left. */
    const char *operands[OPERANDS_MAX];
    bool names_link; /* the result gets `connection`, from get_connection_status */
} command;

/* Begins with serving, and ends with a row that has no name. */
extern const command commands[];

/* The command of that name, which may be NULL; else NULL. */
const command *command_find(const char *name);

/* The tool of which a command is a view, or NULL. Accepts NULL. */
const tool *command_tool(const command *which);

/* A tool's argument of that name, or NULL. `robot` is not among them. */
const tool_arg *command_arg(const tool *which, const char *name);

/* Whether the command for a tool takes a flag that stands for an argument. */
bool command_takes(const tool *which, const char *flag_name);
