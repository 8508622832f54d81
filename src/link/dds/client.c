/*
 * Service clients. Fast DDS carries a request's identity beside it, and Cyclone in 16 bytes before
 * its fields. A server acts on a request in the wrong layout, so the layout is checked each time.
 */
#include "link/dds/connection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#define MATCH_PATIENCE (10 * SECOND)
#define CANCEL_PATIENCE SECOND
#define PROBE_DELAY (100 * MILLISECOND)
/* Other clients get our replies too, and keep only ten. */
#define SPACING (5 * MILLISECOND)
#define IDLE_TIME (30 * SECOND)

enum { CDR_HEADER_SIZE = 4, LAYOUTS = TRAIT_FAST_DDS_SERVER | TRAIT_CYCLONE_SERVER };

typedef struct cyclone_identity {
    uint64_t client;
    int64_t number;
} cyclone_identity;

typedef struct dds_client {
    dds_connection *connection;
    own_end replies, requests;
    ros_endpoint *model; /* a server */
    uint64_t id;
    LIST_HEAD(, pending_request) pending;
    int users;
    nanos used, sent;
    bool sending;                   /* a request is between its last wait and its write */
    const pending_request *holding; /* the one that the writer may still have to send again */
    LIST_ENTRY(dds_client) in_list;
} dds_client;

struct pending_request {
    dds_client *client;
    request_plan plan; /* only its answer, context, response_type and expiry stay valid */
    int64_t number;
    bool enough;
    size_t answers, server_count;
    LIST_ENTRY(pending_request) in_client;
    guid servers[];
};

static bool is_cyclone(const dds_client *c)
{
    return c->model->traits & TRAIT_CYCLONE_SERVER;
}

static sample *read_reply(const dds_client *c, const dds_frame *f, span bytes, const ros_type *type)
{
    if (!is_cyclone(c))
        return dds_sample(f, bytes, type);
    /* The header moves up over the identity. */
    sample *s = dds_sample(
        f, (span){bytes.data + sizeof(cyclone_identity), bytes.size - sizeof(cyclone_identity)},
        type);
    if (s)
        memcpy((char *)s->message.bytes.data, bytes.data, CDR_HEADER_SIZE);
    return s;
}

static void take_reply(void *context, const dds_frame *f, span payload)
{
    dds_client *c = context;
    cyclone_identity named = {c->id, f->number};
    if (f->kind != DDS_SAMPLE || (is_cyclone(c) && payload.size < CDR_HEADER_SIZE + sizeof named))
        return;
    if (is_cyclone(c))
        memcpy(&named, payload.data + CDR_HEADER_SIZE, sizeof named);
    pending_request *r = named.client == c->id ? LIST_FIRST(&c->pending) : NULL;
    while (r && r->number != named.number)
        r = LIST_NEXT(r, in_client);
    if (!r || r->enough)
        return;
    r->answers++;
    r->enough = r->plan.answer(r->plan.context, read_reply(c, f, payload, r->plan.response_type));
    waitlist_wake(&c->connection->changed);
}

void dds_clients_expire(dds_connection *cn, nanos now)
{
    for (dds_client *c = LIST_FIRST(&cn->clients), *next; c; c = next) {
        next = LIST_NEXT(c, in_list);
        if (c->users || now - c->used <= IDLE_TIME)
            continue;
        LIST_REMOVE(c, in_list);
        dds_end_close(cn, &c->requests);
        dds_end_close(cn, &c->replies);
        free(c->model);
        free(c);
    }
}

static status check_layouts(const request_plan *plan, error *err)
{
    unsigned layout = plan->server->traits & LAYOUTS;
    if (!layout)
        return error_set(err, ERR_UNSUPPORTED,
                         "nothing was sent to %s: its server runs on neither Fast DDS nor Cyclone "
                         "DDS, so the layout of its requests is unknown",
                         plan->server->name);
    for (size_t i = 0; i < plan->servers.count; i++) {
        const ros_endpoint *e = &plan->servers.items[i];
        if (!strcmp(e->type, plan->server->type) && (e->traits & LAYOUTS) != layout)
            return error_set(err, ERR_REFUSED,
                             "nothing was sent to %s: it has servers on two kinds of DDS, and one "
                             "would misread the request. Stop one of them",
                             e->name);
    }
    return OK;
}

static bool write_texts(const dds_client *c, dds_role role, buf *out)
{
    const ros_endpoint *e = c->model;
    bool fits = dds_name_write(out, role, e->name, e->type,
                               role == ROLE_REQUEST ? e->request_hash : e->response_hash);
    /* By this, a Cyclone server knows which reader to wait for. */
    if (is_cyclone(c))
        buf_printf(out, "clientid=%016" PRIx64 ";", c->id);
    return fits;
}

static status open_client(dds_connection *cn, dds_client *c, error *err)
{
    buf replies = {0}, requests = {0};
    status rc = OK;
    if (getrandom(&c->id, sizeof c->id, 0) != sizeof c->id)
        rc = error_set(err, ERR_SYSTEM, "rosgate could not get random bytes");
    else if (!write_texts(c, ROLE_REPLY, &replies) || !write_texts(c, ROLE_REQUEST, &requests))
        rc = dds_report_long_name(c->model->name, err);
    if (rc == OK) {
        uint16_t flags = DDS_RELIABLE | DDS_URGENT | (is_cyclone(c) ? 0 : DDS_PAIRED);
        dds_end_open(cn, &c->replies, (dds_frame){.flags = flags}, &replies);
        dds_end_open(cn, &c->requests, (dds_frame){.flags = flags | DDS_WRITER}, &requests);
        LIST_INSERT_HEAD(&cn->clients, c, in_list);
    }
    buf_free(&replies);
    buf_free(&requests);
    return rc;
}

static status hold_client(dds_connection *cn, const ros_endpoint *server, dds_client **out,
                          error *err)
{
    dds_client *c = LIST_FIRST(&cn->clients);
    while (c && (strcmp(c->model->name, server->name) != 0 ||
                 strcmp(c->model->type, server->type) != 0 || c->model->traits != server->traits))
        c = LIST_NEXT(c, in_list);
    if (!c) {
        if (!(c = malloc(sizeof *c)))
            return error_memory(err);
        *c = (dds_client){cn, {.take = take_reply, .context = c}, .model = endpoint_new(server)};
        status rc = c->model ? open_client(cn, c, err) : error_memory(err);
        if (rc) {
            free(c->model);
            free(c);
            return rc;
        }
    }
    c->users++;
    *out = c;
    return OK;
}

static bool is_present(const dds_connection *cn, const guid *server)
{
    return map_get(&cn->directory.records, guid_key(server)) != NULL;
}

/*
 * A server knows our writer once it answers a heartbeat, and our reader once it sends one. That one
 * can be lost for good. Readers are announced in order, so the report of its nodes to a later
 * reader shows the same, and that is sent until it arrives.
 */
static bool are_matched(dds_connection *cn, const pending_request *r, const own_end *probe,
                        bool *reader_unknown)
{
    bool matched = true;
    *reader_unknown = false;
    for (const guid *server = r->servers; server < r->servers + r->server_count; server++) {
        guid writer;
        if (!is_present(cn, server) || !dds_reply_writer(cn, *server, &writer))
            continue;
        counterpart *replier = dds_end_counterpart(cn, &r->client->replies, writer);
        for (const map_entry *e = NULL; replier && (e = map_next(&probe->counterparts, e));)
            replier->matched |= !memcmp(e->key, server, GUID_PREFIX_SIZE) &&
                                dds_end_is_matched(probe, *(const guid *)e->key);
        *reader_unknown |= !replier || !replier->matched;
        matched = matched && dds_end_is_matched(&r->client->requests, *server);
    }
    return matched && !*reader_unknown;
}

static status await_matches(op_context *op, const pending_request *r, error *err)
{
    dds_connection *cn = dds_connection_of(op);
    nanos until = op_step(op, r->plan.purpose == REQUEST_CANCEL ? CANCEL_PATIENCE : MATCH_PATIENCE);
    nanos probe_at = op_step(op, PROBE_DELAY);
    own_end probe = {0};
    bool reader_unknown = false;
    status rc = OK;
    for (dds_asking asking = {0};
         rc == OK && !are_matched(cn, r, &probe, &reader_unknown) && clock_now() < until;) {
        if (reader_unknown && !probe.number && clock_now() >= probe_at)
            dds_end_open_for_discovery(cn, &probe, 0);
        if (dds_time_to_ask(&asking))
            dds_end_ask(cn, &r->client->requests);
        rc = unless_timeout(dds_wait(cn, op->call, clock_earlier(until, asking.next), err));
    }
    dds_end_close(cn, &probe);
    return rc;
}

/* Whether a new request would take the place of one that a server has yet to get. */
static bool is_busy(const dds_connection *cn, const dds_client *c)
{
    const pending_request *r = c->holding;
    if (!r || r->enough || clock_now() >= c->requests.expires)
        return c->sending;
    for (const guid *server = r->servers; server < r->servers + r->server_count; server++) {
        const counterpart *reader = map_get(&c->requests.counterparts, guid_key(server));
        if (is_present(cn, server) && (!reader || reader->latest < r->number))
            return true;
    }
    return c->sending;
}

static bool has_other_clients(const dds_connection *cn, const char *name)
{
    for (const record *r = directory_named(&cn->directory, name); r; r = LIST_NEXT(r, same_name))
        if (r->endpoint->kind == END_CLIENT)
            return true;
    return false;
}

static status await_turn(op_context *op, dds_client *c, error *err)
{
    dds_connection *cn = c->connection;
    status rc = OK;
    for (dds_asking asking = {0}; rc == OK;) {
        bool busy = is_busy(cn, c);
        nanos free_at = has_other_clients(cn, c->model->name) ? c->sent + SPACING : 0;
        if (!busy && clock_now() >= free_at)
            break;
        if (clock_now() >= op->deadline)
            return error_set(err, ERR_TIMEOUT,
                             "nothing was sent to %s: an earlier request has yet to reach it",
                             c->model->name);
        if (busy && dds_time_to_ask(&asking))
            dds_end_ask(cn, &c->requests);
        nanos until = clock_earlier(busy ? asking.next : free_at, op->deadline);
        rc = unless_timeout(dds_wait(cn, op->call, until, err));
    }
    return rc;
}

static void send_request(op_context *op, pending_request *r)
{
    dds_client *c = r->client;
    span bytes = r->plan.bytes;
    buf whole = {0};
    r->number = c->requests.written + 1;
    buf_add(&whole, bytes.data, CDR_HEADER_SIZE);
    if (is_cyclone(c))
        buf_add(&whole, &(cyclone_identity){c->id, r->number}, sizeof(cyclone_identity));
    buf_add(&whole, bytes.data + CDR_HEADER_SIZE, bytes.size - CDR_HEADER_SIZE);
    dds_end_write(c->connection, &c->requests, &whole, 0, op->deadline);
    c->holding = r;
    c->sent = clock_now();
    buf_free(&whole);
}

/* Takes and returns with the lock, but opens it for the check. */
static status send_in_turn(op_context *op, pending_request *r, error *err)
{
    dds_connection *cn = dds_connection_of(op);
    status rc = await_matches(op, r, err);
    if (rc || (rc = await_turn(op, r->client, err)))
        return rc;
    r->client->sending = true;
    pthread_mutex_unlock(&cn->directory.lock);
    rc = presend_ask(r->plan.clear, err);
    pthread_mutex_lock(&cn->directory.lock);
    r->client->sending = false;
    if (rc == OK)
        send_request(op, r);
    return rc ? rc : directory_report_loss(&cn->directory, err);
}

status dds_request(op_context *op, const request_plan *plan, pending_request **out, error *err)
{
    dds_connection *cn = dds_connection_of(op);
    *out = NULL;
    status rc = check_layouts(plan, err);
    if (rc || (rc = dds_check_size(plan->bytes, err)))
        return rc;
    pending_request *r = calloc(1, sizeof *r + plan->servers.count * sizeof(guid));
    if (!r)
        return error_memory(err);
    r->plan = *plan;
    for (size_t i = 0; i < plan->servers.count; i++)
        if (strcmp(plan->servers.items[i].type, plan->server->type) == 0)
            r->servers[r->server_count++] = dds_endpoint_guid(&plan->servers.items[i]);
    pthread_mutex_lock(&cn->directory.lock);
    if ((rc = hold_client(cn, plan->server, &r->client, err)) == OK) {
        directory_retain(&cn->directory);
        r->number = -1;
        LIST_INSERT_HEAD(&r->client->pending, r, in_client);
        rc = send_in_turn(op, r, err);
    }
    pthread_mutex_unlock(&cn->directory.lock);
    if (rc == OK)
        *out = r;
    else if (r->client)
        dds_end_request(r);
    else
        free(r);
    return rc;
}

static size_t count_present(const dds_connection *cn, const pending_request *r)
{
    size_t count = 0;
    for (size_t i = 0; i < r->server_count; i++)
        count += is_present(cn, &r->servers[i]);
    return count;
}

status dds_await_answers(pending_request *r, call *c, error *err)
{
    dds_connection *cn = r->client->connection;
    status rc = OK;
    pthread_mutex_lock(&cn->directory.lock);
    while (rc == OK && !r->enough && r->answers < count_present(cn, r))
        rc = dds_wait(cn, c, r->plan.expires, err);
    /* A server that goes may be the last process, and then the loss is the news. */
    rc = r->enough ? OK : rc ? rc : directory_report_loss(&cn->directory, err);
    pthread_mutex_unlock(&cn->directory.lock);
    return rc;
}

void dds_end_request(pending_request *r)
{
    dds_client *c = r->client;
    dds_connection *cn = c->connection;
    pthread_mutex_lock(&cn->directory.lock);
    if (c->holding == r) {
        c->holding = NULL;
        if (r->answers < r->server_count)
            dds_end_withdraw(cn, &c->requests);
        waitlist_wake(&cn->changed);
    }
    LIST_REMOVE(r, in_client);
    c->users--;
    c->used = clock_now();
    pthread_mutex_unlock(&cn->directory.lock);
    directory_release(&cn->directory);
    free(r);
}
