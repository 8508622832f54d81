/* Starts another process of this program that outlives this one. */
#pragma once

#include "base/error.h"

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
