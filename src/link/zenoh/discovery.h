/*
 * Fills a connection's directory with the tokens that exist, keeps it current from then on, and
 * makes the connection ready. Only connection.c calls this.
 */
#pragma once

#include "link/zenoh/connection.h"

/* Starts that, once the connection's session has opened. It goes on in the background. */
bool census_start(connection *cn);
