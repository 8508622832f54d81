/*
 * Chooses how often the bridge may send a topic that a drive steers by, so that no backlog builds.
 * There are two signs of what the network carries: how long one message takes to arrive, which
 * shows before anything queues, and a ping that is held up while messages keep coming. No I/O.
 */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

typedef struct pacer {
    nanos interval; /* the least time between two messages; 0 for none */
    nanos transfers[3];
    unsigned count;
    nanos needed;     /* when the interval was last seen to be needed */
    nanos late_since; /* the first message that came while a ping was overdue, or 0 */
    unsigned late_count;
} pacer;

/* A topic whose messages may be long starts slowly, until the first shows what one costs. */
pacer pacer_start(bool may_be_long);

/*
 * Notes a message, and says whether the interval has changed. `overdue` is how much longer than the
 * shortest round trip a ping has been unanswered.
 */
bool pacer_note(pacer *p, nanos now, nanos transfer, nanos overdue);
