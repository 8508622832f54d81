#include "mcp/http_exchange.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A quiet stream gets a comment this often, which is also how a dead peer comes to light. */
enum { HEARTBEAT_MILLISECONDS = 2000, PROGRESS_BACKLOG_MAX = 64 << 10, BLOCK_SIZE = 16 << 10 };

struct exchange {
    int socket, wake_fd;
    bool streams;
    atomic_size_t *held;
    atomic_int holders;
    buf sending; /* these two are the connection's */
    size_t sent;

    pthread_mutex_t lock; /* guards the rest */
    buf events, reply;
    size_t counted;
    rpc_code code;
    bool finished, waited;
};

typedef enum wake { WAKE_NEWS, WAKE_QUIET, WAKE_GONE } wake;

exchange *exchange_new(struct MHD_Connection *connection, bool streams, atomic_size_t *held)
{
    exchange *x = malloc(sizeof *x);
    int wake_fd = x ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
    if (wake_fd < 0) {
        free(x);
        return NULL;
    }
    *x = (exchange){
        .socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .wake_fd = wake_fd,
        .streams = streams,
        .held = held,
        .holders = 2,
        .lock = PTHREAD_MUTEX_INITIALIZER};
    return x;
}

void exchange_release(exchange *x)
{
    if (!x || --x->holders > 0)
        return;
    *x->held -= x->counted;
    close(x->wake_fd);
    buf_free(&x->sending);
    buf_free(&x->events);
    buf_free(&x->reply);
    pthread_mutex_destroy(&x->lock);
    free(x);
}

static void add_event(buf *out, span message)
{
    buf_add_text(out, "event: message\ndata: ");
    buf_add(out, message.data, message.size);
    buf_add_text(out, "\n\n");
}

static void send_message(void *owner, span message, bool droppable)
{
    exchange *x = owner;
    pthread_mutex_lock(&x->lock);
    if (x->streams && !(droppable && x->events.size > PROGRESS_BACKLOG_MAX)) {
        add_event(&x->events, message);
        eventfd_write(x->wake_fd, 1);
    }
    pthread_mutex_unlock(&x->lock);
}

static void finish(void *owner, buf *reply, rpc_code code)
{
    exchange *x = owner;
    pthread_mutex_lock(&x->lock);
    x->reply = *reply;
    x->code = code;
    x->finished = true;
    x->counted = reply->size;
    *x->held += x->counted;
    bool waited = x->waited;
    pthread_mutex_unlock(&x->lock);
    if (waited)
        eventfd_write(x->wake_fd, 1);
    *reply = (buf){0};
    exchange_release(x);
}

outlet exchange_outlet(exchange *x)
{
    return (outlet){.send = send_message, .finish = finish, .owner = x, .origin = x};
}

static wake wait_for_news(exchange *x)
{
    struct pollfd watched[] = {{.fd = x->wake_fd, .events = POLLIN},
                               {.fd = x->socket, .events = POLLRDHUP}};
    for (;;) {
        pthread_mutex_lock(&x->lock);
        bool news = x->finished || x->events.size;
        x->waited = true;
        pthread_mutex_unlock(&x->lock);
        if (news)
            return WAKE_NEWS;
        int ready = poll(watched, COUNT(watched), x->streams ? HEARTBEAT_MILLISECONDS : -1);
        if (ready == 0)
            return WAKE_QUIET;
        if (ready < 0 || watched[1].revents)
            return WAKE_GONE;
        eventfd_read(x->wake_fd, &(eventfd_t){0});
    }
}

/* Moves what is waiting into x->sending, which stays empty at the end of the stream. */
static void take_events(exchange *x)
{
    pthread_mutex_lock(&x->lock);
    x->sending = x->events;
    x->events = (buf){0};
    if (x->reply.size)
        add_event(&x->sending, buf_span(&x->reply));
    buf_free(&x->reply);
    pthread_mutex_unlock(&x->lock);
}

static ssize_t read_stream(void *owner, uint64_t position, char *to, size_t room)
{
    (void)position;
    exchange *x = owner;
    if (x->sent == x->sending.size) {
        buf_free(&x->sending);
        x->sent = 0;
        wake why = wait_for_news(x);
        if (why == WAKE_NEWS)
            take_events(x);
        else if (why == WAKE_QUIET)
            buf_add_text(&x->sending, ":\n\n");
        if (why == WAKE_GONE || x->sending.failed)
            return MHD_CONTENT_READER_END_WITH_ERROR;
        if (x->sending.size == 0)
            return MHD_CONTENT_READER_END_OF_STREAM;
    }
    size_t left = x->sending.size - x->sent, size = left < room ? left : room;
    memcpy(to, x->sending.data + x->sent, size);
    x->sent += size;
    return (ssize_t)size;
}

struct MHD_Response *exchange_respond(exchange *x, rpc_code *code, bool *nothing_due)
{
    *code = RPC_OK;
    *nothing_due = false;
    if (wait_for_news(x) == WAKE_GONE)
        return NULL;
    pthread_mutex_lock(&x->lock);
    bool whole = x->finished && x->events.size == 0;
    pthread_mutex_unlock(&x->lock);
    if (whole && x->reply.size == 0) {
        *nothing_due = true;
        return NULL;
    }
    struct MHD_Response *response =
        whole
            ? MHD_create_response_from_buffer_static(x->reply.size, x->reply.data)
            : MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_SIZE, read_stream, x, NULL);
    if (!response)
        return NULL;
    MHD_add_response_header(response, "Content-Type",
                            whole ? "application/json" : "text/event-stream");
    if (whole)
        *code = x->code;
    else
        MHD_add_response_header(response, "X-Accel-Buffering", "no");
    return response;
}
