#include "base/call.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Each has a condition of its own: a call on a fleet has hundreds, and data is for one of them. */
typedef struct waiter {
    struct waiter *next;
    LIST_ENTRY(waiter) in_call;
    call *call;
    pthread_cond_t changed;
    bool woken; /* written under both the list's mutex and the call's lock */
} waiter;

static _Atomic uint64_t latest_number;

uint64_t call_number(const call *c)
{
    return c->number;
}

uint64_t call_latest_number(void)
{
    return latest_number;
}

void call_init(call *c, const call_hooks *hooks, void *owner)
{
    c->number = ++latest_number;
    c->hooks = hooks;
    c->owner = owner;
    atomic_init(&c->cancelled, false);
    atomic_init(&c->shortened, false);
    c->limit = c->approval_limit = NEVER;
    pthread_mutex_init(&c->lock, NULL);
    LIST_INIT(&c->waiters);
}

void call_destroy(call *c)
{
    pthread_mutex_destroy(&c->lock);
}

void call_cancel(call *c)
{
    pthread_mutex_lock(&c->lock);
    c->cancelled = true;
    for (waiter *w = LIST_FIRST(&c->waiters); w; w = LIST_NEXT(w, in_call))
        pthread_cond_signal(&w->changed);
    pthread_mutex_unlock(&c->lock);
}

bool call_cancelled(const call *c)
{
    return c->cancelled;
}

void call_set_background(call *c)
{
    c->background = true;
}

bool call_is_background(const call *c)
{
    return c->background;
}

void call_set_limit(call *c, nanos limit, nanos approval_limit)
{
    c->limit = limit;
    c->approval_limit = approval_limit;
}

nanos call_limit(const call *c)
{
    return c->limit;
}

nanos call_approval_limit(const call *c)
{
    return c->approval_limit;
}

nanos call_limit_deadline(call *c, nanos deadline)
{
    nanos least = clock_now() + SECOND, latest = c->limit > least ? c->limit : least;
    if (deadline > latest)
        call_note_shortened(c);
    return clock_earlier(deadline, latest);
}

void call_note_shortened(call *c)
{
    c->shortened = true;
}

bool call_was_shortened(const call *c)
{
    return c->shortened;
}

static void waiter_init(waiter *w, call *c)
{
    *w = (waiter){.call = c};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&w->changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void block(waiter *w, nanos deadline)
{
    call *c = w->call;
    struct timespec until = {.tv_sec = deadline / SECOND, .tv_nsec = deadline % SECOND};
    pthread_mutex_lock(&c->lock);
    LIST_INSERT_HEAD(&c->waiters, w, in_call);
    while (!w->woken && !c->cancelled && clock_now() < deadline) {
        if (deadline == NEVER)
            pthread_cond_wait(&w->changed, &c->lock);
        else
            pthread_cond_timedwait(&w->changed, &c->lock, &until);
    }
    LIST_REMOVE(w, in_call);
    pthread_mutex_unlock(&c->lock);
}

static status check_cancelled(const call *c, error *err)
{
    return c->cancelled ? error_set(err, ERR_CANCELLED, "the call was cancelled") : OK;
}

status call_wait(call *c, waitlist *list, pthread_mutex_t *held, nanos deadline, error *err)
{
    waiter self;
    waiter_init(&self, c);
    self.next = list->first;
    list->first = &self;
    pthread_mutex_unlock(held);
    block(&self, deadline);
    pthread_mutex_lock(held);
    pthread_cond_destroy(&self.changed);
    for (waiter **at = &list->first; *at; at = &(*at)->next) {
        if (*at == &self) {
            *at = self.next;
            break;
        }
    }
    if (c->cancelled || self.woken)
        return check_cancelled(c, err);
    return error_set(err, ERR_TIMEOUT, "no answer in time");
}

void waitlist_wake(waitlist *list)
{
    /* A waiter cannot leave while we hold its list's mutex, so its stack frame stays valid. */
    for (waiter *w = list->first; w; w = w->next) {
        pthread_mutex_lock(&w->call->lock);
        w->woken = true;
        pthread_mutex_unlock(&w->call->lock);
        pthread_cond_signal(&w->changed);
    }
    list->first = NULL;
}

status call_wait_until(call *c, nanos time, error *err)
{
    waiter self;
    waiter_init(&self, c);
    block(&self, time);
    pthread_cond_destroy(&self.changed);
    return check_cancelled(c, err);
}

void call_progress(call *c, const char *format, ...)
{
    if (!c->hooks || !c->hooks->progress)
        return;
    char message[512];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    c->hooks->progress(c->owner, message);
}

status call_deliver(call *c, span item, error *err)
{
    return c->hooks && c->hooks->deliver
               ? c->hooks->deliver(c->owner, item, err)
               : error_set(err, ERR_UNSUPPORTED, "this caller takes no stream");
}

status call_confirm(call *c, const char *question, error *err)
{
    if (!c->hooks || !c->hooks->confirm)
        return error_set(err, ERR_REFUSED, "this needs a person's approval, and none can be asked");
    return c->hooks->confirm(c->owner, question, err);
}

typedef struct job_queue {
    void (*job)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
} job_queue;

static void *take_jobs(void *argument)
{
    job_queue *queue = argument;
    for (size_t index; (index = queue->next++) < queue->count;)
        queue->job(queue->context, index);
    return NULL;
}

void run_side_by_side(size_t count, size_t width, void (*job)(void *context, size_t index),
                      void *context)
{
    job_queue queue = {.job = job, .context = context, .count = count};
    size_t wanted = count < width ? count : width;
    pthread_t *threads = wanted > 1 ? calloc(wanted, sizeof *threads) : NULL;
    size_t started = 0;
    /* With fewer threads than wanted, every job still runs. */
    while (threads && started + 1 < wanted &&
           pthread_create(&threads[started], NULL, take_jobs, &queue) == 0)
        started++;
    take_jobs(&queue);
    while (started)
        pthread_join(threads[--started], NULL);
    free(threads);
}
