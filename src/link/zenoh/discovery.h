/*
 * Fills a connection's directory with the tokens that exist, keeps it current from then on, and
 * makes the connection ready. Only connection.c calls this.
 */
#pragma once

#include "link/zenoh/connection.h"

/* Starts that on the control session's own thread. It takes `aside`, a second handle or none. */
bool discovery_start(zenoh_session *control, z_owned_session_t *aside);
