/* Where the HTTP server listens, and whom it lets in. */
#pragma once

#include "base/number.h"
#include "mcp/rpc.h"

#include <microhttpd.h>

enum { HTTP_HOST_MAX = 256, HTTP_URL_MAX = 320 };

typedef struct http_address {
    char host[HTTP_HOST_MAX], port[NUMBER_TEXT_MAX];
} http_address;

/* Reads `[HOST:]PORT`. The host is 127.0.0.1 unless told. */
status http_address_read(const char *text, http_address *out, error *err);

/* Writes the URL at which MCP is served there. */
void http_address_url(const http_address *address, char url[HTTP_URL_MAX]);

/* Judges a host by its text alone: what a name resolves to is what DNS rebinding controls. */
bool http_is_loopback(const char *host);

typedef struct http_guard {
    bool loopback, has_token;
    uint8_t token_digest[32];
    char url[HTTP_URL_MAX];
} http_guard;

/* Opens a listening socket as mcp_serve_http describes, and sets up its guard. */
status guard_listen(const char *text, const char *token, http_guard *out, int *fd, error *err);

/* A request's header, or NULL. */
const char *http_header(struct MHD_Connection *connection, const char *name);

/* Checks Host, Origin and the token. 0, or the HTTP status to refuse with. */
unsigned guard_admit(const http_guard *guard, struct MHD_Connection *connection, error *err);

/* Checks that a stateless request's headers say what its body says. */
rpc_code guard_check_mirrors(struct MHD_Connection *connection, const json_t *message,
                             rpc_error *e);
