/* TCP connections on which we have no handle: those of a library, or of another process. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/*
 * Resets the connection between two addresses, each spelt `1.2.3.4:5` or `[::1]:5`. The kernel
 * forgets what it has yet to deliver, which after a plain close it would go on sending for minutes.
 * The descriptor stays open for its owner, who sees an error. Any thread.
 */
void tcp_abort(const char *local, const char *remote);

/*
 * For how long nothing, not even an acknowledgement, has come on a connection of this computer. It
 * is named as in SSH_CONNECTION: the remote address and port, then the local ones. False if the
 * kernel shows no such connection.
 */
bool tcp_silence(const char *connection, nanos *out);
