/* `rosgate client-config`: what to paste into an MCP client. */
#pragma once

#include "cli/options.h"

/* Ends with NULL. */
extern const char *const client_names[];

/* Appends the snippet for the client that follows the command, and says on stderr where it goes. */
status client_config_write(buf *out, const options *o, error *err);
