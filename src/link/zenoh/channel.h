/* The messages on one topic key: its latched history, then the live ones, each once. */
#pragma once

#include "link/zenoh/visit.h"

/* Where a subscription's channels deliver. */
typedef struct outlet {
    pthread_mutex_t lock; /* held while the sink runs */
    sample_sink sink;
    bool closed;
} outlet;

typedef struct channel channel;

/*
 * Subscribes to the key of `model`. type may be NULL. If `latched`, also waits a while for the
 * history. The caller closes *out, which is NULL on failure.
 */
status channel_open(visit *v, outlet *to, const token *model, const ros_type *type, bool latched,
                    channel **out, error *err);

/* Whether the channel can carry a publisher on its key. A bridge's key outlives its type. */
bool channel_suits(const channel *ch, const token *publisher);

/* Fetches the history of a latched publisher that came later. */
status channel_catch_up(visit *v, channel *ch, const token *publisher, error *err);

/* Frees a channel, which delivers nothing after this. Accepts NULL. */
void channel_close(channel *ch);
