#include "link/zenoh/connection.h"

#include "base/log.h"
#include "base/text.h"
#include "link/zenoh/discovery.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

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

connection *connection_retain(connection *cn)
{
    cn->references++;
    return cn;
}

static void release_graph(void *g)
{
    graph_release(g);
}

void connection_release(connection *cn)
{
    if (!cn || --cn->references > 0)
        return;
    directory_free(&cn->directory);
    map_free(&cn->graphs, release_graph);
    map_free(&cn->publishers, free);
    map_free(&cn->latched_readers, NULL);
    for (size_t i = 0; i < LANES; i++)
        pthread_cond_destroy(&cn->lanes[i].has_work);
    pthread_rwlock_destroy(&cn->session_lock);
    pthread_mutex_destroy(&cn->lock);
    free(cn->config_file);
    free(cn);
}

static void release_context(void *cn)
{
    connection_release(cn);
}

static void end_because(connection *cn, const error *why)
{
    pthread_mutex_lock(&cn->lock);
    if (!cn->lost.code) {
        log_debug("%s", why->text);
        cn->lost = *why;
        waitlist_wake(&cn->waiters);
        for (task *t = LIST_FIRST(&cn->tasks); t; t = LIST_NEXT(t, in_connection))
            waitlist_wake(&t->waiters);
        for (watch *w = LIST_FIRST(&cn->watches); w; w = LIST_NEXT(w, in_connection))
            w->lost(w->context, why);
        for (size_t i = 0; i < LANES; i++)
            pthread_cond_signal(&cn->lanes[i].has_work);
    }
    pthread_mutex_unlock(&cn->lock);
}

void connection_end(connection *cn)
{
    error why;
    error_set(&why, ERR_LINK_LOST,
              "the connection to the Zenoh router at %s was lost; the next call reconnects",
              cn->address);
    end_because(cn, &why);
}

/* The caller holds the lock. */
static status report_loss(const connection *cn, error *err)
{
    return cn->lost.code ? error_set(err, cn->lost.code, "%s", cn->lost.text) : OK;
}

static void note_transport(const z_id_t *id, void *found)
{
    (void)id;
    *(bool *)found = true;
}

bool zenoh_has_router(const z_loaned_session_t *session)
{
    bool found = false;
    z_owned_closure_zid_t closure;
    for (int peers = 0; peers < 2 && !found; peers++) {
        z_closure_zid(&closure, note_transport, NULL, &found);
        (peers ? z_info_peers_zid : z_info_routers_zid)(session, z_move(closure));
    }
    return found;
}

status connection_check(connection *cn, error *err)
{
    pthread_rwlock_rdlock(&cn->session_lock);
    bool found = z_internal_check(cn->session) && zenoh_has_router(z_loan(cn->session));
    pthread_rwlock_unlock(&cn->session_lock);
    if (!found)
        connection_end(cn);
    pthread_mutex_lock(&cn->lock);
    status rc = report_loss(cn, err);
    pthread_mutex_unlock(&cn->lock);
    return rc;
}

bool connection_is_up(connection *cn)
{
    pthread_mutex_lock(&cn->lock);
    bool up = cn->ready && !cn->lost.code;
    pthread_mutex_unlock(&cn->lock);
    return up;
}

bool connection_has_ended(connection *cn)
{
    pthread_mutex_lock(&cn->lock);
    bool ended = cn->lost.code != OK;
    pthread_mutex_unlock(&cn->lock);
    return ended;
}

static status report_silence(const connection *cn, status code, error *err)
{
    return error_set(err, code,
                     "the Zenoh router at %s did not answer in time; check the network, and that "
                     "the router is not stopped",
                     cn->address);
}

void connection_end_silent(connection *cn)
{
    error why;
    report_silence(cn, ERR_UNREACHABLE, &why);
    end_because(cn, &why);
}

status connection_wait_ready(connection *cn, call *c, nanos deadline, error *err)
{
    status rc = OK;
    pthread_mutex_lock(&cn->lock);
    while (rc == OK && !cn->ready && !cn->lost.code)
        rc = call_wait(c, &cn->waiters, &cn->lock, deadline, err);
    if (rc == OK)
        rc = report_loss(cn, err);
    if (rc == OK && cn->directory.incomplete)
        rc = error_set(err, ERR_LIMIT, "the Zenoh network at %s has more than %d ROS endpoints",
                       cn->address, DIRECTORY_MAX);
    pthread_mutex_unlock(&cn->lock);
    if (rc == ERR_LIMIT)
        connection_end(cn); /* the next call counts again */
    return rc == ERR_TIMEOUT ? report_silence(cn, ERR_UNREACHABLE, err) : rc;
}

void connection_wait_closed(connection *cn, nanos deadline)
{
    call c;
    error ignored;
    call_init(&c, NULL, NULL);
    pthread_mutex_lock(&cn->lock);
    while (!cn->closed && call_wait(&c, &cn->waiters, &cn->lock, deadline, &ignored) == OK)
        continue;
    pthread_mutex_unlock(&cn->lock);
    call_destroy(&c);
}

status connection_watch(connection *cn, watch *w, error *err)
{
    pthread_mutex_lock(&cn->lock);
    status rc = report_loss(cn, err);
    if (rc == OK)
        LIST_INSERT_HEAD(&cn->watches, w, in_connection);
    pthread_mutex_unlock(&cn->lock);
    return rc;
}

void connection_unwatch(connection *cn, watch *w)
{
    pthread_mutex_lock(&cn->lock);
    LIST_REMOVE(w, in_connection);
    pthread_mutex_unlock(&cn->lock);
}

void task_init(task *t, connection *cn, void (*run)(task *t), void (*destroy)(task *t))
{
    t->connection = connection_retain(cn);
    t->run = run;
    t->destroy = destroy;
    t->references = 1;
    pthread_mutex_lock(&cn->lock);
    LIST_INSERT_HEAD(&cn->tasks, t, in_connection);
    pthread_mutex_unlock(&cn->lock);
}

task *task_retain(task *t)
{
    t->references++;
    return t;
}

void task_release(void *context)
{
    task *t = context;
    if (--t->references > 0)
        return;
    connection *cn = t->connection;
    pthread_mutex_lock(&cn->lock);
    LIST_REMOVE(t, in_connection);
    pthread_mutex_unlock(&cn->lock);
    if (t->destroy)
        t->destroy(t);
    free(t);
    connection_release(cn);
}

/* Runs tasks until the connection ends, and then drops those that are left. */
static void *serve_lane(void *argument)
{
    lane *l = argument;
    connection *cn = l->connection;
    pthread_mutex_lock(&cn->lock);
    while (!cn->lost.code || !TAILQ_EMPTY(&l->tasks)) {
        task *t = TAILQ_FIRST(&l->tasks);
        if (!t) {
            pthread_cond_wait(&l->has_work, &cn->lock);
            continue;
        }
        TAILQ_REMOVE(&l->tasks, t, in_queue);
        t->queued_on = NULL;
        void (*run)(task *) = cn->lost.code ? NULL : t->run;
        pthread_mutex_unlock(&cn->lock);
        if (run)
            run(t);
        task_release(t);
        pthread_mutex_lock(&cn->lock);
    }
    pthread_mutex_unlock(&cn->lock);
    return NULL;
}

status task_post(task *t, lane_kind kind, error *err)
{
    connection *cn = t->connection;
    lane *l = &cn->lanes[kind];
    pthread_mutex_lock(&cn->lock);
    status rc = report_loss(cn, err);
    if (rc == OK && !l->started && !(l->started = !pthread_create(&l->thread, NULL, serve_lane, l)))
        rc = error_set(err, ERR_SYSTEM, "rosgate could not start a thread");
    if (rc == OK) {
        t->queued_on = l;
        task_retain(t);
        TAILQ_INSERT_TAIL(&l->tasks, t, in_queue);
    }
    pthread_mutex_unlock(&cn->lock);
    pthread_cond_signal(&l->has_work);
    return rc;
}

void task_withdraw(task *t)
{
    pthread_mutex_lock(&t->connection->lock);
    if (t->queued_on) {
        TAILQ_REMOVE(&t->queued_on->tasks, t, in_queue);
        t->queued_on = NULL;
        t->references--; /* the queue's; the caller has another */
    }
    pthread_mutex_unlock(&t->connection->lock);
}

void task_finish(task *t)
{
    pthread_mutex_lock(&t->connection->lock);
    t->done = true;
    waitlist_wake(&t->waiters);
    pthread_mutex_unlock(&t->connection->lock);
}

status task_wait(task *t, call *c, nanos deadline, error *err)
{
    connection *cn = t->connection;
    status rc = OK;
    pthread_mutex_lock(&cn->lock);
    while (rc == OK && !t->done && !cn->lost.code)
        rc = call_wait(c, &t->waiters, &cn->lock, deadline, err);
    rc = t->done ? OK : rc ? rc : report_loss(cn, err);
    pthread_mutex_unlock(&cn->lock);
    return rc == ERR_TIMEOUT ? report_silence(cn, ERR_TIMEOUT, err) : rc;
}

static void on_transport(z_loaned_sample_t *sample, void *cn)
{
    if (z_sample_kind(sample) == Z_SAMPLE_KIND_DELETE)
        connection_end(cn);
}

static void tell_watches(void *context, const token *t)
{
    const connection *cn = context;
    for (watch *w = LIST_FIRST(&cn->watches); w; w = LIST_NEXT(w, in_connection))
        if (w->endpoint_added)
            w->endpoint_added(w->context, t);
}

bool connection_end_with(connection *cn, const z_loaned_session_t *session,
                         z_owned_subscriber_t *out)
{
    char zid[ZID_TEXT_SIZE], transports[128];
    zenoh_id_text(z_info_zid(session), zid);
    snprintf(transports, sizeof transports, "@/%s/session/transport/unicast/**", zid);
    z_view_keyexpr_t key;
    z_owned_closure_sample_t closure;
    z_subscriber_options_t local = {.allowed_origin = Z_LOCALITY_SESSION_LOCAL};
    z_view_keyexpr_from_str(&key, transports);
    z_closure_sample(&closure, on_transport, release_context, connection_retain(cn));
    return z_declare_subscriber(session, out, z_loan(key), z_move(closure), &local) == Z_OK;
}

static status open_session(connection *cn, z_owned_subscriber_t *transport, error *err)
{
    z_owned_config_t config;
    status rc = zenoh_config_make(ZENOH_CLIENT, cn->endpoint, cn->config_file, &config, err);
    if (rc)
        return rc;
    if (z_open(&cn->session, z_move(config), NULL) == Z_OK) {
        zenoh_id_text(z_info_zid(z_loan(cn->session)), cn->zid);
        cn->opened = clock_wall();
        log_debug("opened a session with the Zenoh router at %s", cn->address);
        if (connection_end_with(cn, z_loan(cn->session), transport) && census_start(cn))
            return connection_check(cn, err);
    }
    return error_set(err, ERR_UNREACHABLE,
                     "cannot connect to a Zenoh router at %s. Start one on the robot (`ros2 run "
                     "rmw_zenoh_cpp rmw_zenohd`, or zenoh-bridge-ros2dds) and check the endpoint%s",
                     cn->address,
                     cn->config_file ? ", and the certificates and credentials in zenoh_config"
                                     : "");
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

/* The session's whole life. */
static void *run_session(void *argument)
{
    connection *cn = argument;
    z_owned_subscriber_t transport;
    z_internal_null(&transport);
    error why;
    if (open_session(cn, &transport, &why))
        end_because(cn, &why);
    serve_lane(&cn->lanes[LANE_CONTROL]);
    /* Closing at once also keeps the library from reconnecting behind our back. */
    if (z_internal_check(cn->session))
        z_close(z_loan_mut(cn->session), NULL);
    for (size_t i = LANE_CONTROL + 1; i < LANES; i++)
        if (cn->lanes[i].started)
            pthread_join(cn->lanes[i].thread, NULL);
    z_drop(z_move(transport));
    map_free(&cn->kept_tokens, drop_token);
    map_free(&cn->spare_tokens, free_spares);
    map_free(&cn->kept_keys, drop_key);
    z_owned_session_t session;
    pthread_rwlock_wrlock(&cn->session_lock);
    z_take(&session, z_move(cn->session));
    pthread_rwlock_unlock(&cn->session_lock);
    z_drop(z_move(session));
    pthread_mutex_lock(&cn->lock);
    cn->closed = true;
    waitlist_wake(&cn->waiters);
    pthread_mutex_unlock(&cn->lock);
    connection_release(cn);
    return NULL;
}

connection *connection_new(const char *endpoint, const char *config_file, const char *node)
{
    connection *cn = calloc(1, sizeof *cn);
    if (!cn)
        return NULL;
    text_copy(cn->endpoint, sizeof cn->endpoint, span_of(endpoint));
    text_copy(cn->address, sizeof cn->address, zenoh_endpoint_shown(endpoint));
    text_copy(cn->node, sizeof cn->node, span_of(node));
    z_internal_null(&cn->session);
    pthread_rwlock_init(&cn->session_lock, NULL);
    pthread_mutex_init(&cn->lock, NULL);
    cn->directory = (directory){.added = tell_watches, .context = cn};
    for (size_t i = 0; i < LANES; i++) {
        cn->lanes[i].connection = cn;
        TAILQ_INIT(&cn->lanes[i].tasks);
        pthread_cond_init(&cn->lanes[i].has_work, NULL);
    }
    cn->lanes[LANE_CONTROL].started = true;
    cn->references = 2; /* the caller's and the thread's */
    pthread_t thread;
    if (getrandom(cn->gid, sizeof cn->gid, 0) == sizeof cn->gid &&
        (!config_file || (cn->config_file = strdup(config_file))) &&
        pthread_create(&thread, NULL, run_session, cn) == 0) {
        pthread_detach(thread);
        return cn;
    }
    cn->references = 1;
    connection_release(cn);
    return NULL;
}
