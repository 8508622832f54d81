/* Starts and ends the other processes of rosgate. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

#include <sys/types.h>

/*
 * Runs this program again with those words, which end with NULL, in a session of its own. Its stdin
 * is one end of a socket that keeps messages whole, and *socket is the other. Its stdout and stderr
 * lead nowhere. It must call process_detach first. Any thread; never waits for it.
 */
status process_start_detached(const char *const *words, int *socket, error *err);

/*
 * In that process: closes every other file that it inherited, leaves its parent's family so that
 * nothing that ends a tree of processes finds it, ignores the signals that end rosgate, and takes
 * `name` in the list of processes.
 */
void process_detach(const char *name);

/*
 * Runs the first of those programs that exists; their paths are relative to this program's folder,
 * and end with NULL. It gets a session of its own, no environment, and as descriptors 3 and 4 the
 * far ends of two stream sockets. ERR_NOT_FOUND if there is no such program. Never waits for it.
 */
status process_start_helper(const char *const *paths, int sockets[2], pid_t *child, error *err);

/* Gives a helper that long to exit, which closes its socket, then kills it. Either way it is
 * reaped. */
void process_end_helper(pid_t child, int socket, nanos patience);
