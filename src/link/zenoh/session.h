/*
 * One Zenoh session, which is one stream to the router, from its opening to its first loss. Any
 * call into the library can block for seconds, so each runs as a task on one of the session's
 * threads, while the caller waits in the usual way. Any thread.
 */
#pragma once

#include "link/native/directory.h"
#include "link/zenoh/config.h"
#include "link/zenoh/wire.h"

/* The tasks of one queue run in order, and wait for no other queue. */
typedef enum queue_kind {
    QUEUE_DECLARATIONS, /* its thread also opens and closes the session */
    QUEUE_COMMANDS,     /* small commands, which every router passes on ahead of other traffic */
    QUEUE_QUERIES,
    QUEUE_BULK, /* large payloads, and at first discovery */
    QUEUES,
} queue_kind;

typedef struct zenoh_connection zenoh_connection;
typedef struct zenoh_session zenoh_session;

/* The first member of a heap block that is freed with the last reference. */
typedef struct task {
    zenoh_session *session;
    void (*run)(struct task *t); /* on its queue's thread; skipped once the session is lost */
    void (*destroy)(struct task *t);
    atomic_int references; /* the rest is private */
    struct send_queue *queued_on;
    bool done;
    waitlist waiters;
    TAILQ_ENTRY(task) in_queue;
    LIST_ENTRY(task) in_session;
} task;

typedef struct send_queue {
    zenoh_session *session;
    TAILQ_HEAD(, task) tasks;
    pthread_cond_t has_work;
    pthread_t thread;
    bool started;
} send_queue;

/* The text of a token that can be declared again. */
typedef struct spare_token {
    struct spare_token *next;
    char text[];
} spare_token;

/* Runs first on a session's thread, and sets its handle. */
typedef status session_opener(zenoh_session *s, error *err);

struct zenoh_session {
    zenoh_connection *connection;
    atomic_int references;
    session_opener *open;

    /* Tasks use the handle freely, since it outlives them; others hold handle_lock. */
    z_owned_session_t handle;
    pthread_rwlock_t handle_lock;
    map kept_keys, kept_tokens; /* declared until the session closes; QUEUE_DECLARATIONS only */
    map spare_tokens; /* lists, by the key that they listened on; QUEUE_DECLARATIONS only */

    /* The connection's lock guards the rest, and is never held in a call into the library. */
    bool ready;
    error lost; /* its code is OK until then */
    size_t users;
    char local[96], remote[96]; /* the addresses of its TCP connection, or "" */
    send_queue queues[QUEUES];
    LIST_HEAD(, task) tasks;
    LIST_HEAD(, watch) watches;
};

/*
 * Starts a session, or gives NULL. It takes `handle`, or if that is NULL calls `open`.
 * The caller holds the connection's lock, and gives the session up with session_disown.
 */
zenoh_session *session_new(zenoh_connection *cn, z_owned_session_t *handle, session_opener *open);
void session_disown(zenoh_session *s);

/* Takes and drops a reference, which holds the connection too. Release accepts NULL. */
zenoh_session *session_retain(zenoh_session *s);
void session_release(zenoh_session *s);

/* Waiting calls fail at once, and the session closes in the background. The caller holds the lock.
 */
void session_end_locked(zenoh_session *s, const error *why);

/* The same for a session that was lost. The control session takes its connection with it. */
void session_lose(zenoh_session *s);

/* Loses a session, and sees to it that what has not reached the router by now never does. */
void session_abort(zenoh_session *s);

/*
 * ERR_LINK_LOST unless the session still has its router. On a loss the library first ends every
 * query and withdraws every token, so neither may be believed until this has been asked.
 */
status session_check(zenoh_session *s, error *err);

/* Has s be lost if `handle` loses its transport, until the caller drops *out. */
bool session_lose_with(zenoh_session *s, const z_loaned_session_t *handle,
                       z_owned_subscriber_t *out);

/* Starts and stops a watch for the session's end. Starting fails once it has ended. */
status session_watch(zenoh_session *s, watch *w, error *err);
void session_unwatch(zenoh_session *s, watch *w);

/* OK, or the error with which the session ended. The caller holds the lock. */
status session_report_loss(const zenoh_session *s, error *err);

/* A thread's work: runs a send_queue's tasks until the session ends, and drops those left. */
void *session_serve_queue(void *argument);

/* Prepares a zeroed task, with one reference. destroy, unless NULL, runs before it is freed. */
void task_init(task *t, zenoh_session *s, void (*run)(task *t), void (*destroy)(task *t));

/* Takes and drops a reference. Release has the form of a closure's destructor. */
task *task_retain(task *t);
void task_release(void *t);

/* Queues a task, unless it is in a queue. */
status task_post(task *t, queue_kind kind, error *err);

/* Takes a task out of its queue, if it is still there, so that it never runs. True if it was. */
bool task_withdraw(task *t);

/* Marks a task as done, and waits for that. */
void task_finish(task *t);
status task_wait(task *t, call *c, nanos deadline, error *err);

/* Whether a handle has a transport just now. */
bool zenoh_has_router(const z_loaned_session_t *handle);

/* The text of a key expression. */
span zenoh_key_text(const z_loaned_keyexpr_t *key);

/* Writes a Zenoh id as tokens and keys spell it. */
void zenoh_id_text(z_id_t id, char out[ZID_TEXT_SIZE]);
