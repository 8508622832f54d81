/* What raw.c and raw_keys.c share. */
#pragma once

#include "link/zenoh/listening.h"
#include "link/zenoh/operations.h"
#include "link/zenoh/raw.h"

struct zenoh_raw {
    op_context op;
    zenoh_session *session; /* of the stream */
    map meanings;           /* by key, in op.memory */
    query *query;
    listener *listener;
    watch watch;
    bool watching;
    raw_item *handed_out;

    pthread_mutex_t lock; /* guards the stream */
    waitlist reader;
    raw_item *first, **last;
    size_t bytes, room, dropped;
    bool ended;
    error lost;

    /* Guarded by the listener. */
    map counts;
    map_entry *last_counted;
    uint64_t uncounted;
};
