/*
 * Notices that the ssh connection which started rosgate has died without a word. sshd would take
 * many minutes, unless its owner has set ClientAliveInterval. The client sends a keep-alive each
 * second, and the kernel tells anyone when the last packet came.
 */
#pragma once

#include "control/fleet.h"

typedef struct ssh_watch ssh_watch;

/* Starts a thread that ends rosgate as SIGTERM does. If it cannot, it says so and gives NULL. */
ssh_watch *ssh_watch_start(fleet *f);

/* Ends and frees the watch. Accepts NULL. */
void ssh_watch_end(ssh_watch *w);
