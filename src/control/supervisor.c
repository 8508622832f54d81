#include "base/log.h"
#include "control/state.h"

#include <stdlib.h>

typedef struct job {
    control *control;
    void (*run)(void *context);
    void *context;
} job;

static void *run_job(void *argument)
{
    job j = *(job *)argument;
    free(argument);
    j.run(j.context);
    pthread_mutex_lock(&j.control->lock);
    j.control->supervisor.threads--;
    waitlist_wake(&j.control->changed);
    pthread_mutex_unlock(&j.control->lock);
    return NULL;
}

bool supervisor_spawn(control *k, void (*run)(void *context), void *context)
{
    job *j = call_cancelled(&k->supervisor.background) ? NULL : malloc(sizeof *j);
    pthread_t thread;
    if (j)
        *j = (job){k, run, context};
    if (!j || pthread_create(&thread, NULL, run_job, j) != 0) {
        free(j);
        return false;
    }
    pthread_detach(thread);
    k->supervisor.threads++;
    return true;
}

/* Does the work of the present phase. Takes and returns with the lock, but opens it. */
static void work_once(duty *d)
{
    control *k = d->control;
    obligation_phase phase = d->state.phase;
    error err = {0};
    call work;
    call_init(&work, NULL, NULL);
    d->work = &work;
    pthread_mutex_unlock(&k->lock);
    obligation_event seen = phase == PHASE_SENDING ? d->kind->send(d, &work, &err)
                                                   : d->kind->watch(d, &work, phase, &err);
    pthread_mutex_lock(&k->lock);
    d->work = NULL;
    /* Work that was called off speaks of a phase that has passed. */
    if (!call_cancelled(&work)) {
        if (err.code)
            log_debug("%s for %s: %s", d->kind->name, d->name, err.text);
        d->failure = err;
        duty_post(d, seen);
    }
    call_destroy(&work);
}

static void work(void *context)
{
    duty *d = context;
    control *k = d->control;
    call *background = &k->supervisor.background;
    error ended;
    pthread_mutex_lock(&k->lock);
    for (bool finished = false; !call_cancelled(background);) {
        bool done = d->state.phase == PHASE_DONE;
        if (done && (finished || !d->kind->finish))
            break;
        if (done) {
            pthread_mutex_unlock(&k->lock);
            d->kind->finish(d);
            pthread_mutex_lock(&k->lock);
        } else if (d->state.phase == PHASE_RETRY) {
            call_wait(background, &d->changed, &k->lock, NEVER, &ended);
        } else {
            work_once(d);
        }
        finished = done;
    }
    d->has_worker = false;
    if (d->state.phase == PHASE_DONE) {
        LIST_REMOVE(d, in_supervisor);
        d->listed = false;
    }
    pthread_mutex_unlock(&k->lock);
}

static void keep_time(void *context)
{
    control *k = context;
    call *background = &k->supervisor.background;
    error ended;
    pthread_mutex_lock(&k->lock);
    while (!call_cancelled(background)) {
        nanos next = NEVER;
        for (duty *d = LIST_FIRST(&k->supervisor.duties); d; d = LIST_NEXT(d, in_supervisor)) {
            duty_post(d, event_of(EVENT_TICK));
            next = clock_earlier(next, d->has_worker ? obligation_next_tick(d->state)
                                                     : clock_now() + OBLIGATION_RETRY);
        }
        call_wait(background, &k->changed, &k->lock, clock_earlier(next, watchdog_tend(k)), &ended);
    }
    pthread_mutex_unlock(&k->lock);
}

/* If the system has no thread just now, the timer thread asks again. */
static bool find_threads(duty *d)
{
    supervisor *s = &d->control->supervisor;
    if (!d->listed)
        LIST_INSERT_HEAD(&s->duties, d, in_supervisor);
    d->listed = true;
    s->has_timer = s->has_timer || supervisor_spawn(d->control, keep_time, d->control);
    d->has_worker = d->has_worker || supervisor_spawn(d->control, work, d);
    return s->has_timer && d->has_worker;
}

void duty_post(duty *d, obligation_event event)
{
    control *k = d->control;
    nanos planned = obligation_next_tick(d->state);
    obligation_step step = obligation_advance(d->state, event, clock_now());
    d->state = step.next;
    if (d->state.phase != PHASE_DONE || d->listed)
        find_threads(d);
    if (step.effect != EFFECT_NONE) {
        log_debug("%s for %s: %s", d->kind->name, d->name, obligation_phase_text(d->state.phase));
        if (d->work)
            call_cancel(d->work);
        waitlist_wake(&d->changed);
        watchdog_tell(k);
    }
    if (step.effect != EFFECT_NONE || obligation_next_tick(d->state) < planned)
        waitlist_wake(&k->changed);
}

status duty_start(duty *d, nanos until, error *err)
{
    if (!find_threads(d))
        return error_set(err, ERR_SYSTEM, "rosgate could not start a thread, so nothing was sent");
    d->failure = (error){0};
    duty_post(d, (obligation_event){EVENT_STARTED, until});
    return OK;
}

bool duty_would_heed(duty *d, obligation_event event)
{
    pthread_mutex_lock(&d->control->lock);
    bool heeded = obligation_advance(d->state, event, clock_now()).effect != EFFECT_NONE;
    pthread_mutex_unlock(&d->control->lock);
    return heeded && event.kind != EVENT_TICK;
}

const char *duty_why_owed(const duty *d)
{
    if (d->failure.code)
        return d->failure.text;
    return obligation_is_owed(d->state) ? "the robot has not answered" : NULL;
}

static bool any_owed(const control *k, bool only_for_the_link)
{
    for (const duty *d = LIST_FIRST(&k->supervisor.duties); d; d = LIST_NEXT(d, in_supervisor))
        if (obligation_is_owed(d->state) && (!only_for_the_link || link_failed(d->failure.code)))
            return true;
    return false;
}

static status wait_while_owed(control *k, call *c, bool only_for_the_link, nanos deadline)
{
    status rc = OK;
    error ended;
    pthread_mutex_lock(&k->lock);
    while (rc == OK && any_owed(k, only_for_the_link))
        rc = call_wait(c, &k->changed, &k->lock, deadline, &ended);
    pthread_mutex_unlock(&k->lock);
    return rc;
}

void supervisor_drain(control *k, call *c, nanos deadline)
{
    wait_while_owed(k, c, false, deadline);
}

status supervisor_let_stops_pass(control *k, call *c, nanos deadline, error *err)
{
    nanos until = clock_earlier(clock_now() + SECOND, deadline);
    if (wait_while_owed(k, c, true, until) != ERR_TIMEOUT || until < deadline)
        return OK;
    return error_set(err, ERR_TIMEOUT,
                     "nothing was sent in time: the link has failed, and a zero or a cancel must "
                     "go first. Check the link, and try again");
}

void supervisor_end(control *k)
{
    call waiting;
    error ignored;
    call_init(&waiting, NULL, NULL);
    call_cancel(&k->supervisor.background);
    pthread_mutex_lock(&k->lock);
    for (duty *d = LIST_FIRST(&k->supervisor.duties); d; d = LIST_NEXT(d, in_supervisor))
        if (d->work)
            call_cancel(d->work);
    while (k->supervisor.threads)
        call_wait(&waiting, &k->changed, &k->lock, NEVER, &ignored);
    pthread_mutex_unlock(&k->lock);
    call_destroy(&waiting);
}
