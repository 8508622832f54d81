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
    atomic_bool declared, paused;
    pthread_mutex_t lock; /* guards the rest, and is held while the handler runs */
    listener_handler *handler;
    void *context;
    bool ended;
    char key[];
};

static void on_sample(z_loaned_sample_t *arrived, void *context)
{
    listener *l = context;
    pthread_mutex_lock(&l->lock);
    if (!l->ended)
        l->handler(l->context, arrived);
    pthread_mutex_unlock(&l->lock);
}

/*
 * Zenoh 1.7.2 numbers the part of a subscriber's key before its first wildcard. It forgets the
 * number with the subscriber, yet goes on using it, so that wider subscriptions miss those keys.
 * Holding a declaration of that part keeps the number alive.
 */
static void keep_key(zenoh_session *s, const char *key)
{
    span fixed = {key, strcspn(key, "*$")};
    while (key[fixed.size] && fixed.size && key[fixed.size] != '/')
        fixed.size--;
    map_entry *entry = fixed.size ? map_put(&s->kept_keys, fixed) : NULL;
    z_view_keyexpr_t view;
    if (entry && !entry->value && z_view_keyexpr_from_str(&view, entry->key) == Z_OK &&
        (entry->value = malloc(sizeof(z_owned_keyexpr_t))))
        z_declare_keyexpr(z_loan(s->handle), entry->value, z_loan(view));
    if (s->kept_keys.count > KEPT_KEYS_MAX)
        session_lose(s);
}

static bool declare_token(zenoh_session *s, const char *text, z_owned_liveliness_token_t *out)
{
    z_view_keyexpr_t key;
    z_internal_null(out);
    return z_view_keyexpr_from_str(&key, text) == Z_OK &&
           z_liveliness_declare_token(z_loan(s->handle), out, z_loan(key), NULL) == Z_OK;
}

/*
 * Zenoh 1.7.2 never frees a token's key, here or in the router. So a token that has been withdrawn
 * is declared again by the next listener on the same key, in place of one with a new entity id.
 */
static bool declare_own_token(zenoh_session *s, listener *l)
{
    map_entry *entry = map_put(&s->spare_tokens, span_of(l->key));
    if (!entry)
        return false;
    spare_token *spare = entry->value;
    if (spare)
        entry->value = spare->next;
    else if ((spare = malloc(sizeof *spare + strlen(l->token_text) + 1)))
        memcpy(spare->text, l->token_text, strlen(l->token_text) + 1);
    l->spare = spare;
    return spare && declare_token(s, spare->text, &l->token);
}

static void keep_spare_token(zenoh_session *s, listener *l)
{
    map_entry *entry = l->spare ? map_put(&s->spare_tokens, span_of(l->key)) : NULL;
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

/* Runs after each change, to bring the declarations in line with it. */
static void run_listener(task *t)
{
    listener *l = (listener *)t;
    zenoh_session *s = t->session;
    pthread_mutex_lock(&l->lock);
    bool ended = l->ended;
    pthread_mutex_unlock(&l->lock);
    z_view_keyexpr_t key;
    if (ended) {
        undeclare(t);
        keep_spare_token(s, l);
    } else if (l->paused) {
        z_drop(z_move(l->subscriber));
    } else if (!z_internal_check(l->subscriber) && z_view_keyexpr_from_str(&key, l->key) == Z_OK) {
        z_owned_closure_sample_t closure;
        keep_key(s, l->key);
        z_closure_sample(&closure, on_sample, task_release, task_retain(t));
        l->declared = z_declare_subscriber(z_loan(s->handle), &l->subscriber, z_loan(key),
                                           z_move(closure), NULL) == Z_OK &&
                      (!*l->token_text || l->spare || declare_own_token(s, l));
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

static listener *listener_new(zenoh_session *s, const char *key, const char *token_text,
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
    task_init(&l->task, s, run, destroy_listener);
    return l;
}

status listener_start(zenoh_session *s, call *c, const char *key, const char *token_text,
                      listener_handler *handler, void *context, nanos deadline, listener **out,
                      error *err)
{
    listener *l = listener_new(s, key, token_text ? token_text : "", run_listener);
    *out = NULL;
    if (!l)
        return error_memory(err);
    l->handler = handler;
    l->context = context;
    status rc = task_post(&l->task, QUEUE_DECLARATIONS, err);
    if (rc == OK)
        rc = task_wait(&l->task, c, deadline, err);
    if (rc == OK && !l->declared)
        rc = exchange_report_refusal(s, key, err);
    if (rc)
        listener_end(l);
    else
        *out = l;
    return rc;
}

void listener_pause(listener *l, bool paused)
{
    error ignored;
    l->paused = paused;
    task_post(&l->task, QUEUE_DECLARATIONS, &ignored);
}

void listener_end(listener *l)
{
    if (!l)
        return;
    pthread_mutex_lock(&l->lock);
    l->ended = true;
    pthread_mutex_unlock(&l->lock);
    error ignored;
    task_post(&l->task, QUEUE_DECLARATIONS, &ignored);
    task_release(l);
}

static void run_announcement(task *t)
{
    const listener *l = (listener *)t;
    map_entry *entry = map_put(&t->session->kept_tokens, span_of(l->token_text));
    if (entry && !entry->value && (entry->value = malloc(sizeof(z_owned_liveliness_token_t))))
        declare_token(t->session, l->token_text, entry->value);
}

void exchange_announce(zenoh_session *s, const char *token_text)
{
    error ignored;
    listener *l = listener_new(s, "", token_text, run_announcement);
    if (l) {
        task_post(&l->task, QUEUE_DECLARATIONS, &ignored);
        task_release(l);
    }
}
