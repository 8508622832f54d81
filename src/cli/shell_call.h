/* `rosgate call`: one tool, from the shell. */
#pragma once

#include "cli/options.h"
#include "control/fleet.h"

/* Runs the tool that the words after `call` name, and returns the exit code. */
int shell_call(const options *o, fleet *f, int stop_fd);
