/* One POST's way back: carries what calls send, on their threads, to the connection's thread. */
#pragma once

#include "mcp/server.h"

#include <microhttpd.h>

typedef struct exchange exchange;

/*
 * An exchange on a connection, or NULL. It is held by its outlet and by the caller. The size of
 * the reply counts in *held until it is sent. Unless `streams`, only the reply can be sent.
 */
exchange *exchange_new(struct MHD_Connection *connection, bool streams, atomic_size_t *held);

/* The outlet, whose origin is the exchange. It must be finished once. */
outlet exchange_outlet(exchange *x);

/*
 * Waits until the form of the response is clear, and makes it: one JSON body with the code of its
 * error, a stream of events, or NULL with *nothing_due set. NULL alone if the client has gone.
 * The response must be destroyed before the exchange is released.
 */
struct MHD_Response *exchange_respond(exchange *x, rpc_code *code, bool *nothing_due);

/* Lets go of the caller's hold. Accepts NULL. */
void exchange_release(exchange *x);
