/*
 * A router numbers each token that it sends to a subscribed session, in a time that grows with
 * those before it, and routes nothing meanwhile. It also searches all of them whenever any token
 * is withdrawn. So the connection subscribes to changes alone, and a second session, which has no
 * subscriber, then asks for the tokens that exist. In that order nothing falls between the two.
 */
#include "link/zenoh/discovery.h"

#include <stdlib.h>

/* Less than the 10 s after which the library ends a liveliness query as if it were answered. */
enum { ANSWER_TIMEOUT_MS = 9500, FLAVOURS = 2 };

/* The router answers in order, so the end of this empty query follows all that was asked before. */
#define BARRIER "@rosgate/barrier"

static const char *const all_tokens[FLAVOURS] = {RMW_TOKENS, BRIDGE_TOKENS};

/*
 * These few come with the subscription, and so show that the router's access rules allow one.
 * Zenoh 1.7.2 would also miss the end of a bridge's own token, unless it had come that way.
 */
static const char *const owner_tokens[FLAVOURS] = {RMW_NODE_TOKENS, BRIDGE_OWN_TOKENS};

typedef struct census {
    task task;
    call call;
    size_t awaited;
    atomic_bool subscribed, listed; /* a token has come in that way */
    /* The connection's lock guards the rest. */
    size_t answered;
    map withdrawn; /* until ready, since the list may be older than these changes */
} census;

/* Our own tokens, also those of a lost session that the router has yet to miss. */
static bool is_ours(const connection *cn, span text)
{
    return memmem(text.data, text.size, cn->node, strlen(cn->node));
}

static void on_change(z_loaned_sample_t *sample, void *context)
{
    census *all = context;
    connection *cn = all->task.connection;
    span text = zenoh_key_text(z_sample_keyexpr(sample));
    bool alive = z_sample_kind(sample) == Z_SAMPLE_KIND_PUT;
    if (is_ours(cn, text))
        return;
    pthread_mutex_lock(&cn->lock);
    all->subscribed = true;
    if (!alive && !cn->ready) {
        map_entry *entry = map_put(&all->withdrawn, text);
        if (entry)
            entry->value = all;
        cn->directory.incomplete |= !entry;
    }
    directory_update(&cn->directory, text, alive);
    pthread_mutex_unlock(&cn->lock);
}

static void on_listed(z_loaned_sample_t *sample, void *context)
{
    census *all = context;
    connection *cn = all->task.connection;
    span text = zenoh_key_text(z_sample_keyexpr(sample));
    if (z_sample_kind(sample) != Z_SAMPLE_KIND_PUT || is_ours(cn, text))
        return;
    pthread_mutex_lock(&cn->lock);
    all->listed = true;
    if (!cn->ready && !map_get(&all->withdrawn, text))
        directory_update(&cn->directory, text, true);
    pthread_mutex_unlock(&cn->lock);
}

static void on_reply(z_loaned_reply_t *reply, void *context)
{
    if (z_reply_is_ok(reply))
        on_listed(z_reply_ok_mut(reply), context);
    else
        connection_end_silent(((census *)context)->task.connection);
}

static void on_replies_end(void *context)
{
    census *all = context;
    connection *cn = all->task.connection;
    pthread_mutex_lock(&cn->lock);
    all->answered++;
    waitlist_wake(&all->task.waiters);
    pthread_mutex_unlock(&cn->lock);
    task_release(all);
}

static bool ask(census *all, const z_loaned_session_t *session, const char *pattern)
{
    z_view_keyexpr_t key;
    z_owned_closure_reply_t closure;
    z_liveliness_get_options_t options = {.timeout_ms = ANSWER_TIMEOUT_MS};
    z_view_keyexpr_from_str(&key, pattern);
    z_closure_reply(&closure, on_reply, on_replies_end, task_retain(&all->task));
    return z_liveliness_get(session, z_loan(key), z_move(closure), &options) == Z_OK;
}

/* Waits until that many more queries have ended. False if the connection ends first. */
static bool await_answers(census *all, size_t count)
{
    connection *cn = all->task.connection;
    error ignored;
    all->awaited += count;
    pthread_mutex_lock(&cn->lock);
    while (all->answered < all->awaited && !cn->lost.code)
        call_wait(&all->call, &all->task.waiters, &cn->lock, NEVER, &ignored);
    bool answered = !cn->lost.code;
    pthread_mutex_unlock(&cn->lock);
    return answered;
}

/* Subscribes to both flavours, until the connection's session closes. */
static bool subscribe(census *all, const char *const patterns[FLAVOURS], bool history,
                      void (*handler)(z_loaned_sample_t *sample, void *context))
{
    for (size_t i = 0; i < FLAVOURS; i++) {
        z_view_keyexpr_t key;
        z_owned_closure_sample_t closure;
        z_liveliness_subscriber_options_t options = {.history = history};
        z_view_keyexpr_from_str(&key, patterns[i]);
        z_closure_sample(&closure, handler, task_release, task_retain(&all->task));
        if (z_liveliness_declare_background_subscriber(z_loan(all->task.connection->session),
                                                       z_loan(key), z_move(closure), &options))
            return false;
    }
    return true;
}

/* False unless the list is known to be whole. Access rules can deny the query, or the changes. */
static bool list_aside(census *all, const z_loaned_session_t *aside)
{
    connection *cn = all->task.connection;
    z_owned_subscriber_t transport;
    if (!all->subscribed || !connection_end_with(cn, aside, &transport))
        return false;
    for (size_t i = 0; i < FLAVOURS; i++)
        if (!ask(all, aside, all_tokens[i]))
            connection_end(cn);
    bool whole = await_answers(all, FLAVOURS) && zenoh_has_router(aside) && all->listed;
    z_drop(z_move(transport));
    return whole;
}

static bool list_by_subscribing(census *all)
{
    return subscribe(all, all_tokens, true, on_listed) &&
           ask(all, z_loan(all->task.connection->session), BARRIER) && await_answers(all, 1);
}

/* Two sessions cannot share an id or a port. */
static bool is_for_one_session(const connection *cn, const z_loaned_config_t *config)
{
    z_owned_string_t id;
    bool unset = zc_config_get_from_str(config, "id", &id) == Z_OK &&
                 span_is((span){z_string_data(z_loan(id)), z_string_len(z_loan(id))}, "null");
    z_drop(z_move(id));
    return !unset || strstr(cn->endpoint, "bind=");
}

static bool open_aside(const connection *cn, z_owned_session_t *out)
{
    z_owned_config_t config;
    error reported; /* by the connection's own session */
    z_internal_null(out);
    bool opened =
        zenoh_config_make(ZENOH_CLIENT, cn->endpoint, cn->config_file, &config, &reported) == OK &&
        !is_for_one_session(cn, z_loan(config)) && z_open(out, z_move(config), NULL) == Z_OK;
    z_drop(z_move(config));
    return opened;
}

static void run_census(task *t)
{
    census *all = (census *)t;
    connection *cn = t->connection;
    z_owned_session_t aside;
    bool opened = open_aside(cn, &aside);
    bool whole = await_answers(all, 1) && /* the barrier of census_start */
                 ((opened && list_aside(all, z_loan(aside))) || list_by_subscribing(all));
    if (!whole)
        connection_end(cn);
    cn->heard = clock_now();
    pthread_mutex_lock(&cn->lock);
    cn->ready = !cn->lost.code;
    map_free(&all->withdrawn, NULL);
    waitlist_wake(&cn->waiters);
    pthread_mutex_unlock(&cn->lock);
    z_drop(z_move(aside));
}

static void destroy_census(task *t)
{
    map_free(&((census *)t)->withdrawn, NULL);
    call_destroy(&((census *)t)->call);
}

bool census_start(connection *cn)
{
    error ignored;
    census *all = calloc(1, sizeof *all);
    if (!all)
        return false;
    call_init(&all->call, NULL, NULL);
    task_init(&all->task, cn, run_census, destroy_census);
    bool started = subscribe(all, owner_tokens, true, on_change) &&
                   subscribe(all, all_tokens, false, on_change) &&
                   ask(all, z_loan(cn->session), BARRIER) &&
                   task_post(&all->task, LANE_BULK, &ignored) == OK;
    task_release(all);
    return started;
}
