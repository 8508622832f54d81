/* One tool, from the shell: `rosgate call`, and the commands that are views of a tool. */
#pragma once

#include "cli/options.h"
#include "control/fleet.h"

/* Runs the command that the words name, and returns the exit code. */
int shell_call(const options *o, fleet *f, int stop_fd);
