/* Our messages and requests: their keys, tokens and attachments, and the session for each. */
#include "link/zenoh/operations.h"

#include "base/text.h"
#include "link/identity.h"
#include "link/zenoh/listening.h"
#include "ros/message_size.h"

#include <stdlib.h>

/* Topics beyond these share one anonymous publisher, so that a stop is never refused. */
enum { PUBLISHERS_MAX = 1024 };

static const char *keep_text(op_context *op, void (*write)(buf *out, const ros_endpoint *e),
                             const ros_endpoint *e)
{
    if (!e->name)
        return NULL;
    buf text = {0};
    write(&text, e);
    const char *kept = text.failed ? NULL : arena_copy(&op->memory, buf_span(&text));
    buf_free(&text);
    return kept;
}

const char *send_key(op_context *op, const ros_endpoint *e)
{
    return keep_text(op, token_write_key, e);
}

const char *send_token_text(op_context *op, ros_endpoint ours)
{
    zenoh_connection *cn = connection_of(op);
    ours.process = cn->zid;
    ours.node = link_node_name();
    ours.traits = ours.kind == END_SUBSCRIBER ? TRAIT_CPU_BUFFERS : 0;
    ros_endpoint node = ours;
    node.kind = END_NODE;
    const char *node_text = keep_text(op, token_write, &node);
    if (node_text)
        exchange_announce(cn->control, node_text);
    ours.entity_id = (uint64_t)++cn->counter;
    return keep_text(op, token_write, &ours);
}

typedef struct publisher {
    attachment last;
    bool anonymous;
    bool bulk; /* once set, a small message cannot overtake a large one on its topic */
} publisher;

/* The publisher for key, which lasts as long as the connection, or NULL. Copies its `bulk`. */
static publisher *find_publisher(zenoh_connection *cn, const char *key, size_t size, bool *bulk)
{
    connection_lock(cn);
    bool own = cn->publishers.count < PUBLISHERS_MAX || map_get(&cn->publishers, span_of(key));
    map_entry *entry = map_put(&cn->publishers, span_of(own ? key : ""));
    publisher *p = entry ? entry->value : NULL;
    if (entry && !p && (p = entry->value = calloc(1, sizeof *p))) {
        p->anonymous = !own;
        memcpy(p->last.gid, cn->gid, GID_SIZE);
        p->last.gid[0] ^= (uint8_t)cn->publishers.count;
        p->last.gid[1] ^= (uint8_t)(cn->publishers.count >> 8);
    }
    *bulk = size > BULK_SIZE || (p && p->bulk);
    if (p && own)
        p->bulk = *bulk;
    connection_unlock(cn);
    return p;
}

/* Numbers a message, and before the first declares the publisher's token. */
static size_t write_attachment(op_context *op, publisher *p, const ros_endpoint *ours,
                               attachment_layout layout, char out[ATTACHMENT_MAX])
{
    connection_lock(connection_of(op));
    p->last.sequence++;
    p->last.time = clock_wall();
    attachment header = p->last;
    connection_unlock(connection_of(op));
    const char *text = header.sequence == 1 && !p->anonymous ? send_token_text(op, *ours) : NULL;
    if (text)
        exchange_announce(control_of(op), text);
    return attachment_write(out, &header, layout);
}

status send_message(op_context *op, const ros_endpoint *ours, endpoint_list subscribers, span bytes,
                    presend_check clear, error *err)
{
    zenoh_connection *cn = connection_of(op);
    zenoh_message what = {.key = send_key(op, ours), .payload = bytes};
    bool bulk = false;
    publisher *p = what.key ? find_publisher(cn, what.key, bytes.size, &bulk) : NULL;
    if (!p)
        return error_memory(err);
    attachment_layout layout = LAYOUT_UNKNOWN;
    zenoh_session *s = NULL;
    status rc = op->scope.bridged ? OK : layout_choose(op, subscribers, ours, &layout, err);
    if (rc == OK)
        rc = connection_join(cn, bulk ? SESSION_TRANSFERS : SESSION_CONTROL, op->call, op->deadline,
                             &s, err);
    if (rc == OK && (rc = presend_ask(clear, err)) == OK) {
        char header[ATTACHMENT_MAX];
        what.queue = bulk ? QUEUE_BULK : QUEUE_COMMANDS;
        if (layout)
            what.attachment = (span){header, write_attachment(op, p, ours, layout, header)};
        /* A later ping is on the control session, and would prove nothing about this one. */
        rc = (bulk ? exchange_deliver : exchange_put)(s, op->call, what, op->deadline, err);
    }
    connection_leave(s);
    return rc;
}

struct pending_request {
    zenoh_session *session;
    query *query;
    nanos expires;
    const ros_type *response_type;
    bool (*answer)(void *context, sample *response);
    void *context;
    char refusal[200];
};

static bool on_reply(void *context, const z_loaned_reply_t *reply)
{
    pending_request *r = context;
    const z_loaned_sample_t *ok = z_reply_ok(reply);
    if (ok)
        return r->answer(r->context, payload_sample(z_sample_payload(ok), r->response_type));
    z_bytes_reader_t reader = z_bytes_get_reader(z_reply_err_payload(z_reply_err(reply)));
    r->refusal[z_bytes_reader_read(&reader, (uint8_t *)r->refusal, sizeof r->refusal - 1)] = '\0';
    return false;
}

static status check_servers(op_context *op, const request_plan *plan, attachment_layout *layout,
                            error *err)
{
    if (!op->scope.bridged)
        return layout_choose(op, plan->servers, plan->server, layout, err);
    status rc = OK;
    for (size_t i = 0; rc == OK && plan->purpose != REQUEST_CANCEL && i < plan->servers.count; i++)
        rc = bridge_check_server(op, &plan->servers.items[i], err);
    return rc;
}

/* As for a map. A mere array of bytes, which every answer about parameters has, is no sign. */
static bool response_is_large(const ros_type *type)
{
    for (size_t i = 0; type && i < type->field_count; i++)
        if (type->fields[i].nested && message_is_large(type->fields[i].nested->name, NULL))
            return true;
    return false;
}

static status start_request(op_context *op, const request_plan *plan, pending_request *r,
                            error *err)
{
    zenoh_connection *cn = connection_of(op);
    bool bulk = plan->bytes.size > BULK_SIZE || response_is_large(plan->response_type);
    query_plan q = {.what = {.key = send_key(op, plan->server), .payload = plan->bytes},
                    .complete_only = !op->scope.bridged,
                    .expires = plan->expires,
                    .reply = on_reply,
                    .context = r};
    q.what.queue = bulk                                ? QUEUE_BULK
                   : plan->purpose == REQUEST_ORDINARY ? QUEUE_QUERIES
                                                       : QUEUE_COMMANDS;
    attachment_layout layout = LAYOUT_UNKNOWN;
    status rc = q.what.key ? check_servers(op, plan, &layout, err) : error_memory(err);
    if (rc == OK)
        rc = connection_join(cn, bulk ? SESSION_TRANSFERS : SESSION_CONTROL, op->call, op->deadline,
                             &r->session, err);
    if (rc || (rc = presend_ask(plan->clear, err)))
        return rc;
    char bytes[ATTACHMENT_MAX];
    attachment header = {.sequence = ++cn->counter, .time = clock_wall()};
    memcpy(header.gid, cn->gid, GID_SIZE);
    if (layout)
        q.what.attachment = (span){bytes, attachment_write(bytes, &header, layout)};
    q.send_by = op->deadline;
    return query_start(r->session, q, &r->query, err);
}

status send_request(op_context *op, const request_plan *plan, pending_request **out, error *err)
{
    pending_request *r = *out = malloc(sizeof *r);
    if (!r)
        return error_memory(err);
    *r = (pending_request){.expires = plan->expires,
                           .response_type = plan->response_type,
                           .answer = plan->answer,
                           .context = plan->context};
    status rc = start_request(op, plan, r, err);
    if (rc) {
        send_end_request(r);
        *out = NULL;
    }
    return rc;
}

status send_await_answers(pending_request *r, call *c, error *err)
{
    status rc = query_wait(r->query, c, r->expires, err);
    return rc == OK && *r->refusal ? error_set(err, ERR_REMOTE, "%s", r->refusal) : rc;
}

void send_end_request(pending_request *r)
{
    query_end(r->query);
    connection_leave(r->session);
    free(r);
}
