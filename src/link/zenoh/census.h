/*
 * Fills a connection's directory with the tokens that exist, keeps it current from then on, and
 * makes the connection ready. Only connection.c calls this.
 */
#pragma once

#include "link/zenoh/connection.h"

/* Starts a census, ahead of the session. NULL on failure; else the caller releases the task. */
task *census_start(connection *cn);

/* Subscribes on the connection's session, which has now opened, and lets the census go on. */
bool census_follow(task *census);
