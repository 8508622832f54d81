/*
 * One Zenoh session, from its opening to its first loss. It is never reopened: the pool makes a
 * new one. Any call into the library can block for seconds, so each runs as a task on a lane, a
 * thread of the connection, while the caller waits in the usual way. Any thread.
 */
#pragma once

#include "base/call.h"
#include "link/identity.h"
#include "link/zenoh/config.h"
#include "link/zenoh/directory.h"

/* Tasks on one lane run in order, and wait for no other lane. */
typedef enum lane_kind {
    LANE_CONTROL, /* declarations; its thread also opens and closes the session */
    LANE_URGENT,  /* small commands, which overtake other traffic on the wire too */
    LANE_QUERIES,
    LANE_BULK, /* large payloads, and at first the census */
    LANES,
} lane_kind;

typedef struct connection connection;

/* The first member of a heap block that is freed with the last reference. */
typedef struct task {
    connection *connection;
    void (*run)(struct task *t); /* on the lane; skipped once the connection is lost */
    void (*destroy)(struct task *t);
    atomic_int references; /* the rest is private */
    struct lane *queued_on;
    bool done;
    waitlist waiters;
    TAILQ_ENTRY(task) in_queue;
    LIST_ENTRY(task) in_connection;
} task;

typedef struct lane {
    connection *connection;
    TAILQ_HEAD(, task) tasks;
    pthread_cond_t has_work;
    pthread_t thread;
    bool started;
} lane;

/* Both functions run under the connection's lock. */
typedef struct watch {
    void (*endpoint_added)(void *context, const token *t); /* may be NULL */
    void (*lost)(void *context, const error *why);
    void *context;
    LIST_ENTRY(watch) in_connection;
} watch;

/* The text of a token that can be declared again. */
typedef struct spare_token {
    struct spare_token *next;
    char text[];
} spare_token;

struct connection {
    char endpoint[ENDPOINT_MAX];
    char address[ENDPOINT_MAX]; /* without credentials */
    char node[NODE_NAME_SIZE];  /* ours */
    char *config_file;
    uint8_t gid[GID_SIZE]; /* of our requests */
    atomic_llong counter;  /* numbers our requests and endpoints */
    atomic_llong heard;    /* when a round trip last ended */
    atomic_int references;

    /* Set before the connection is ready. */
    char zid[ZID_TEXT_SIZE];
    nanos opened; /* on the wall clock */

    /* Lanes use the session freely, since it outlives them; others hold session_lock. */
    z_owned_session_t session;
    pthread_rwlock_t session_lock;
    map kept_keys, kept_tokens; /* declared until the session closes; LANE_CONTROL only */
    map spare_tokens;           /* lists, by the key that they listened on; LANE_CONTROL only */

    pthread_mutex_t lock; /* guards the rest, and is never held in a call into the library */
    bool ready, closed;
    error lost; /* code is OK until then */
    waitlist waiters;
    lane lanes[LANES];
    LIST_HEAD(, task) tasks;
    LIST_HEAD(, watch) watches;
    directory directory;
    map graphs;                        /* snapshots by scope, all of graphs_version */
    uint64_t graphs_version;           /* of the directory */
    map publishers;                    /* by key; each is one heap block */
    map latched_readers;               /* by key; see channel.c */
    uint64_t bulk_sent, bulk_verified; /* counts large puts */
};

/* Starts to open a session, or gives NULL. config_file may be NULL. */
connection *connection_new(const char *endpoint, const char *config_file, const char *node);

/* Takes and drops a reference. Release accepts NULL. */
connection *connection_retain(connection *cn);
void connection_release(connection *cn);

/* Waits until the session is open and has every token. ERR_UNREACHABLE if it will not be. */
status connection_wait_ready(connection *cn, call *c, nanos deadline, error *err);

/* Whether the connection is ready and not lost, and whether it has ended, as far as is known. */
bool connection_is_up(connection *cn);
bool connection_has_ended(connection *cn);

/*
 * ERR_LINK_LOST unless the session still has its router. On a loss the library first ends every
 * query and withdraws every token, so neither may be believed until this has been asked.
 */
status connection_check(connection *cn, error *err);

/* Ends the connection: waiting calls fail at once, and the session closes in the background. */
void connection_end(connection *cn);

/* The same, because the router has not answered. */
void connection_end_silent(connection *cn);

/* Has the connection end if `session` loses its transport, until the caller drops *out. */
bool connection_end_with(connection *cn, const z_loaned_session_t *session,
                         z_owned_subscriber_t *out);

/* Waits until the session has closed, or the deadline has passed. */
void connection_wait_closed(connection *cn, nanos deadline);

/* Starts and stops a watch. Starting fails with ERR_LINK_LOST on a lost connection. */
status connection_watch(connection *cn, watch *w, error *err);
void connection_unwatch(connection *cn, watch *w);

/* Prepares a zeroed task, with one reference. destroy, unless NULL, runs before it is freed. */
void task_init(task *t, connection *cn, void (*run)(task *t), void (*destroy)(task *t));

/* Takes and drops a reference. Release has the form of a closure's destructor. */
task *task_retain(task *t);
void task_release(void *t);

/* Queues a task that is not in a queue. */
status task_post(task *t, lane_kind kind, error *err);

/* Takes a task out of its queue, if it is still there, so that it never runs. */
void task_withdraw(task *t);

/* Marks a task as done, and waits for that. */
void task_finish(task *t);
status task_wait(task *t, call *c, nanos deadline, error *err);

/* Whether a session has a transport just now. */
bool zenoh_has_router(const z_loaned_session_t *session);

/* The text of a key expression. */
span zenoh_key_text(const z_loaned_keyexpr_t *key);

/* Writes a Zenoh id as tokens and keys spell it. */
void zenoh_id_text(z_id_t id, char out[ZID_TEXT_SIZE]);
