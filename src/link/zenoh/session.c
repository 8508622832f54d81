#include "link/zenoh/connection.h"

#include "base/tcp.h"
#include "base/text.h"
#include "link/zenoh/exchange.h"

#include <stdio.h>
#include <stdlib.h>

span zenoh_key_text(const z_loaned_keyexpr_t *key)
{
    z_view_string_t text;
    z_keyexpr_as_view_string(key, &text);
    return (span){z_string_data(z_loan(text)), z_string_len(z_loan(text))};
}

void zenoh_id_text(z_id_t id, char out[ZID_TEXT_SIZE])
{
    z_owned_string_t text;
    z_id_to_string(&id, &text);
    text_copy(out, ZID_TEXT_SIZE, (span){z_string_data(z_loan(text)), z_string_len(z_loan(text))});
    z_drop(z_move(text));
}

static void note_transport(const z_id_t *id, void *found)
{
    (void)id;
    *(bool *)found = true;
}

bool zenoh_has_router(const z_loaned_session_t *handle)
{
    bool found = false;
    z_owned_closure_zid_t closure;
    for (int peers = 0; peers < 2 && !found; peers++) {
        z_closure_zid(&closure, note_transport, NULL, &found);
        (peers ? z_info_peers_zid : z_info_routers_zid)(handle, z_move(closure));
    }
    return found;
}

void session_disown(zenoh_session *s)
{
    if (!s || --s->references > 0)
        return;
    for (size_t i = 0; i < QUEUES; i++)
        pthread_cond_destroy(&s->queues[i].has_work);
    pthread_rwlock_destroy(&s->handle_lock);
    free(s);
}

zenoh_session *session_retain(zenoh_session *s)
{
    connection_retain(s->connection);
    s->references++;
    return s;
}

void session_release(zenoh_session *s)
{
    zenoh_connection *cn = s ? s->connection : NULL;
    session_disown(s);
    connection_release(cn);
}

void session_end_locked(zenoh_session *s, const error *why)
{
    if (s->lost.code)
        return;
    s->lost = *why;
    waitlist_wake(&s->connection->waiters);
    for (task *t = LIST_FIRST(&s->tasks); t; t = LIST_NEXT(t, in_session))
        waitlist_wake(&t->waiters);
    for (watch *w = LIST_FIRST(&s->watches); w; w = LIST_NEXT(w, in_list))
        w->lost(w->context, why);
    for (size_t i = 0; i < QUEUES; i++)
        pthread_cond_signal(&s->queues[i].has_work);
}

static void end_because(zenoh_session *s, const error *why)
{
    connection_lock(s->connection);
    bool control = s == s->connection->control;
    if (!control)
        session_end_locked(s, why);
    connection_unlock(s->connection);
    if (control)
        connection_end_because(s->connection, why);
}

void session_lose(zenoh_session *s)
{
    error why;
    connection_report_loss(s->connection, &why);
    end_because(s, &why);
}

void session_abort(zenoh_session *s)
{
    connection_lock(s->connection);
    bool has_socket = *s->local && !s->lost.code;
    connection_unlock(s->connection);
    if (has_socket)
        tcp_abort(s->local, s->remote);
    session_lose(s);
}

status session_report_loss(const zenoh_session *s, error *err)
{
    return s->lost.code ? error_set(err, s->lost.code, "%s", s->lost.text) : OK;
}

status session_check(zenoh_session *s, error *err)
{
    pthread_rwlock_rdlock(&s->handle_lock);
    bool found = z_internal_check(s->handle) && zenoh_has_router(z_loan(s->handle));
    pthread_rwlock_unlock(&s->handle_lock);
    if (!found)
        session_lose(s);
    connection_lock(s->connection);
    status rc = session_report_loss(s, err);
    connection_unlock(s->connection);
    return rc;
}

status session_watch(zenoh_session *s, watch *w, error *err)
{
    connection_lock(s->connection);
    status rc = session_report_loss(s, err);
    if (rc == OK)
        LIST_INSERT_HEAD(&s->watches, w, in_list);
    connection_unlock(s->connection);
    return rc;
}

void session_unwatch(zenoh_session *s, watch *w)
{
    connection_lock(s->connection);
    LIST_REMOVE(w, in_list);
    connection_unlock(s->connection);
}

static void on_transport(z_loaned_sample_t *change, void *s)
{
    if (z_sample_kind(change) == Z_SAMPLE_KIND_DELETE)
        session_lose(s);
}

static void release_context(void *s)
{
    session_release(s);
}

/* Where the library describes a handle's own transports. */
static void name_transports(const z_loaned_session_t *handle, const char *below, char text[128],
                            z_view_keyexpr_t *out)
{
    char zid[ZID_TEXT_SIZE];
    zenoh_id_text(z_info_zid(handle), zid);
    snprintf(text, 128, "@/%s/session/transport/unicast/%s", zid, below);
    z_view_keyexpr_from_str(out, text);
}

bool session_lose_with(zenoh_session *s, const z_loaned_session_t *handle,
                       z_owned_subscriber_t *out)
{
    char text[128];
    z_view_keyexpr_t key;
    z_owned_closure_sample_t closure;
    z_subscriber_options_t local = {.allowed_origin = Z_LOCALITY_SESSION_LOCAL};
    name_transports(handle, "**", text, &key);
    z_closure_sample(&closure, on_transport, release_context, session_retain(s));
    return z_declare_subscriber(handle, out, z_loan(key), z_move(closure), &local) == Z_OK;
}

/* The address in a locator such as tcp/1.2.3.4:7447?prio=1. */
static void read_locator(value locator, char *out, size_t size)
{
    char text[ENDPOINT_MAX];
    const char *slash = strchr(value_text(locator, text, sizeof text), '/');
    text_copy(out, size, slash ? (span){slash + 1, strcspn(slash + 1, "?#")} : span_of(""));
}

static void on_link(z_loaned_reply_t *reply, void *context)
{
    zenoh_session *s = context;
    const z_loaned_sample_t *ok = z_reply_ok(reply);
    sample *json = ok ? payload_sample(z_sample_payload(ok), NULL) : NULL;
    value link;
    error ignored;
    connection_lock(s->connection);
    if (json && !*s->local && value_open_json(json->message.bytes, &link, &ignored) == OK) {
        read_locator(value_get(link, "src"), s->local, sizeof s->local);
        read_locator(value_get(link, "dst"), s->remote, sizeof s->remote);
    }
    connection_unlock(s->connection);
    sample_free(json);
}

static void learn_addresses(zenoh_session *s)
{
    char text[128];
    z_view_keyexpr_t key;
    z_owned_closure_reply_t closure;
    z_get_options_t options;
    z_get_options_default(&options);
    options.allowed_destination = Z_LOCALITY_SESSION_LOCAL;
    name_transports(z_loan(s->handle), "*/link/*", text, &key);
    z_closure_reply(&closure, on_link, release_context, session_retain(s));
    z_get(z_loan(s->handle), z_loan(key), "", z_move(closure), &options);
}

static void drop_key(void *key)
{
    if (key)
        z_drop(z_move(*(z_owned_keyexpr_t *)key));
    free(key);
}

static void free_spares(void *first)
{
    for (spare_token *spare = first, *next; spare; spare = next) {
        next = spare->next;
        free(spare);
    }
}

static void drop_token(void *declared)
{
    if (declared)
        z_drop(z_move(*(z_owned_liveliness_token_t *)declared));
    free(declared);
}

static status open_session(zenoh_session *s, z_owned_subscriber_t *transport, error *err)
{
    status rc = z_internal_check(s->handle) ? OK : s->open(s, err);
    if (rc)
        return rc;
    if (!session_lose_with(s, z_loan(s->handle), transport))
        return connection_report_loss(s->connection, err);
    learn_addresses(s);
    return session_check(s, err);
}

/* The session's whole life. */
static void *run_session(void *argument)
{
    zenoh_session *s = argument;
    zenoh_connection *cn = s->connection;
    z_owned_subscriber_t transport;
    z_internal_null(&transport);
    error why;
    if (open_session(s, &transport, &why))
        end_because(s, &why);
    connection_lock(cn);
    s->ready = true;
    waitlist_wake(&cn->waiters);
    connection_unlock(cn);
    session_serve_queue(&s->queues[QUEUE_DECLARATIONS]);
    /* Closing at once also keeps the library from reconnecting behind our back. */
    if (z_internal_check(s->handle))
        z_close(z_loan_mut(s->handle), NULL);
    for (size_t i = QUEUE_DECLARATIONS + 1; i < QUEUES; i++)
        if (s->queues[i].started)
            pthread_join(s->queues[i].thread, NULL);
    z_drop(z_move(transport));
    map_free(&s->kept_tokens, drop_token);
    map_free(&s->spare_tokens, free_spares);
    map_free(&s->kept_keys, drop_key);
    z_owned_session_t handle;
    pthread_rwlock_wrlock(&s->handle_lock);
    z_take(&handle, z_move(s->handle));
    pthread_rwlock_unlock(&s->handle_lock);
    z_drop(z_move(handle));
    connection_lock(cn);
    cn->sessions_running--;
    waitlist_wake(&cn->waiters);
    connection_unlock(cn);
    session_release(s);
    return NULL;
}

zenoh_session *session_new(zenoh_connection *cn, z_owned_session_t *handle, session_opener *open)
{
    zenoh_session *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->connection = cn;
    s->references = 1;
    s->open = open;
    z_internal_null(&s->handle);
    if (handle)
        z_take(&s->handle, z_move(*handle));
    pthread_rwlock_init(&s->handle_lock, NULL);
    for (size_t i = 0; i < QUEUES; i++) {
        s->queues[i].session = s;
        TAILQ_INIT(&s->queues[i].tasks);
        pthread_cond_init(&s->queues[i].has_work, NULL);
    }
    s->queues[QUEUE_DECLARATIONS].started = true;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_session, session_retain(s)) == 0) {
        pthread_detach(thread);
        cn->sessions_running++;
        return s;
    }
    if (handle)
        z_take(handle, z_move(s->handle));
    session_release(s); /* the thread's; the caller holds the connection too */
    session_disown(s);
    return NULL;
}
