/* The TCP connections that a library holds in this process, and gives no handle on. */
#pragma once

/*
 * Resets the connection between two addresses, each spelt `1.2.3.4:5` or `[::1]:5`. The kernel
 * forgets what it has yet to deliver, which after a plain close it would go on sending for minutes.
 * The descriptor stays open for its owner, who sees an error. Any thread.
 */
void tcp_abort(const char *local, const char *remote);
