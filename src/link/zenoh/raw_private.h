/* What raw.c and raw_keys.c share. */
#pragma once

#include "link/zenoh/listening.h"
#include "link/zenoh/pool.h"
#include "link/zenoh/raw.h"
#include "link/zenoh/visit.h"

struct zenoh_raw {
    pool_slot *slot;
    visit visit;
    map meanings; /* by key, in the visit's memory */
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
