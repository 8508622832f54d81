#include "link/dds/pipe.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

enum { READ_SIZE = 128 << 10 };

typedef struct queued_frame {
    STAILQ_ENTRY(queued_frame) in_queue;
    size_t size, sent;
    char bytes[];
} queued_frame;

void dds_outbox_init(dds_outbox *o, int socket)
{
    *o = (dds_outbox){.socket = socket};
    pthread_mutex_init(&o->lock, NULL);
    pthread_cond_init(&o->filled, NULL);
    STAILQ_INIT(&o->queue);
}

/* The caller holds the lock. */
static void end_stream(dds_outbox *o)
{
    o->ended = true;
    shutdown(o->socket, SHUT_WR);
    pthread_cond_signal(&o->filled);
}

static void *send_queued(void *argument)
{
    dds_outbox *o = argument;
    pthread_mutex_lock(&o->lock);
    while (!o->ended) {
        queued_frame *q = STAILQ_FIRST(&o->queue);
        if (!q) {
            pthread_cond_wait(&o->filled, &o->lock);
            continue;
        }
        pthread_mutex_unlock(&o->lock);
        ssize_t sent = send(o->socket, q->bytes + q->sent, q->size - q->sent, MSG_NOSIGNAL);
        bool broken = sent < 0 && errno != EINTR;
        pthread_mutex_lock(&o->lock);
        if (broken) {
            end_stream(o);
        } else if (sent > 0 && (q->sent += (size_t)sent) == q->size) {
            STAILQ_REMOVE_HEAD(&o->queue, in_queue);
            o->held -= q->size;
            free(q);
        }
    }
    pthread_mutex_unlock(&o->lock);
    return NULL;
}

static bool queue_rest(dds_outbox *o, const dds_frame *f, span payload, size_t sent)
{
    o->started = o->started || pthread_create(&o->sender, NULL, send_queued, o) == 0;
    queued_frame *q = o->started ? malloc(sizeof *q + sizeof *f + payload.size) : NULL;
    if (!q)
        return false;
    *q = (queued_frame){.size = sizeof *f + payload.size, .sent = sent};
    memcpy(q->bytes, f, sizeof *f);
    if (payload.size)
        memcpy(q->bytes + sizeof *f, payload.data, payload.size);
    STAILQ_INSERT_TAIL(&o->queue, q, in_queue);
    o->held += q->size;
    pthread_cond_signal(&o->filled);
    return true;
}

bool dds_outbox_put(dds_outbox *o, dds_frame f, span payload, size_t backlog)
{
    f.size = (uint32_t)payload.size;
    struct iovec parts[] = {{&f, sizeof f}, {(void *)payload.data, payload.size}};
    struct msghdr whole = {.msg_iov = parts, .msg_iovlen = COUNT(parts)};
    pthread_mutex_lock(&o->lock);
    bool taken = !o->ended && o->held <= backlog && payload.size <= DDS_PAYLOAD_MAX;
    ssize_t sent = taken && !o->held ? sendmsg(o->socket, &whole, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;
    if (taken && sent != (ssize_t)(sizeof f + payload.size))
        taken = queue_rest(o, &f, payload, sent > 0 ? (size_t)sent : 0);
    if (!taken && sent > 0)
        end_stream(o);
    pthread_mutex_unlock(&o->lock);
    return taken;
}

void dds_outbox_end(dds_outbox *o)
{
    pthread_mutex_lock(&o->lock);
    end_stream(o);
    pthread_mutex_unlock(&o->lock);
}

void dds_outbox_free(dds_outbox *o)
{
    dds_outbox_end(o);
    if (o->started)
        pthread_join(o->sender, NULL);
    for (queued_frame *q = STAILQ_FIRST(&o->queue), *next; q; q = next) {
        next = STAILQ_NEXT(q, in_queue);
        free(q);
    }
    pthread_cond_destroy(&o->filled);
    pthread_mutex_destroy(&o->lock);
}

static bool peek(const dds_inbox *in, dds_frame *f)
{
    bool has_header = in->bytes.size - in->taken >= sizeof *f;
    if (has_header)
        memcpy(f, in->bytes.data + in->taken, sizeof *f);
    return has_header;
}

bool dds_inbox_fill(dds_inbox *in, int socket)
{
    dds_frame f = {0};
    if (peek(in, &f) && f.size > DDS_PAYLOAD_MAX)
        return false;
    size_t left = in->bytes.size - in->taken, whole = sizeof f + f.size;
    if (left && in->taken)
        memmove(in->bytes.data, in->bytes.data + in->taken, left);
    in->bytes.size = left;
    in->taken = 0;
    if (!left && in->bytes.capacity > 2 * BUF_LARGE)
        buf_free(&in->bytes);
    size_t wanted = whole > left + READ_SIZE ? whole - left : READ_SIZE;
    char *room = buf_reserve(&in->bytes, wanted);
    if (!room)
        return false;
    ssize_t got = recv(socket, room, wanted, 0);
    in->bytes.size += got > 0 ? (size_t)got : 0;
    return got > 0 || (got < 0 && errno == EINTR);
}

bool dds_inbox_next(dds_inbox *in, dds_frame *f, span *payload)
{
    if (!peek(in, f) || in->bytes.size - in->taken - sizeof *f < f->size)
        return false;
    *payload = (span){in->bytes.data + in->taken + sizeof *f, f->size};
    in->taken += sizeof *f + f->size;
    return true;
}

void dds_texts_write(buf *out, dds_end_texts texts)
{
    buf_add(out, texts.topic, strlen(texts.topic) + 1);
    buf_add(out, texts.type, strlen(texts.type) + 1);
    buf_add(out, texts.user_data.data, texts.user_data.size);
}

bool dds_texts_read(span payload, dds_end_texts *out)
{
    const char *end = payload.data + payload.size;
    const char *first = memchr(payload.data, 0, payload.size);
    const char *second = first ? memchr(first + 1, 0, (size_t)(end - first - 1)) : NULL;
    if (second)
        *out = (dds_end_texts){payload.data, first + 1, {second + 1, (size_t)(end - second - 1)}};
    return second != NULL;
}
