/* Private to bag/. Loads the blocks that a cursor needs, in order, and ahead on other cores. */
#pragma once

#include "bag/store.h"

enum { AHEAD_MAX = 8, HELPERS_MAX = 3 };

typedef struct ahead_slot {
    const block *block;
    batch *batch;
    bool loaded;
    status outcome;
    error failure;
} ahead_slot;

/* The fields are private. Only the cursor's thread calls these functions. */
typedef struct read_ahead {
    bag *bag;
    const block_filter *filter;
    const block *upcoming; /* the next to be queued, or NULL */
    size_t position;       /* its place in the bag's order */
    unpacker unpacker;
    batch *spare; /* its memory can be used again */
    pthread_t helpers[HELPERS_MAX];
    size_t helper_count;
    call helper_call;
    pthread_mutex_t lock; /* for the rest */
    waitlist changed;
    ahead_slot slots[AHEAD_MAX];
    size_t taken, claimed, queued; /* counts of blocks, each no more than the next */
    size_t held;                   /* bytes that are loaded and not yet taken */
} read_ahead;

/* Prepares a. The filter must outlive it. */
void ahead_init(read_ahead *a, bag *b, const block_filter *filter);

/* Stops the helpers and frees what a holds. */
void ahead_destroy(read_ahead *a);

/* The next block that may hold a wanted message, or NULL. */
const block *ahead_peek(const read_ahead *a);

/* Takes that block's batch, sorted by time. The caller hands it back with ahead_return. */
status ahead_take(read_ahead *a, call *c, batch **out, error *err);

/* Replaces the messages of a batch that has `more` with the next ones. */
status ahead_continue(read_ahead *a, batch *b, error *err);

/* Takes a batch back. */
void ahead_return(read_ahead *a, batch *b);
