#include "sim/server.h"

#include "base/text.h"
#include "link/zenoh/config.h"
#include "types/encode.h"

#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>

enum { QUEUE_MAX = 1000, REQUEST_BYTES_MAX = 1 << 20 };

struct endpoint {
    endpoint *next;
    server *server;
    const ros_type *type;
    z_owned_liveliness_token_t token;
    z_owned_publisher_t publisher;
    ze_owned_advanced_publisher_t latched;
    atomic_bool heard;
    attachment last;
    message_handler *on_message;
    request_handler *on_request;
    void *context;
};

/* A message or a query, on its way from Zenoh's threads to ours. */
struct request {
    request *next;
    endpoint *endpoint;
    z_owned_slice_t payload;
    z_owned_query_t query;
    attachment sender;
};

struct server {
    z_owned_session_t session;
    char zid[ZID_TEXT_SIZE];
    uint64_t next_id;
    type_registry *types;
    endpoint *endpoints;
    buf draft, wire;
    error failure;
    request *unanswered;
    pthread_mutex_t lock; /* guards the rest */
    waitlist arrivals;
    request *first, **last;
    size_t queued;
};

static span slice_span(const z_owned_slice_t *slice)
{
    return (span){(const char *)z_slice_data(z_loan(*slice)), z_slice_len(z_loan(*slice))};
}

static void request_free(request *r)
{
    z_drop(z_move(r->payload));
    z_drop(z_move(r->query));
    free(r);
}

static void free_requests(request *r)
{
    for (request *next; r; r = next) {
        next = r->next;
        request_free(r);
    }
}

/* Like a real node, this takes nothing that lacks an attachment. */
static void enqueue(endpoint *e, const z_loaned_bytes_t *payload, const z_loaned_bytes_t *attached,
                    const z_loaned_query_t *query)
{
    bool usable = payload && attached && z_bytes_len(payload) <= REQUEST_BYTES_MAX;
    request *r = usable ? calloc(1, sizeof *r) : NULL;
    if (!r)
        return;
    r->endpoint = e;
    z_bytes_to_slice(payload, &r->payload);
    z_internal_null(&r->query);
    if (query)
        z_query_clone(&r->query, query);
    z_owned_slice_t sender;
    z_bytes_to_slice(attached, &sender);
    usable = attachment_parse(slice_span(&sender), &r->sender) == LAYOUT_CURRENT;
    z_drop(z_move(sender));
    server *s = e->server;
    pthread_mutex_lock(&s->lock);
    usable = usable && s->queued < QUEUE_MAX;
    if (usable) {
        *s->last = r;
        s->last = &r->next;
        s->queued++;
        waitlist_wake(&s->arrivals);
    }
    pthread_mutex_unlock(&s->lock);
    if (!usable)
        request_free(r);
}

static void on_sample(z_loaned_sample_t *arrived, void *context)
{
    enqueue(context, z_sample_payload(arrived), z_sample_attachment(arrived), NULL);
}

static void on_query(z_loaned_query_t *query, void *context)
{
    enqueue(context, z_query_payload(query), z_query_attachment(query), query);
}

static void handle(server *s, request *r)
{
    const endpoint *e = r->endpoint;
    const ros_type *type = e->on_request ? type_part(e->type, "request_message") : e->type;
    value content;
    error err;
    bool valid =
        value_open((message){FORMAT_CDR, type, slice_span(&r->payload)}, &content, &err) == OK;
    if (valid && e->on_request) {
        r->next = s->unanswered;
        s->unanswered = r;
        e->on_request(e->context, content, r);
        return;
    }
    if (valid)
        e->on_message(e->context, content);
    request_free(r);
}

status server_serve(server *s, call *c, nanos deadline, error *err)
{
    status rc = OK;
    pthread_mutex_lock(&s->lock);
    while (rc == OK && clock_now() < deadline) {
        request *r = s->first;
        if (!r) {
            rc = call_wait(c, &s->arrivals, &s->lock, deadline, err);
            continue;
        }
        if (!(s->first = r->next))
            s->last = &s->first;
        s->queued--;
        pthread_mutex_unlock(&s->lock);
        handle(s, r);
        pthread_mutex_lock(&s->lock);
    }
    pthread_mutex_unlock(&s->lock);
    return call_cancelled(c) ? ERR_CANCELLED : OK;
}

static atomic_bool has_routed;

#ifdef __SANITIZE_ADDRESS__
/*
 * zenoh-c 1.7.2 never frees a closed router, whose parts refer to one another. The leak check
 * passes over that library only in a process that had a router, and still covers our clients.
 */
const char *__lsan_default_suppressions(void)
{
    return has_routed ? "leak:libzenohc.so\n" : "";
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
#endif

static status open_router(server *s, const char *listen, const char *connect, error *err)
{
    z_owned_config_t config;
    status rc = zenoh_config_make(ZENOH_ROUTER, listen, NULL, &config, err);
    if (rc)
        return rc;
    if (connect) {
        jw_array(&s->draft, NULL);
        jw_string(&s->draft, NULL, connect);
        jw_end_array(&s->draft);
        zc_config_insert_json5(z_loan_mut(config), "connect/endpoints", buf_text(&s->draft));
    }
    has_routed = true;
    if (z_open(&s->session, z_move(config), NULL) != Z_OK)
        return error_set(
            err, ERR_UNREACHABLE,
            "cannot listen on %s%s%s; if the port is in use, give another with --listen", listen,
            connect ? " and link to " : "", connect ? connect : "");
    z_id_t id = z_info_zid(z_loan(s->session));
    z_owned_string_t text;
    z_id_to_string(&id, &text);
    text_copy(s->zid, sizeof s->zid,
              (span){z_string_data(z_loan(text)), z_string_len(z_loan(text))});
    z_drop(z_move(text));
    return OK;
}

status server_open(const char *listen, const char *connect, server **out, error *err)
{
    server *s = calloc(1, sizeof *s);
    if (!s)
        return error_memory(err);
    z_internal_null(&s->session);
    pthread_mutex_init(&s->lock, NULL);
    s->last = &s->first;
    s->types = registry_new();
    status rc = s->types ? open_router(s, listen, connect, err) : error_memory(err);
    if (rc) {
        server_close(s);
        return rc;
    }
    *out = s;
    return OK;
}

void server_close(server *s)
{
    if (!s)
        return;
    free_requests(s->unanswered);
    for (endpoint *e = s->endpoints; e; e = e->next) {
        z_drop(z_move(e->token));
        z_drop(z_move(e->publisher));
        z_drop(z_move(e->latched));
    }
    z_drop(z_move(s->session)); /* no callback runs after this */
    free_requests(s->first);
    for (endpoint *e = s->endpoints, *next; e; e = next) {
        next = e->next;
        free(e);
    }
    registry_free(s->types);
    buf_free(&s->draft);
    buf_free(&s->wire);
    pthread_mutex_destroy(&s->lock);
    free(s);
}

const ros_type *server_find_type(const server *s, const char *hash)
{
    for (const endpoint *e = s->endpoints; e; e = e->next)
        if (e->type && strcmp(e->type->hash, hash) == 0)
            return e->type;
    return NULL;
}

status server_check(const server *s, error *err)
{
    *err = s->failure;
    return err->code;
}

static void on_matching(const z_matching_status_t *state, void *publisher)
{
    ((endpoint *)publisher)->heard = state->matching;
}

/* Asking Zenoh at each tick would search every subscriber of the fleet. */
static z_result_t follow_matching(endpoint *e)
{
    z_owned_closure_matching_status_t callback;
    z_closure_matching_status(&callback, on_matching, NULL, e);
    return z_publisher_declare_background_matching_listener(z_loan(e->publisher), z_move(callback));
}

static z_result_t declare_publisher(endpoint *e, const z_loaned_keyexpr_t *key, qos quality)
{
    const z_loaned_session_t *session = z_loan(e->server->session);
    if (!quality.transient_local) {
        z_result_t result = z_declare_publisher(session, &e->publisher, key, NULL);
        return result == Z_OK ? follow_matching(e) : result;
    }
    e->heard = true;
    ze_advanced_publisher_options_t options;
    ze_advanced_publisher_options_default(&options);
    ze_advanced_publisher_cache_options_default(&options.cache);
    options.cache.max_samples = quality.depth;
    options.publisher_detection = true;
    return ze_declare_advanced_publisher(session, &e->latched, key, &options);
}

static z_result_t declare_entity(endpoint *e, const ros_endpoint *t, const z_loaned_keyexpr_t *key)
{
    const z_loaned_session_t *session = z_loan(e->server->session);
    if (t->kind == END_PUBLISHER)
        return declare_publisher(e, key, t->qos);
    if (t->kind == END_SUBSCRIBER) {
        z_owned_closure_sample_t callback;
        z_closure_sample(&callback, on_sample, NULL, e);
        return z_declare_background_subscriber(session, key, z_move(callback), NULL);
    }
    z_owned_closure_query_t callback;
    z_closure_query(&callback, on_query, NULL, e);
    z_queryable_options_t options;
    z_queryable_options_default(&options);
    options.complete = true;
    return z_declare_background_queryable(session, key, z_move(callback), &options);
}

/* The entity first and its token last, so that whoever sees the token can use it. */
static bool announce(endpoint *e, const ros_endpoint *t)
{
    buf key = {0}, text = {0};
    z_view_keyexpr_t view;
    bool declared = true;
    if (t->kind != END_NODE) {
        token_write_key(&key, t);
        declared = z_view_keyexpr_from_str(&view, buf_text(&key)) == Z_OK &&
                   declare_entity(e, t, z_loan(view)) == Z_OK;
    }
    token_write(&text, t);
    declared = declared && z_view_keyexpr_from_str(&view, buf_text(&text)) == Z_OK &&
               z_liveliness_declare_token(z_loan(e->server->session), &e->token, z_loan(view),
                                          NULL) == Z_OK;
    buf_free(&key);
    buf_free(&text);
    return declared;
}

/* Completes t and `start`, of which the caller set what is particular to the endpoint. */
static endpoint *declare(server_node *node, ros_endpoint t, endpoint start)
{
    server *s = node->server;
    type_query query = {.name = t.type, .hash = t.hash};
    if (s->failure.code || (t.type && registry_find(s->types, query, &start.type, &s->failure)))
        return NULL;
    endpoint *e = malloc(sizeof *e);
    if (!e) {
        error_memory(&s->failure);
        return NULL;
    }
    *e = start;
    e->server = s;
    e->next = s->endpoints;
    s->endpoints = e;
    z_internal_null(&e->token);
    z_internal_null(&e->publisher);
    z_internal_null(&e->latched);
    RAND_bytes(e->last.gid, sizeof e->last.gid);
    t.domain = node->domain;
    t.process = s->zid;
    t.node = node->name;
    t.node_id = node->id;
    t.entity_id = s->next_id++;
    t.hash = e->type ? e->type->hash : "";
    if (!announce(e, &t))
        error_set(&s->failure, ERR_SYSTEM, "Zenoh refused to declare %s", t.name ? t.name : t.node);
    return e;
}

void server_add_node(server_node *node)
{
    node->id = node->server->next_id;
    declare(node, (ros_endpoint){.kind = END_NODE}, (endpoint){0});
}

endpoint *server_publisher(server_node *node, const char *name, const char *type, qos quality)
{
    ros_endpoint t = {.kind = END_PUBLISHER, .name = name, .type = type, .qos = quality};
    return declare(node, t, (endpoint){0});
}

endpoint *server_custom_publisher(server_node *node, const char *name, const char *type,
                                  const char *definition)
{
    server *s = node->server;
    const ros_type *learnt = NULL;
    if (s->failure.code ||
        registry_learn_text(s->types, type, span_of(definition), &learnt, &s->failure))
        return NULL;
    ros_endpoint t = {.kind = END_PUBLISHER, .name = name, .type = type, .qos = QOS_DEFAULT};
    t.hash = learnt->hash;
    return declare(node, t, (endpoint){0});
}

void server_subscribe(server_node *node, const char *name, const char *type,
                      message_handler *handler, void *context)
{
    declare(node,
            (ros_endpoint){.kind = END_SUBSCRIBER, .name = name, .type = type, .qos = QOS_DEFAULT},
            (endpoint){.on_message = handler, .context = context});
}

void server_service(server_node *node, const char *name, const char *type, request_handler *handler,
                    void *context)
{
    declare(node,
            (ros_endpoint){.kind = END_SERVER, .name = name, .type = type, .qos = QOS_DEFAULT},
            (endpoint){.on_request = handler, .context = context});
}

bool server_is_heard(const endpoint *publisher)
{
    return publisher->heard;
}

buf *server_draft(server *s)
{
    s->draft.size = 0;
    jw_object(&s->draft, NULL);
    return &s->draft;
}

/* Turns the draft into a payload, and `from` into an attachment. */
static bool seal(server *s, const ros_type *type, attachment *from, z_owned_bytes_t *payload,
                 z_owned_bytes_t *attached)
{
    error err;
    jw_end_object(&s->draft);
    s->wire.size = 0;
    encode_options options = {.format = FORMAT_CDR};
    if (encode_text(&s->wire, type, buf_span(&s->draft), options, &err)) {
        fprintf(stderr, "rosgate sim: %s: %s\n", type->name, err.text);
        return false;
    }
    char bytes[ATTACHMENT_MAX];
    from->time = clock_wall();
    z_bytes_copy_from_buf(attached, (uint8_t *)bytes,
                          attachment_write(bytes, from, LAYOUT_CURRENT));
    z_bytes_copy_from_buf(payload, (uint8_t *)s->wire.data, s->wire.size);
    return true;
}

void server_publish(endpoint *publisher)
{
    z_owned_bytes_t payload, attached;
    if (!publisher)
        return;
    publisher->last.sequence++;
    if (!seal(publisher->server, publisher->type, &publisher->last, &payload, &attached))
        return;
    ze_advanced_publisher_put_options_t options;
    ze_advanced_publisher_put_options_default(&options);
    options.put_options.attachment = z_move(attached);
    if (z_internal_check(publisher->latched))
        ze_advanced_publisher_put(z_loan(publisher->latched), z_move(payload), &options);
    else
        z_publisher_put(z_loan(publisher->publisher), z_move(payload), &options.put_options);
}

void server_reply(request *r)
{
    server *s = r->endpoint->server;
    z_owned_bytes_t payload, attached;
    if (seal(s, type_part(r->endpoint->type, "response_message"), &r->sender, &payload,
             &attached)) {
        z_query_reply_options_t options;
        z_query_reply_options_default(&options);
        options.attachment = z_move(attached);
        z_query_reply(z_loan(r->query), z_query_keyexpr(z_loan(r->query)), z_move(payload),
                      &options);
    }
    request **at = &s->unanswered;
    while (*at != r)
        at = &(*at)->next;
    *at = r->next;
    request_free(r);
}
