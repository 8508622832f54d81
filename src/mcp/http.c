/* Streamable HTTP. Each connection has a thread, which waits there for its call. */
#include "mcp/http_exchange.h"
#include "mcp/http_guard.h"
#include "mcp/http_sessions.h"
#include "mcp/transport.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <strings.h>

#define SESSION_HEADER "Mcp-Session-Id"

enum {
    CONNECTIONS_MAX = 384,
    CONNECTIONS_EACH_MAX = 256, /* from one address */
    UPLOAD_SECONDS = 60,
    HEADER_BYTES_MAX = 32 << 10,
    HELD_MAX = 64 << 20,   /* bodies and replies on their way */
    SMALL_BODY = 16 << 10, /* is always let in, so that a stop or a cancel gets through */
};

typedef struct http_server {
    mcp_server *mcp;
    http_guard guard;
    http_sessions sessions;
    atomic_size_t held;
    atomic_uint_fast64_t last_session;
    pthread_mutex_t large_body; /* their trees are built one at a time */
    pthread_mutex_t lock;       /* guards the rest */
    size_t post_count;
    waitlist post_ended;
} http_server;

/* One POST, from its headers to the end of its response. */
typedef struct post {
    http_server *server;
    struct MHD_Connection *connection;
    nanos upload_deadline;
    buf body;
    exchange *exchange;
    bool stateless, is_request;
    unsigned refusal; /* the HTTP status, if it was refused before it reached the protocol */
    char new_session[SESSION_ID_SIZE];
} post;

static enum MHD_Result queue(struct MHD_Connection *connection, unsigned http_status,
                             struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Cache-Control", "no-store");
    if (http_status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (http_status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "POST, DELETE");
    enum MHD_Result result = MHD_queue_response(connection, http_status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned http_status,
                              const char *why)
{
    rpc_error e;
    rpc_fail(&e, RPC_INVALID_REQUEST, "%s", why);
    buf body = {0};
    rpc_write_error(&body, (span){0}, REVISION_STATELESS, &e);
    struct MHD_Response *response = MHD_create_response_from_buffer_copy(body.size, body.data);
    buf_free(&body);
    if (response)
        MHD_add_response_header(response, "Content-Type", "application/json");
    return queue(connection, http_status, response);
}

static enum MHD_Result refuse_body(struct MHD_Connection *connection, unsigned http_status)
{
    return refuse(connection, http_status,
                  http_status == MHD_HTTP_CONTENT_TOO_LARGE
                      ? "the message is longer than the limit of 16 MiB"
                      : "other requests fill the limit of 64 MiB. Try again shortly");
}

static enum MHD_Result end_session(http_server *server, struct MHD_Connection *connection)
{
    const char *id = http_header(connection, SESSION_HEADER);
    mcp_session session;
    if (!id)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "DELETE needs an " SESSION_HEADER);
    if (!sessions_find(&server->sessions, id, &session))
        return refuse(connection, MHD_HTTP_NOT_FOUND, "there is no such session");
    sessions_remove(&server->sessions, id);
    server_cancel_session(server->mcp, session.number);
    return queue(connection, MHD_HTTP_OK, MHD_create_response_empty(MHD_RF_NONE));
}

/* Everything that the headers alone decide. Sets *state if a body is to be read. */
static enum MHD_Result take_headers(http_server *server, struct MHD_Connection *connection,
                                    const char *path, const char *verb, void **state)
{
    error why;
    unsigned refusal = guard_admit(&server->guard, connection, &why);
    if (refusal)
        return refuse(connection, refusal, why.text);
    if (strcmp(path, "/mcp") != 0 && strcmp(path, "/mcp/") != 0)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "MCP is served at /mcp");
    if (strcmp(verb, "DELETE") == 0)
        return end_session(server, connection);
    if (strcmp(verb, "POST") != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "send MCP messages with POST");
    /* A web page can send other types without the browser asking us first. */
    static const char json[] = "application/json";
    const char *type = http_header(connection, "Content-Type");
    if (!type || strcspn(type, "; ") != strlen(json) || strncasecmp(type, json, strlen(json)) != 0)
        return refuse(connection, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                      "Content-Type must be application/json");
    const char *length = http_header(connection, "Content-Length");
    if (length && strtoull(length, NULL, 10) > MESSAGE_BYTES_MAX)
        return refuse_body(connection, MHD_HTTP_CONTENT_TOO_LARGE);

    post *p = malloc(sizeof *p);
    if (!p)
        return MHD_NO;
    *p = (post){server, connection, .upload_deadline = clock_after(UPLOAD_SECONDS)};
    *state = p;
    pthread_mutex_lock(&server->lock);
    server->post_count++;
    pthread_mutex_unlock(&server->lock);
    return MHD_YES;
}

static void drop_body(post *p)
{
    p->server->held -= p->body.size;
    buf_free(&p->body);
}

/* No response can begin in mid-upload, so the rest of a refused body is read and thrown away. */
static void take_body(post *p, span part)
{
    size_t before = p->body.size, size = before + part.size;
    if (p->refusal)
        return;
    if (size > MESSAGE_BYTES_MAX)
        p->refusal = MHD_HTTP_CONTENT_TOO_LARGE;
    else if (size > SMALL_BODY && p->server->held > HELD_MAX)
        p->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
    else
        buf_add(&p->body, part.data, part.size);
    p->server->held += p->body.size - before;
    if (p->body.failed)
        p->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
    if (p->refusal)
        drop_body(p);
}

/* Finds the session that a message belongs to. 0, or the HTTP status to refuse it with. */
static unsigned place(post *p, const json_t *message, mcp_session *session, rpc_error *e)
{
    const char *method = json_member_text(message, "method");
    const char *version = http_header(p->connection, "MCP-Protocol-Version");
    const char *id = http_header(p->connection, SESSION_HEADER);
    p->is_request = method && json_object_get(message, "id");
    p->stateless = rpc_stated_version(message) || revision_find(version) == REVISION_STATELESS;
    if (p->stateless) {
        session->revision = REVISION_STATELESS;
        bool differs = p->is_request && guard_check_mirrors(p->connection, message, e) != RPC_OK;
        return differs ? MHD_HTTP_BAD_REQUEST : 0;
    }
    if (method && strcmp(method, "initialize") == 0)
        return 0;
    if (version && revision_find(version) == REVISION_NONE) {
        e->subject = version;
        rpc_fail(e, RPC_NO_VERSION, "that MCP-Protocol-Version is not served");
        return MHD_HTTP_BAD_REQUEST;
    }
    if (!id && !(method && strcmp(method, "ping") == 0)) {
        rpc_fail(e, RPC_INVALID_PARAMS, "send initialize first, and then its " SESSION_HEADER);
        return MHD_HTTP_BAD_REQUEST;
    }
    if (id && !sessions_find(&p->server->sessions, id, session)) {
        rpc_fail(e, RPC_INVALID_REQUEST, "the session has ended. Send initialize again");
        return MHD_HTTP_NOT_FOUND;
    }
    return 0;
}

static void deliver(post *p, bool streams)
{
    http_server *server = p->server;
    outlet to = exchange_outlet(p->exchange);
    to.congested = server->held > HELD_MAX;
    mcp_session session = {.number = ++server->last_session};
    parsed_json input;
    rpc_error e;
    if (json_parse(buf_span(&p->body), &input, &e.why) != OK) {
        server_reject(&session, &input, &e.why, to);
    } else if ((p->refusal = place(p, input.root, &session, &e))) {
        server_send_error(to, p->is_request ? input.id : (span){0}, REVISION_STATELESS, &e);
    } else {
        bool was_new = session.revision == REVISION_NONE;
        session.can_elicit &= streams;
        server_receive(server->mcp, &session, &input, to);
        if (was_new && session.revision != REVISION_NONE &&
            !sessions_add(&server->sessions, session, p->new_session))
            p->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
    }
    json_decref(input.root);
}

static unsigned status_of(const post *p, rpc_code code)
{
    if (p->refusal)
        return p->refusal;
    if (code == RPC_PARSE || code == RPC_INVALID_REQUEST || code == RPC_NO_VERSION ||
        code == RPC_NO_ELICITATION)
        return MHD_HTTP_BAD_REQUEST;
    return code == RPC_NO_METHOD && p->stateless ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK;
}

static enum MHD_Result respond(post *p)
{
    rpc_code code;
    bool nothing_due;
    struct MHD_Response *response = exchange_respond(p->exchange, &code, &nothing_due);
    if (nothing_due)
        response = MHD_create_response_empty(MHD_RF_NONE);
    if (!response)
        return MHD_NO;
    if (nothing_due && !p->is_request)
        return queue(p->connection, MHD_HTTP_ACCEPTED, response);
    if (nothing_due) /* a cancelled call: a stream that ends with no reply */
        MHD_add_response_header(response, "Content-Type", "text/event-stream");
    if (p->new_session[0])
        MHD_add_response_header(response, SESSION_HEADER, p->new_session);
    return queue(p->connection, status_of(p, code), response);
}

static enum MHD_Result answer(post *p)
{
    if (p->refusal)
        return refuse_body(p->connection, p->refusal);
    const char *accepted = http_header(p->connection, "Accept");
    bool streams =
        !accepted || strcasestr(accepted, "text/event-stream") || strstr(accepted, "*/*");
    p->exchange = exchange_new(p->connection, streams, &p->server->held);
    if (!p->exchange)
        return refuse(p->connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "the server ran out of memory or descriptors");
    bool large = p->body.size > SMALL_BODY;
    if (large)
        pthread_mutex_lock(&p->server->large_body);
    deliver(p, streams);
    if (large)
        pthread_mutex_unlock(&p->server->large_body);
    drop_body(p);
    return respond(p);
}

static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *verb, const char *version, const char *data,
                                  size_t *size, void **state)
{
    (void)version;
    post *p = *state;
    if (!p)
        return take_headers(server, connection, path, verb, state);
    if (*size == 0)
        return answer(p);
    take_body(p, (span){data, *size});
    *size = 0;
    return clock_now() < p->upload_deadline ? MHD_YES : MHD_NO;
}

/*
 * A call whose connection ends is cancelled in every revision. The older ones advise against that,
 * but streams are not resumed here, so nobody would see the robot that the call is moving.
 */
static void on_end(void *owner, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode how)
{
    (void)connection;
    http_server *server = owner;
    post *p = *state;
    if (!p)
        return;
    if (p->exchange && how != MHD_REQUEST_TERMINATED_COMPLETED_OK)
        server_cancel_origin(server->mcp, p->exchange);
    exchange_release(p->exchange);
    drop_body(p);
    free(p);
    *state = NULL;
    pthread_mutex_lock(&server->lock);
    server->post_count--;
    waitlist_wake(&server->post_ended);
    pthread_mutex_unlock(&server->lock);
}

/* Lets the last replies leave before their connections are closed. */
static void wait_for_posts(http_server *server, nanos deadline)
{
    call waiting;
    call_init(&waiting, NULL, NULL);
    error err;
    pthread_mutex_lock(&server->lock);
    for (status code = OK; server->post_count && code == OK;)
        code = call_wait(&waiting, &server->post_ended, &server->lock, deadline, &err);
    pthread_mutex_unlock(&server->lock);
    call_destroy(&waiting);
}

static struct MHD_Daemon *start(http_server *server, int listener, unsigned idle_seconds)
{
    struct MHD_OptionItem limits[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX, NULL},
        {MHD_OPTION_PER_IP_CONNECTION_LIMIT, CONNECTIONS_EACH_MAX, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_BYTES_MAX, NULL},
        {MHD_OPTION_END, 0, NULL}};
    return MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                                MHD_USE_ITC,
                            0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY, limits,
                            MHD_OPTION_NOTIFY_COMPLETED, on_end, server, MHD_OPTION_END);
}

status mcp_serve_http(const mcp_service *service, const char *address, const char *token,
                      unsigned idle_seconds, int stop_fd, error *err)
{
    /* Not on the stack: stuck threads may use it after this function has returned. */
    http_server *server = malloc(sizeof *server);
    if (!server)
        return error_memory(err);
    *server = (http_server){.mcp = server_new(service),
                            .sessions.lock = PTHREAD_MUTEX_INITIALIZER,
                            .large_body = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    int listener = -1;
    status code = server->mcp ? guard_listen(address, token, &server->guard, &listener, err)
                              : error_memory(err);
    struct MHD_Daemon *daemon = code == OK ? start(server, listener, idle_seconds) : NULL;
    if (code == OK && !daemon)
        code = error_set(err, ERR_SYSTEM, "cannot start the HTTP server: %s", strerror(errno));
    if (code == OK) {
        fprintf(stderr, "%s: serving %s\n", service->name, server->guard.url);
        while (poll(&(struct pollfd){.fd = stop_fd, .events = POLLIN}, 1, -1) < 0 && errno == EINTR)
            continue;
        if (!server_stop(server->mcp, 0))
            return error_set(err, ERR_TIMEOUT, "a cancelled call did not end");
        wait_for_posts(server, clock_now() + SECOND);
        MHD_stop_daemon(daemon);
    }
    server_free(server->mcp);
    sessions_free(&server->sessions);
    free(server);
    return code;
}
