/* One request's context, and the one way to wait. */
#pragma once

#include "base/buf.h"
#include "base/clock.h"
#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

/* How a call reaches whoever made it. Any slot may be NULL. They may run on any thread. */
typedef struct call_hooks {
    /* Reports that work goes on; the hook throttles. */
    void (*progress)(void *owner, const char *message);
    /* Asks the person. OK only for an explicit yes; else ERR_REFUSED, ERR_CONFIRM or as a wait. */
    status (*confirm)(void *owner, const char *question, error *err);
    /* Takes one item of a stream, on the call's own thread. A failure ends the stream. */
    status (*deliver)(void *owner, span item, error *err);
} call_hooks;

/* Several threads may use one call at once. The fields are private. */
typedef struct call {
    uint64_t number;
    const call_hooks *hooks;
    void *owner;
    atomic_bool cancelled, shortened;
    bool background;
    nanos limit, approval_limit;
    pthread_mutex_t lock;
    LIST_HEAD(, waiter) waiters;
} call;

/* Those who wait for some state to change. Start from {0}; that state's mutex guards it too. */
typedef struct waitlist {
    struct waiter *first;
} waitlist;

/* Prepares c. Background work passes NULL hooks. */
void call_init(call *c, const call_hooks *hooks, void *owner);

/* Releases c, on which nothing may be waiting. */
void call_destroy(call *c);

/* Calls are numbered from 1, in the order of call_init, which is that in which requests came. */
uint64_t call_number(const call *c);
uint64_t call_latest_number(void);

/* Ends c's present and future waits. Any thread. */
void call_cancel(call *c);

/* Whether c was cancelled. */
bool call_cancelled(const call *c);

/* Marks, and tells, work that nobody waits for and that must hold no other call up. */
void call_set_background(call *c);
bool call_is_background(const call *c);

/* Sets when the caller needs its result, and a person's answer. Before other threads use c. */
void call_set_limit(call *c, nanos limit, nanos approval_limit);

/* Those two times, which are NEVER unless set. */
nanos call_limit(const call *c);
nanos call_approval_limit(const call *c);

/*
 * The deadline for a wait that begins late, as after an approval: no later than the limit, but
 * with time for an answer. A tool's `timeout` is already within it, and a drive never takes this.
 */
nanos call_limit_deadline(call *c, nanos deadline);

/* Records, and tells, that a wait was made shorter than was asked, to keep the limit. */
void call_note_shortened(call *c);
bool call_was_shortened(const call *c);

/*
 * Like a condition variable: releases `held`, waits, and takes it again. OK when the list was
 * woken, after which the caller tests its state again; ERR_CANCELLED; or ERR_TIMEOUT with a bare
 * text for the caller to improve. Data and the loss of a link both come as a wake.
 */
status call_wait(call *c, waitlist *list, pthread_mutex_t *held, nanos deadline, error *err);

/* Wakes everyone on the list. The caller holds the list's mutex. */
void waitlist_wake(waitlist *list);

/* Waits for a time that has a meaning, such as the next tick. OK or ERR_CANCELLED. */
status call_wait_until(call *c, nanos time, error *err);

/* Reports progress, if anyone listens. */
void call_progress(call *c, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Asks the person, as call_hooks.confirm does. ERR_REFUSED when nobody can be asked. */
status call_confirm(call *c, const char *question, error *err);

/* Hands on one item of a stream. ERR_UNSUPPORTED if the caller takes none. */
status call_deliver(call *c, span item, error *err);

/* Runs job(context, 0 .. count-1) on up to `width` threads, this one too, and waits for all. */
void run_side_by_side(size_t count, size_t width, void (*job)(void *context, size_t index),
                      void *context);
