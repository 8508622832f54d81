#include "link/zenoh/listening.h"

#include <stdlib.h>

/* Zenoh numbers a session's keys with 16 bits. */
enum { KEPT_KEYS_MAX = 20000 };

/* A subscriber, a token or both. */
struct listener {
    task task;
    z_owned_subscriber_t subscriber;
    z_owned_liveliness_token_t token;
    const char *token_text;
    spare_token *spare; /* the text that was declared */
    bool declared;
    pthread_mutex_t lock; /* guards the rest, and is held while the handler runs */
    listener_handler *handler;
    void *context;
    bool ended;
    char key[];
};

static void on_sample(z_loaned_sample_t *s, void *context)
{
    listener *l = context;
    pthread_mutex_lock(&l->lock);
    if (!l->ended)
        l->handler(l->context, s);
    pthread_mutex_unlock(&l->lock);
}

/*
 * Zenoh 1.7.2 numbers the part of a subscriber's key before its first wildcard. It forgets the
 * number with the subscriber, yet goes on using it, so that wider subscriptions miss those keys.
 * Holding a declaration of that part keeps the number alive.
 */
static void keep_key(connection *cn, const char *key)
{
    span fixed = {key, strcspn(key, "*$")};
    while (key[fixed.size] && fixed.size && key[fixed.size] != '/')
        fixed.size--;
    map_entry *entry = fixed.size ? map_put(&cn->kept_keys, fixed) : NULL;
    z_view_keyexpr_t view;
    if (entry && !entry->value && z_view_keyexpr_from_str(&view, entry->key) == Z_OK &&
        (entry->value = malloc(sizeof(z_owned_keyexpr_t))))
        z_declare_keyexpr(z_loan(cn->session), entry->value, z_loan(view));
    if (cn->kept_keys.count > KEPT_KEYS_MAX)
        connection_end(cn);
}

static bool declare_token(connection *cn, const char *text, z_owned_liveliness_token_t *out)
{
    z_view_keyexpr_t key;
    z_internal_null(out);
    return z_view_keyexpr_from_str(&key, text) == Z_OK &&
           z_liveliness_declare_token(z_loan(cn->session), out, z_loan(key), NULL) == Z_OK;
}

/*
 * Zenoh 1.7.2 never frees a token's key, here or in the router. So a token that has been withdrawn
 * is declared again by the next listener on the same key, in place of one with a new entity id.
 */
static bool declare_own_token(connection *cn, listener *l)
{
    map_entry *entry = map_put(&cn->spare_tokens, span_of(l->key));
    if (!entry)
        return false;
    spare_token *spare = entry->value;
    if (spare)
        entry->value = spare->next;
    else if ((spare = malloc(sizeof *spare + strlen(l->token_text) + 1)))
        memcpy(spare->text, l->token_text, strlen(l->token_text) + 1);
    l->spare = spare;
    return spare && declare_token(cn, spare->text, &l->token);
}

static void keep_spare_token(connection *cn, listener *l)
{
    map_entry *entry = l->spare ? map_put(&cn->spare_tokens, span_of(l->key)) : NULL;
    if (!entry)
        return;
    l->spare->next = entry->value;
    entry->value = l->spare;
    l->spare = NULL;
}

static void undeclare(task *t)
{
    listener *l = (listener *)t;
    z_drop(z_move(l->token));
    z_drop(z_move(l->subscriber));
}

/* Runs twice: to declare the listener, and, once it has ended, to undeclare it. */
static void run_listener(task *t)
{
    listener *l = (listener *)t;
    connection *cn = t->connection;
    pthread_mutex_lock(&l->lock);
    bool ended = l->ended;
    pthread_mutex_unlock(&l->lock);
    z_view_keyexpr_t key;
    if (ended) {
        undeclare(t);
        keep_spare_token(cn, l);
    } else if (z_view_keyexpr_from_str(&key, l->key) == Z_OK) {
        z_owned_closure_sample_t closure;
        keep_key(cn, l->key);
        z_closure_sample(&closure, on_sample, task_release, task_retain(t));
        l->declared = z_declare_subscriber(z_loan(cn->session), &l->subscriber, z_loan(key),
                                           z_move(closure), NULL) == Z_OK &&
                      (!*l->token_text || declare_own_token(cn, l));
    }
    task_finish(t);
}

/* After a loss nothing undeclares it. Closing the session drops the closure, and so leads here. */
static void destroy_listener(task *t)
{
    undeclare(t);
    free(((listener *)t)->spare);
    pthread_mutex_destroy(&((listener *)t)->lock);
}

static listener *listener_new(connection *cn, const char *key, const char *token_text,
                              void (*run)(task *t))
{
    listener *l = calloc(1, sizeof *l + strlen(key) + strlen(token_text) + 2);
    if (!l)
        return NULL;
    char *after_key = stpcpy(l->key, key) + 1;
    l->token_text = memcpy(after_key, token_text, strlen(token_text) + 1);
    z_internal_null(&l->subscriber);
    z_internal_null(&l->token);
    pthread_mutex_init(&l->lock, NULL);
    task_init(&l->task, cn, run, destroy_listener);
    return l;
}

status listener_start(connection *cn, call *c, const char *key, const char *token_text,
                      listener_handler *handler, void *context, nanos deadline, listener **out,
                      error *err)
{
    listener *l = listener_new(cn, key, token_text ? token_text : "", run_listener);
    *out = NULL;
    if (!l)
        return error_memory(err);
    l->handler = handler;
    l->context = context;
    status rc = task_post(&l->task, LANE_CONTROL, err);
    if (rc == OK)
        rc = task_wait(&l->task, c, deadline, err);
    if (rc == OK && !l->declared)
        rc = exchange_report_refusal(cn, key, err);
    if (rc)
        listener_end(l);
    else
        *out = l;
    return rc;
}

void listener_end(listener *l)
{
    if (!l)
        return;
    pthread_mutex_lock(&l->lock);
    l->ended = true;
    pthread_mutex_unlock(&l->lock);
    error ignored;
    task_withdraw(&l->task);
    task_post(&l->task, LANE_CONTROL, &ignored);
    task_release(l);
}

static void run_announcement(task *t)
{
    const listener *l = (listener *)t;
    map_entry *entry = map_put(&t->connection->kept_tokens, span_of(l->token_text));
    if (entry && !entry->value && (entry->value = malloc(sizeof(z_owned_liveliness_token_t))))
        declare_token(t->connection, l->token_text, entry->value);
}

void exchange_announce(connection *cn, const char *token_text)
{
    error ignored;
    listener *l = listener_new(cn, "", token_text, run_announcement);
    if (l) {
        task_post(&l->task, LANE_CONTROL, &ignored);
        task_release(l);
    }
}
