/* Where the HTTP server listens, and whom it lets in. */
#pragma once

#include "mcp/rpc.h"

#include <microhttpd.h>

typedef struct http_guard {
    bool loopback, has_token;
    uint8_t token_digest[32];
    char url[128];
} http_guard;

/* Opens a listening socket as mcp_serve_http describes, and sets up its guard. */
status guard_listen(const char *address, const char *token, http_guard *out, int *fd, error *err);

/* A request's header, or NULL. */
const char *http_header(struct MHD_Connection *connection, const char *name);

/* Checks Host, Origin and the token. 0, or the HTTP status to refuse with. */
unsigned guard_admit(const http_guard *guard, struct MHD_Connection *connection, error *err);

/* Checks that a stateless request's headers say what its body says. */
rpc_code guard_check_mirrors(struct MHD_Connection *connection, const json_t *message,
                             rpc_error *e);
