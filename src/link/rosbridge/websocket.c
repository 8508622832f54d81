#include "link/rosbridge/websocket.h"

#include <curl/curl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define KEEP_ALIVE (25 * SECOND) /* proxies drop a connection that is quiet for a minute */

enum { CHUNK = 16 << 10, CONNECT_MS = 10000, SILENT_PEER_MS = 8000 };

typedef struct outgoing {
    struct outgoing *next;
    unsigned kind;
    size_t size, sent;
    char data[];
} outgoing;

struct websocket {
    const websocket_address *address;
    const websocket_events *events;
    void *context;
    pthread_t thread;
    bool joined;
    int wake;
    atomic_bool stopping;
    _Atomic nanos alarm;

    pthread_mutex_t lock; /* libcurl takes one thread at a time; held for no more than a chunk */
    CURL *curl;
    bool open;
    outgoing *queue, **queue_end;
    size_t queued;
    nanos last_ping;

    CURLM *multi; /* the rest belongs to the thread */
    curl_socket_t socket;
    char detail[CURL_ERROR_SIZE];
    buf message, control;
    size_t share;
    nanos first_came;  /* when the message began to arrive */
    size_t first_size; /* how much of it came then */
    nanos pong;        /* one that is not yet reported, or 0 */
};

status incoming_charge(size_t *share, size_t size, error *err)
{
    static atomic_size_t total;
    size_t others = atomic_fetch_add(&total, size - *share) - *share;
    bool grew = size > *share;
    *share = size;
    /* A small message always passes, so that large ones cannot end a goal or a command stream. */
    if (grew && size > CHUNK * 64 && (size > INCOMING_MAX || others + size > INCOMING_TOTAL))
        return error_set(err, ERR_LIMIT,
                         "rosbridge sent more than the limit of %d MiB for one message, or %d MiB "
                         "at once; read a smaller or a compressed topic",
                         INCOMING_MAX >> 20, INCOMING_TOTAL >> 20);
    return OK;
}

static status lost(const websocket *ws, const char *why, error *err)
{
    return error_set(err, ERR_LINK_LOST,
                     "the connection to rosbridge at %s was lost (%s); the next call reconnects",
                     ws->address->shown, why);
}

/* libcurl's own path points into the prefix that it was built in. */
static const char *system_certificates(void)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    const char *chosen = getenv("SSL_CERT_FILE");
    if (chosen && *chosen)
        return chosen;
    for (size_t i = 0; i < COUNT(bundles); i++)
        if (access(bundles[i], R_OK) == 0)
            return bundles[i];
    return bundles[0];
}

static void configure(websocket *ws)
{
    const websocket_address *address = ws->address;
    CURL *curl = ws->curl;
    curl_easy_setopt(curl, CURLOPT_URL, address->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, address->headers);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 2L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, ws->detail);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L); /* never wait for a slow name server */
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)CONNECT_MS);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* http_proxy would divert even localhost */
    curl_easy_setopt(curl, CURLOPT_WS_OPTIONS, (long)CURLWS_NOAUTOPONG);
    /* The kernel notices a peer that vanished, without waking us. */
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, 4L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, 1L);
    if (address->secure) {
        curl_easy_setopt(curl, CURLOPT_CAINFO,
                         address->ca_file ? address->ca_file : system_certificates());
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

static status unreachable(const websocket *ws, CURLcode code, error *err)
{
    long http = 0;
    curl_easy_getinfo(ws->curl, CURLINFO_RESPONSE_CODE, &http);
    const char *advice = "Check the address, and start it on the robot with `ros2 launch "
                         "rosbridge_server rosbridge_websocket_launch.xml`";
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        advice = "For a private certificate, give its authority as ca_file in the configuration";
    else if (code == CURLE_SSL_CONNECT_ERROR)
        advice = "If the bridge has no TLS, use ws://";
    else if (http == 401 || http == 403)
        advice = "Check the credentials in the URL, or the headers in the configuration";
    else if (http)
        advice = "Something other than rosbridge answers there; check the port and the path";
    return error_set(err, ERR_UNREACHABLE, "cannot connect to rosbridge at %s: %s. %s",
                     ws->address->shown, *ws->detail ? ws->detail : curl_easy_strerror(code),
                     advice);
}

/* Through the multi interface, so that websocket_stop can interrupt it. */
static status handshake(websocket *ws, error *err)
{
    ws->curl = curl_easy_init();
    ws->multi = curl_multi_init();
    if (!ws->curl || !ws->multi)
        return error_memory(err);
    configure(ws);
    int running = 1, left = 0;
    CURLMcode code = curl_multi_add_handle(ws->multi, ws->curl);
    while (code == CURLM_OK && running && !ws->stopping) {
        struct curl_waitfd stop = {.fd = ws->wake, .events = CURL_WAIT_POLLIN};
        code = curl_multi_perform(ws->multi, &running);
        if (code == CURLM_OK && running)
            code = curl_multi_poll(ws->multi, &stop, 1, CONNECT_MS, NULL);
    }
    const CURLMsg *done = curl_multi_info_read(ws->multi, &left);
    if (!done || done->data.result != CURLE_OK)
        return unreachable(ws, done ? done->data.result : CURLE_FAILED_INIT, err);
    long http = 0;
    curl_easy_getinfo(ws->curl, CURLINFO_RESPONSE_CODE, &http);
    if (http != 101)
        return unreachable(ws, CURLE_WEIRD_SERVER_REPLY, err);
    curl_easy_getinfo(ws->curl, CURLINFO_ACTIVESOCKET, &ws->socket);
    /* Also keeps a command from arriving long after it was sent. */
    int patience = SILENT_PEER_MS;
    setsockopt(ws->socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &patience, sizeof patience);
    return OK;
}

/* Sends what the socket takes. The caller holds the lock. */
static status flush(websocket *ws, error *err)
{
    for (outgoing *out; (out = ws->queue);) {
        size_t sent = 0;
        CURLcode code = curl_ws_send(ws->curl, out->data + out->sent, out->size - out->sent, &sent,
                                     0, out->kind);
        out->sent += sent;
        if (code == CURLE_AGAIN)
            break;
        if (code != CURLE_OK)
            return lost(ws, "sending failed", err);
        if (out->sent < out->size)
            continue;
        ws->queued -= out->size;
        if (!(ws->queue = out->next))
            ws->queue_end = &ws->queue;
        free(out);
    }
    return OK;
}

/* The caller holds the lock. */
static status enqueue(websocket *ws, unsigned kind, span bytes, error *err)
{
    if (!ws->open)
        return lost(ws, "it is closed", err);
    if (ws->queued + bytes.size > OUTGOING_MAX + CHUNK)
        return lost(ws, "it takes no more data", err);
    outgoing *out = malloc(sizeof *out + bytes.size);
    if (!out)
        return error_memory(err);
    *out = (outgoing){.kind = kind, .size = bytes.size};
    memcpy(out->data, bytes.data, bytes.size);
    *ws->queue_end = out;
    ws->queue_end = &out->next;
    ws->queued += bytes.size;
    status rc = flush(ws, err);
    if (ws->queue)
        eventfd_write(ws->wake, 1);
    return rc;
}

static status send_frame(websocket *ws, unsigned kind, span bytes, error *err)
{
    pthread_mutex_lock(&ws->lock);
    status rc = enqueue(ws, kind, bytes, err);
    pthread_mutex_unlock(&ws->lock);
    return rc;
}

status websocket_send(websocket *ws, span text, error *err)
{
    if (text.size > OUTGOING_MAX)
        return error_set(err, ERR_LIMIT,
                         "the message is %zu bytes as JSON, and rosbridge takes at most 10 MiB; "
                         "nothing was sent",
                         text.size);
    return send_frame(ws, CURLWS_TEXT, text, err);
}

status websocket_ping(websocket *ws, nanos *sent, error *err)
{
    pthread_mutex_lock(&ws->lock);
    nanos now = clock_now();
    *sent = ws->last_ping = now > ws->last_ping ? now : ws->last_ping + 1;
    status rc = enqueue(ws, CURLWS_PING, (span){(const char *)sent, sizeof *sent}, err);
    pthread_mutex_unlock(&ws->lock);
    return rc;
}

static status take_control(websocket *ws, unsigned kind, error *err)
{
    span payload = buf_span(&ws->control);
    ws->control.size = 0;
    if (kind & CURLWS_CLOSE)
        return lost(ws, "the bridge closed it", err);
    if (kind & CURLWS_PING)
        return send_frame(ws, CURLWS_PONG, payload, err);
    if (payload.size == sizeof ws->pong)
        memcpy(&ws->pong, payload.data, sizeof ws->pong);
    return OK;
}

/* Scales the time that the rest took up to the whole message, but not from a very small rest. */
static nanos transfer_time(const websocket *ws)
{
    size_t whole = ws->message.size, rest = whole - ws->first_size;
    double factor = rest > whole / 4 ? (double)whole / (double)rest : 4;
    return rest ? (nanos)((double)(clock_now() - ws->first_came) * factor) : 0;
}

static status take_message(websocket *ws, bool binary, error *err)
{
    status rc = ws->events->message(ws->context, &ws->message, binary, transfer_time(ws), err);
    if (ws->message.capacity > CHUNK * 16)
        buf_free(&ws->message);
    ws->message.size = 0;
    incoming_charge(&ws->share, 0, err);
    return rc;
}

/* Receives one piece of a frame straight into the message. Sets *drained if there was none. */
static status receive(websocket *ws, bool *drained, error *err)
{
    char *at = buf_reserve(&ws->message, CHUNK);
    if (!at)
        return error_memory(err);
    size_t size = 0, room = ws->message.capacity - ws->message.size - 1;
    const struct curl_ws_frame *meta = NULL;
    pthread_mutex_lock(&ws->lock);
    CURLcode code = curl_ws_recv(ws->curl, at, room, &size, &meta);
    struct curl_ws_frame frame = code == CURLE_OK ? *meta : (struct curl_ws_frame){0};
    pthread_mutex_unlock(&ws->lock);
    *drained = code == CURLE_AGAIN;
    if (*drained)
        return OK;
    if (code != CURLE_OK)
        return lost(ws, code == CURLE_GOT_NOTHING ? "the bridge went away" : "receiving failed",
                    err);
    if (frame.flags & (CURLWS_PING | CURLWS_PONG | CURLWS_CLOSE)) {
        buf_add(&ws->control, at, size);
        return frame.bytesleft ? OK : take_control(ws, (unsigned)frame.flags, err);
    }
    ws->events->arriving(ws->context);
    if (!ws->message.size) {
        ws->first_came = clock_now();
        ws->first_size = size;
    }
    ws->message.size += size;
    size_t left = frame.bytesleft > INCOMING_MAX ? INCOMING_MAX + 1 : (size_t)frame.bytesleft;
    status rc = incoming_charge(&ws->share, ws->message.size + left, err);
    if (rc != OK)
        return rc;
    if (left || (frame.flags & CURLWS_CONT))
        return buf_reserve(&ws->message, left + CHUNK) ? OK : error_memory(err);
    return take_message(ws, frame.flags & CURLWS_BINARY, err);
}

/* Sleeps until there is something to receive or send, or a time has come. */
static status await_work(websocket *ws, error *err)
{
    if (ws->pong && !ws->message.size) {
        ws->events->pong(ws->context, ws->pong);
        ws->pong = 0;
    }
    nanos now = clock_now(), alarm = ws->message.size ? NEVER : ws->alarm;
    if (alarm <= now) {
        if (atomic_compare_exchange_strong(&ws->alarm, &alarm, NEVER))
            ws->events->alarm(ws->context);
        return OK;
    }
    pthread_mutex_lock(&ws->lock);
    status rc = flush(ws, err);
    struct pollfd watched[] = {{.fd = ws->socket, .events = ws->queue ? POLLIN | POLLOUT : POLLIN},
                               {.fd = ws->wake, .events = POLLIN}};
    pthread_mutex_unlock(&ws->lock);
    if (rc != OK)
        return rc;
    nanos pause = clock_earlier(alarm - now, KEEP_ALIVE);
    uint64_t number = 0;
    if (poll(watched, COUNT(watched), (int)(pause / MILLISECOND) + 1) == 0 && pause == KEEP_ALIVE)
        return websocket_ping(ws, &now, err);
    if (watched[1].revents)
        eventfd_read(ws->wake, &number);
    return OK;
}

static void hang_up(websocket *ws)
{
    error ignored;
    pthread_mutex_lock(&ws->lock);
    if (ws->stopping)
        enqueue(ws, CURLWS_CLOSE, (span){"\x03\xe8", 2}, &ignored); /* 1000: a normal end */
    ws->open = false;
    pthread_mutex_unlock(&ws->lock);
    for (outgoing *out; (out = ws->queue); free(out))
        ws->queue = out->next;
    if (ws->multi && ws->curl)
        curl_multi_remove_handle(ws->multi, ws->curl);
    curl_easy_cleanup(ws->curl);
    curl_multi_cleanup(ws->multi);
    buf_free(&ws->message);
    buf_free(&ws->control);
    incoming_charge(&ws->share, 0, &ignored);
}

static void *run(void *argument)
{
    websocket *ws = argument;
    error why = {0};
    status rc = handshake(ws, &why);
    if (rc == OK) {
        pthread_mutex_lock(&ws->lock);
        ws->open = true;
        pthread_mutex_unlock(&ws->lock);
        ws->events->opened(ws->context);
    }
    while (rc == OK && !ws->stopping) {
        bool drained = false;
        rc = receive(ws, &drained, &why);
        if (rc == OK && drained)
            rc = await_work(ws, &why);
    }
    if (ws->stopping)
        error_set(&why, ERR_CANCELLED, "rosgate closed its connection to rosbridge");
    hang_up(ws);
    ws->events->closed(ws->context, &why);
    return NULL;
}

status websocket_open(const websocket_address *address, const websocket_events *events,
                      void *context, websocket **out, error *err)
{
    websocket *ws = malloc(sizeof *ws);
    if (!ws)
        return error_memory(err);
    *ws = (websocket){.address = address,
                      .events = events,
                      .context = context,
                      .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                      .alarm = NEVER,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .queue_end = &ws->queue};
    *out = ws;
    if (ws->wake >= 0 && pthread_create(&ws->thread, NULL, run, ws) == 0)
        return OK;
    if (ws->wake >= 0)
        close(ws->wake);
    free(ws);
    *out = NULL;
    return error_set(err, ERR_SYSTEM, "no thread or descriptor is left for another connection");
}

void websocket_set_alarm(websocket *ws, nanos time)
{
    ws->alarm = time;
    if (time != NEVER)
        eventfd_write(ws->wake, 1);
}

void websocket_stop(websocket *ws)
{
    ws->stopping = true;
    eventfd_write(ws->wake, 1);
}

void websocket_join(websocket *ws)
{
    if (!ws->joined)
        pthread_join(ws->thread, NULL);
    ws->joined = true;
}

void websocket_free(websocket *ws)
{
    websocket_join(ws);
    close(ws->wake);
    pthread_mutex_destroy(&ws->lock);
    free(ws);
}
