/* MCP in all its revisions, on no particular transport. Any thread. */
#pragma once

#include "mcp/parse.h"
#include "mcp/rpc.h"
#include "mcp/service.h"

typedef struct mcp_server mcp_server;

/* What a handshake settled. A plain value that the transport keeps; start from {.number}. */
typedef struct mcp_session {
    uint64_t number; /* tells clients apart, so that none can cancel or answer for another */
    revision revision;
    bool can_elicit;
} mcp_session;

/* The way back to the client, for one message that it sent. Neither slot may block. */
typedef struct outlet {
    /* Sends progress, which may be dropped, or a question, which may not. */
    void (*send)(void *owner, span message, bool droppable);
    /* Runs once, last, and takes the contents of reply, which is empty if none is due. */
    void (*finish)(void *owner, buf *reply, rpc_code code);
    void *owner;
    const void *origin; /* for server_cancel_origin */
    bool congested;     /* the client is not reading, so only urgent calls are taken */
} outlet;

/* A server for a service that outlives it, or NULL. */
mcp_server *server_new(const mcp_service *service);

/* Frees a server that has no call running. Accepts NULL. */
void server_free(mcp_server *server);

/*
 * Handles a message or a batch without waiting for any call. Takes input->root and leaves NULL:
 * jansson's reference counts do not order memory, so two threads must not share a tree.
 */
void server_receive(mcp_server *server, mcp_session *session, parsed_json *input, outlet to);

/* Finishes an outlet with an error. id is JSON text, or empty. */
void server_send_error(outlet to, span id, revision r, const rpc_error *e);

/* Answers a message that json_parse refused. */
void server_reject(const mcp_session *session, const parsed_json *input, const error *why,
                   outlet to);

/* Cancel every call of a session, or of an outlet's origin. They get no reply. */
void server_cancel_session(mcp_server *server, uint64_t number);
void server_cancel_origin(mcp_server *server, const void *origin);

/*
 * Takes no more calls, winds the service down and cancels the calls that write. Reads may go on
 * until `grace` after the newest began. False if a call would not end, so nothing may be freed.
 */
bool server_stop(mcp_server *server, nanos grace);
