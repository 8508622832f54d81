/* What the files behind server.h share. */
#pragma once

#include "mcp/server.h"
#include "mcp/workers.h"

typedef struct request request;

enum {
    METHOD_HANDSHAKE_ONLY = 1 << 0,
    METHOD_STATELESS_ONLY = 1 << 1,
    METHOD_NO_SESSION = 1 << 2, /* may come before the handshake */
    METHOD_CACHE_HINTS = 1 << 3,
    METHOD_LIST = 1 << 4,
    METHOD_WAITS = 1 << 5,
    METHOD_TOOL = 1 << 6,
};

typedef struct method {
    const char *name;
    unsigned flags;
    /* Adds members to the open result object. */
    rpc_code (*run)(request *r, buf *out, rpc_error *e);
} method;

/* Where a call stands in asking the person. */
typedef struct consent {
    buf approved; /* stateless: the questions answered with yes, each with its terminator */
    buf declined; /* stateless: the question answered otherwise */
    buf open;     /* stateless: the question to put to the client */
    atomic_bool unaskable;    /* there was a question, and the client cannot ask it */
    struct question *waiting; /* after a handshake: those sent, under the server's lock */
} consent;

struct request {
    mcp_server *server;
    mcp_session session; /* for a stateless request, what its `_meta` says */
    outlet to;
    json_t *message, *params;
    buf id; /* as JSON text */
    const method *method;
    mcp_tool tool; /* zeros unless a tool is called */
    size_t tool_index;
    call call;
    bool incomplete; /* the result asks for input */

    pthread_mutex_t lock; /* guards these three */
    consent consent;
    int64_t progress_count;
    nanos next_progress;

    request *next; /* the server's lock guards the rest */
    size_t weight;
    bool withdrawn; /* cancelled by the client, which then expects no reply */
};

struct mcp_server {
    const mcp_service *service;
    workers *workers;
    pthread_mutex_t lock; /* guards the rest */
    request *running;
    size_t running_count, running_weight;
    size_t unfinished; /* also counts calls that are handing over their replies */
    nanos newest_start;
    waitlist finished;
    bool stopping;
    int64_t last_question;
    struct ticket *tickets;
};

/* The two halves of server_receive. Each takes input->root. */
void server_take_message(mcp_server *server, mcp_session *session, const parsed_json *input,
                         outlet to);
void server_take_batch(mcp_server *server, mcp_session *session, const parsed_json *input,
                       outlet to);

/* The method of that name in a revision, or NULL. */
const method *method_find(const char *name, revision r);

/* Sets r->tool from the call's params. */
rpc_code method_find_tool(request *r, rpc_error *e);

/* Writes who the server is. */
void method_write_identity(const request *r, buf *out, const char *key);

/* Whether a client with those capabilities can show a form. */
bool consent_can_ask(const json_t *capabilities);

/* call_hooks.confirm, for a request. */
status consent_confirm(void *owner, const char *text, error *err);

/* Hands a client's response to the call that asked. The caller holds the server's lock. */
void consent_take_response(request *r, const json_t *response);

/* Takes up the answers in a stateless call that is being repeated, and spends its state. */
rpc_code consent_resume(request *r, rpc_error *e);

/* Adds the members of a stateless result that asks the open question. */
rpc_code consent_write_question(request *r, buf *out, rpc_error *e);

/* Frees the contents of a request's consent, and the server's record of open questions. */
void consent_free(consent *c);
void consent_free_tickets(mcp_server *server);
