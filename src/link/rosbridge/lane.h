/*
 * A bridge runs each connection's operations in order, and on Humble a call or a goal blocks all
 * that follow it. So each job takes a connection, a lane, to itself, from a pool.
 */
#pragma once

#include "link/rosbridge/frame.h"
#include "link/rosbridge/websocket.h"

/* The id of every call of our own that is meant to fail begins with this, as the bridge logs it. */
#define PROBE_ID "rosgate-probe-"

/* The id of every operation on a topic. The bridge keeps ids apart by connection and topic. */
#define TOPIC_ID "rosgate"

typedef struct lane lane;

/* Hears all that happens on a lane. Runs on the lane's thread, with no lock held. */
typedef struct lane_listener {
    void (*frame)(void *owner, lane *from, frame *f);
    void (*alarm)(void *owner, lane *from);
    void (*lost)(void *owner, lane *from, const error *why);
} lane_listener;

typedef struct lane_pool {
    websocket_address address;
    void *owner;        /* for listeners */
    atomic_uint losses; /* when this changes, the bridge may be another one */
    atomic_ullong ids;
    pthread_mutex_t lock; /* never held while a listener runs */
    lane *lanes;
    bool closing;
    nanos connected_since; /* on the wall clock; 0 with no lane open */
} lane_pool;

/* A service call. */
typedef struct request {
    const char *service;
    span args;  /* JSON; empty for none */
    bool probe; /* it may well fail, and that is no news for the robot's log */
    presend_check clear;
} request;

/* When the pool connected, on the wall clock, or 0 if no lane is open. */
nanos pool_connected_since(lane_pool *pool);

/* Closes every lane, taken or not, and waits for its thread. Listeners hear of it as a loss. */
void pool_close(lane_pool *pool);

/*
 * Gives up every lane without waiting, as if all were lost. A bridge discards the operations that
 * it has yet to handle when their connection closes, so `lingering`, unless NULL, closes only once
 * the bridge has answered `last`.
 */
void pool_give_up(lane_pool *pool, lane *lingering, request last);

/* Frees a closed pool. */
void pool_free(lane_pool *pool);

/* One call on a lane of its own, as lane_call. */
status pool_call(lane_pool *pool, call *c, request what, nanos deadline, sample **out, error *err);

/* An idle lane, or a new one. One with a listener returns to the pool only by lane_recycle. */
status lane_take(lane_pool *pool, call *c, const lane_listener *listener, nanos deadline,
                 lane **out, error *err);

/* Takes and drops a use. With the last, the lane is idle, or is closed if a call is unanswered. */
lane *lane_retain(lane *l);
void lane_release(lane *l);

/*
 * Drops the listener of a lane on which nothing more is due. If anything still comes, it is closed,
 * which discards the backlog. After a quiet round trip it can be taken again, but only for that
 * listener: the bridge answers a ping at once, while a frame that it is encoding holds up the rest.
 */
void lane_recycle(lane *l);

/* Whether the connection still stands. */
bool lane_is_open(lane *l);

/* Begins an operation in `out`, for lane_send to end. */
void operation_begin(buf *out, const char *op, const char *id);

/* Ends the operation, sends it without blocking and frees it. */
status lane_send(lane *l, buf *operation, error *err);

/* Sends an operation that names only a topic and, unless NULL or "", its type. */
status lane_send_topic(lane *l, const char *op, const char *topic, const char *type, error *err);

/* Sends a call. A lane has one at a time. */
status lane_ask(lane *l, request what, nanos deadline, error *err);

/*
 * Waits for the answer, which the caller frees. ERR_NOT_FOUND if there is no such service, and
 * ERR_REMOTE with the bridge's own words if it failed the call.
 */
status lane_await(lane *l, call *c, nanos deadline, sample **out, error *err);

/* Both of those. */
status lane_call(lane *l, call *c, request what, nanos deadline, sample **out, error *err);

/* Whether the last call has been answered. */
bool lane_answered(lane *l);

/* Waits until the bridge has received, though maybe not handled, all that was sent before. */
status lane_ping(lane *l, call *c, nanos deadline, error *err);

/* As websocket_set_alarm, for the listener. */
void lane_set_alarm(lane *l, nanos time);

/* Moves the text of the last `status` frame, or "", to `text`. */
void lane_take_warning(lane *l, char *text, size_t size);
