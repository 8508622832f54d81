#include "link/zenoh/throttle.h"

#define PROBE_PERIOD (25 * MILLISECOND)
/* The backlog settles at about this, times the factor by which the topic exceeds the link. */
#define LAG_ALLOWED (40 * MILLISECOND)

static void pause_listeners(throttle *p, bool paused)
{
    for (size_t i = 0; i < COUNT(p->listeners); i++)
        if (p->listeners[i])
            listener_pause(p->listeners[i], paused);
}

/* Two pings leave together, so the network's own delay, whatever it is just now, cancels out. */
static status probe(throttle *p, bool *lagged, error *err)
{
    query *behind_data = NULL;
    query_plan ping = {.what = {.key = PING_KEY, .queue = QUEUE_QUERIES}, .expires = NEVER};
    status rc = query_start(p->session, ping, &behind_data, err);
    if (rc == OK)
        rc = exchange_ping(p->session->connection->control, QUEUE_COMMANDS, &p->call, NEVER, err);
    if (rc == OK)
        rc = query_wait(behind_data, &p->call, clock_now() + LAG_ALLOWED, err);
    if ((*lagged = rc == ERR_TIMEOUT)) {
        pause_listeners(p, true);
        rc = query_wait(behind_data, &p->call, NEVER, err);
        p->heard = false;
        pause_listeners(p, false);
    }
    query_end(behind_data);
    return rc;
}

static void *keep_probing(void *argument)
{
    throttle *p = argument;
    error err;
    bool lagged = false;
    for (status rc = OK; rc == OK;) {
        rc = call_wait_until(&p->call, clock_now() + PROBE_PERIOD / (lagged ? 5 : 1), &err);
        /* A pause discards what is on its way, so at least one message passes between two. */
        if (rc == OK && atomic_exchange(&p->heard, false))
            rc = probe(p, &lagged, &err);
    }
    return NULL;
}

static void *keep_thinning(void *argument)
{
    throttle *p = argument;
    error err;
    for (status rc = OK; rc == OK;) {
        pthread_mutex_lock(&p->lock);
        while (rc == OK && !p->heard)
            rc = call_wait(&p->call, &p->news, &p->lock, NEVER, &err);
        pthread_mutex_unlock(&p->lock);
        pause_listeners(p, true);
        rc = call_wait_until(&p->call, clock_now() + p->period, &err);
        p->heard = false;
        if (rc == OK)
            pause_listeners(p, false);
    }
    return NULL;
}

void throttle_hear(throttle *p)
{
    if (atomic_exchange(&p->heard, true) || !p->period)
        return;
    pthread_mutex_lock(&p->lock);
    waitlist_wake(&p->news);
    pthread_mutex_unlock(&p->lock);
}

status throttle_start(throttle *p, zenoh_session *s, listener *first, listener *second,
                      nanos period, error *err)
{
    p->session = s;
    p->listeners[0] = first;
    p->listeners[1] = second;
    call_init(&p->call, NULL, NULL);
    p->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    p->period = period;
    if (pthread_create(&p->thread, NULL, period ? keep_thinning : keep_probing, p) == 0)
        return OK;
    call_destroy(&p->call);
    p->session = NULL;
    return error_set(err, ERR_SYSTEM, "rosgate could not start a thread");
}

void throttle_end(throttle *p)
{
    if (!p->session)
        return;
    call_cancel(&p->call);
    pthread_join(p->thread, NULL);
    call_destroy(&p->call);
}
