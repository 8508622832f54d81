/* Several messages in one array, which only revision 2025-03-26 has. */
#include "mcp/request.h"

#include <stdlib.h>

enum { BATCH_MAX = 256, GATHERED_MAX = 1 << 20 };

/* An outlet that gathers the replies to a batch into one array. */
typedef struct batch {
    outlet to;
    pthread_mutex_t lock;
    size_t pending;
    buf replies;
} batch;

static void batch_send(void *owner, span message, bool droppable)
{
    batch *b = owner;
    b->to.send(b->to.owner, message, droppable);
}

static void batch_finish(void *owner, buf *reply, rpc_code code)
{
    (void)code;
    batch *b = owner;
    pthread_mutex_lock(&b->lock);
    if (reply->size) {
        buf_add_char(&b->replies, b->replies.size ? ',' : '[');
        buf_add(&b->replies, reply->data, reply->size);
    }
    bool last = --b->pending == 0;
    pthread_mutex_unlock(&b->lock);
    buf_free(reply);
    if (!last)
        return;
    if (b->replies.size)
        jw_end_array(&b->replies);
    if (b->replies.failed)
        buf_free(&b->replies);
    b->to.finish(b->to.owner, &b->replies, RPC_OK);
    pthread_mutex_destroy(&b->lock);
    free(b);
}

static rpc_code check_batch(const mcp_session *session, const json_t *messages, rpc_error *e)
{
    size_t count = json_array_size(messages);
    if (session->revision != REVISION_2025_03)
        return rpc_fail(e, RPC_INVALID_REQUEST, "only protocol version %s has batches",
                        revision_name(REVISION_2025_03));
    if (count == 0 || count > BATCH_MAX)
        return rpc_fail(e, RPC_INVALID_REQUEST, "a batch holds from 1 to %d messages", BATCH_MAX);
    for (size_t i = 0; i < count; i++) {
        const char *name = json_member_text(json_array_get(messages, i), "method");
        if (name && strcmp(name, "initialize") == 0)
            return rpc_fail(e, RPC_INVALID_REQUEST, "initialize cannot be part of a batch");
    }
    return RPC_OK;
}

void server_take_batch(mcp_server *server, mcp_session *session, const parsed_json *input,
                       outlet to)
{
    rpc_error e;
    rpc_fail(&e, RPC_INTERNAL, "the server ran out of memory");
    batch *b = check_batch(session, input->root, &e) == RPC_OK ? malloc(sizeof *b) : NULL;
    if (!b) {
        server_send_error(to, (span){0}, session->revision, &e);
        json_decref(input->root);
        return;
    }
    size_t count = json_array_size(input->root);
    json_t *messages[BATCH_MAX];
    for (size_t i = 0; i < count; i++)
        messages[i] = json_incref(json_array_get(input->root, i));
    json_decref(input->root);
    *b = (batch){.to = to, .pending = count + 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    outlet gather = {batch_send, batch_finish, b, to.origin, to.congested};
    for (size_t i = 0; i < count; i++) {
        parsed_json part = {messages[i], .weight = input->weight / count};
        pthread_mutex_lock(&b->lock);
        gather.congested |= b->replies.size > GATHERED_MAX;
        pthread_mutex_unlock(&b->lock);
        server_take_message(server, session, &part, gather);
    }
    batch_finish(b, &(buf){0}, RPC_OK);
}
