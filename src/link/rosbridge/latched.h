/* The latched messages of one subscription, kept for the readers that join it later. */
#pragma once

#include "link/link.h"

typedef enum keeping {
    KEEP_BURST,   /* until a message comes that is no part of it */
    KEEP_ALL,     /* known to be latched, by many publishers */
    KEEP_LAST,    /* known to be latched, by one */
    KEEP_NOTHING, /* a reader that joins would miss whatever is latched */
} keeping;

typedef struct latched_history {
    keeping keeps;
    nanos life;      /* after which a message is no longer replayed; 0 for never */
    nanos started;   /* when the subscription was sent; its owner sets this */
    nanos latest;    /* when the last message came */
    unsigned streak; /* messages in a row that came in quick succession */
    sample *oldest, *newest;
    size_t bytes;
} latched_history;

/* An empty history for that topic. */
latched_history latched_start(const char *topic);

/* Notes a message, and keeps a copy if it may be a latched one. */
void latched_note(latched_history *h, message m);

/* Whether a reader that joins gets all that a subscription of its own would give, and no more. */
bool latched_is_complete(const latched_history *h);

/* Gives the sink a copy of each message that is kept. */
void latched_replay(const latched_history *h, sample_sink sink);

/* Frees the messages that are kept. */
void latched_free(latched_history *h);
