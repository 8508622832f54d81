/* Turns the words of a command line into a tool's arguments. */
#pragma once

#include "cli/commands.h"
#include "cli/options.h"

/* Each fills in `args`, an empty object. A stop's wrong words are named on stderr and left out. */

/* For `rosgate call`: the words after the tool's name. */
status arguments_of_call(const tool *which, const char **words, json_t *args, error *err);

/* For a command that is a view of a tool: its operands and flags. */
status arguments_of_command(const command *which, const options *o, json_t *args, error *err);

/* The argument that a command's next word stands for, given the words before it; or NULL. */
const char *arguments_operand(const command *which, const char **words, size_t index);
