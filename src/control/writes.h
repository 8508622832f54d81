/* What one robot remembers of its writes, and the threads that finish what they began. */
#pragma once

#include "observe/robot.h"

/* How often a zero or a cancel that is owed is tried again, and how long one try may take. */
#define RETRY_TIME (100 * MILLISECOND)
#define ATTEMPT_TIME (2 * SECOND)
/* A write that took this long may have met a frozen link, though it got through. */
#define STALL_TIME (500 * MILLISECOND)
/*
 * How long we keep trying for a node that is missing after the link came back. An rmw_zenoh node
 * can hang for 60 s after its router froze.
 */
#define REDISCOVERY_TIME (150 * SECOND)

/* A write's call_number, so that a slow call cannot outrun a later one or a stop. */
typedef uint64_t ticket;

/* No link operation runs under `lock`, so taking it never means waiting for a robot. */
typedef struct writes {
    pthread_mutex_t lock;
    waitlist changed;
    call background; /* for the threads; cancelled when the robot is freed */
    size_t threads;
    size_t overdue; /* zeros and cancels that the link failed to take */
    struct lane *lanes;
    _Atomic ticket stopped; /* the last ticket issued before the latest stop */
    atomic_bool closing;
} writes;

void writes_init(writes *w);

/* Ends the threads, whatever they still owe, and waits for them. */
void writes_end_threads(writes *w);

void writes_destroy(writes *w);

/* Runs job on a thread of its own, which writes_end_threads waits for. Not under w->lock. */
status writes_spawn(writes *w, void (*job)(void *context), void *context, error *err);

/* ERR_REFUSED if a stop came after the ticket was issued, or if rosgate is closing. */
status writes_check_ticket(const writes *w, ticket mine, error *err);

/* Keeps `overdue` in step with one debt, whose state is *counted. Not under w->lock. */
void writes_set_overdue(writes *w, bool *counted, bool overdue);

/*
 * Lets what is overdue go first, now that the link is back. Gives up after a second, and fails with
 * ERR_TIMEOUT if the write's own deadline comes sooner.
 */
status writes_yield_to_overdue(writes *w, call *c, nanos deadline, error *err);

/* Whether the connection is at fault, rather than the write. */
static inline bool link_failed(status rc)
{
    return rc == ERR_TIMEOUT || rc == ERR_UNREACHABLE || rc == ERR_LINK_LOST;
}

/* Whether a failure leaves it open that the robot got the write. */
static inline bool may_have_arrived(status rc)
{
    return rc == ERR_TIMEOUT || rc == ERR_CANCELLED || rc == ERR_LINK_LOST;
}
