/* Offers a fleet's tools, resources and prompts over MCP. */
#pragma once

#include "cli/options.h"
#include "control/fleet.h"

/* Serves until the client leaves or stop_fd is readable, and returns the exit code. */
int serve(const options *o, fleet *f, int stop_fd);
