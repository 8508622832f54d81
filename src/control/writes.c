#include "control/writes.h"

#include <stdlib.h>

typedef struct errand {
    writes *writes;
    void (*job)(void *context);
    void *context;
} errand;

void writes_init(writes *w)
{
    pthread_mutex_init(&w->lock, NULL);
    call_init(&w->background, NULL, NULL);
}

void writes_end_threads(writes *w)
{
    call waiting;
    error ignored;
    call_init(&waiting, NULL, NULL);
    call_cancel(&w->background);
    pthread_mutex_lock(&w->lock);
    while (w->threads)
        call_wait(&waiting, &w->changed, &w->lock, NEVER, &ignored);
    pthread_mutex_unlock(&w->lock);
    call_destroy(&waiting);
}

void writes_destroy(writes *w)
{
    call_destroy(&w->background);
    pthread_mutex_destroy(&w->lock);
}

static void *run_errand(void *argument)
{
    errand e = *(errand *)argument;
    free(argument);
    e.job(e.context);
    pthread_mutex_lock(&e.writes->lock);
    e.writes->threads--;
    waitlist_wake(&e.writes->changed);
    pthread_mutex_unlock(&e.writes->lock);
    return NULL;
}

status writes_spawn(writes *w, void (*job)(void *context), void *context, error *err)
{
    errand *e = malloc(sizeof *e);
    if (!e)
        return error_memory(err);
    *e = (errand){w, job, context};
    pthread_t thread;
    pthread_mutex_lock(&w->lock);
    bool started = pthread_create(&thread, NULL, run_errand, e) == 0;
    w->threads += started;
    pthread_mutex_unlock(&w->lock);
    if (!started) {
        free(e);
        return error_set(err, ERR_SYSTEM, "rosgate could not start a thread, so nothing was sent");
    }
    pthread_detach(thread);
    return OK;
}

status writes_check_ticket(const writes *w, ticket mine, error *err)
{
    if (w->closing)
        return error_set(err, ERR_REFUSED, "rosgate is shutting down and takes no more commands");
    if (mine <= w->stopped)
        return error_set(err, ERR_REFUSED,
                         "stop_robot was called after this call began, so nothing was sent");
    return OK;
}

void writes_set_overdue(writes *w, bool *counted, bool overdue)
{
    if (*counted == overdue)
        return;
    *counted = overdue;
    pthread_mutex_lock(&w->lock);
    w->overdue = overdue ? w->overdue + 1 : w->overdue - 1;
    waitlist_wake(&w->changed);
    pthread_mutex_unlock(&w->lock);
}

status writes_yield_to_overdue(writes *w, call *c, nanos deadline, error *err)
{
    status rc = OK;
    nanos until = clock_earlier(clock_now() + SECOND, deadline);
    pthread_mutex_lock(&w->lock);
    while (w->overdue && rc == OK)
        rc = call_wait(c, &w->changed, &w->lock, until, err);
    pthread_mutex_unlock(&w->lock);
    if (rc != ERR_TIMEOUT || until < deadline)
        return OK;
    return error_set(
        err, ERR_TIMEOUT,
        "nothing was sent in time: the link has failed, and a zero or a cancel must go "
        "first. Check the link, and try again");
}
