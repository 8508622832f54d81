/*
 * Puts and queries on a connection, none of which can hold a caller past its
 * deadline. Keys are canonical. Handlers run on the library's threads, one at a time for each
 * query, and must not block.
 */
#pragma once

#include "link/sample.h"
#include "link/zenoh/connection.h"

/* A payload above this size goes on LANE_BULK, where no command waits behind it. */
enum { BULK_SIZE = 16 << 10 };

typedef struct outgoing {
    const char *key;
    span payload, attachment; /* with no data, there is none */
    lane_kind lane;
} outgoing;

/* Hands a message to the library, which never drops it. One that is not handed over is not sent. */
status exchange_put(connection *cn, call *c, outgoing what, nanos deadline, error *err);

/* A round trip to the router, behind everything that was put before. */
status exchange_ping(connection *cn, call *c, nanos deadline, error *err);

typedef struct question {
    outgoing what;
    const char *parameters; /* may be NULL */
    bool complete_only;     /* as ROS clients ask; otherwise every queryable is asked */
    nanos expires;          /* or NEVER */
    /* Sees each reply, errors too, and says whether that is enough. May be NULL. */
    bool (*reply)(void *context, const z_loaned_reply_t *reply);
    void (*end)(void *context); /* no more replies will come; may be NULL */
    void *context;
} question;

typedef struct query query;

/* Sends a query. The caller ends *out, which is NULL on failure. */
status query_start(connection *cn, question q, query **out, error *err);

/* Waits until the handler has had enough, or everyone has answered. */
status query_wait(query *q, call *c, nanos deadline, error *err);

/* Frees a query, whose handlers are not called after this. Accepts NULL. */
void query_end(query *q);

/* Starts a query, waits until it expires at most, and ends it. */
status exchange_query(connection *cn, call *c, question q, error *err);

typedef struct kept_reply {
    struct kept_reply *next;
    sample *payload;
    char key[];
} kept_reply;

/* Start from {0}. */
typedef struct reply_list {
    kept_reply *first;
    bool incomplete;
} reply_list;

/* Asks for key and keeps the replies, in no set order, even after a failure. */
status exchange_collect(connection *cn, call *c, const char *key, nanos deadline, reply_list *out,
                        error *err);

/* A reply as JSON, or VALUE_NONE. */
value reply_json(const kept_reply *reply);

/* Frees the replies. */
void reply_list_free(reply_list *list);

/* The error for a key that the library would not take. */
status exchange_report_refusal(connection *cn, const char *key, error *err);

/* A payload as a sample of CDR, copied once. NULL past the budget. */
sample *payload_sample(const z_loaned_bytes_t *payload, const ros_type *type);

/* Reads a sample's attachment. */
attachment_layout sample_attachment(const z_loaned_sample_t *s, attachment *out);
