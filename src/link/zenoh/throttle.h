/*
 * Keeps a topic that is more than the link carries from building a backlog. A router skips
 * messages only once its socket's buffer is full, and a subscriber cannot ask for fewer. So we
 * withdraw the subscription for as long as its session lags behind the control session.
 */
#pragma once

#include "link/zenoh/listening.h"

/* Start from {0}. The fields are private. */
typedef struct throttle {
    atomic_bool heard;
    _Atomic nanos period;
    pthread_mutex_t lock; /* only for the wait on `news` */
    waitlist news;
    zenoh_session *session;
    listener *listeners[2];
    call call;
    pthread_t thread;
} throttle;

/*
 * Throttles one or two listeners of s, which must outlast throttle_end. With a period, it withdraws
 * them for that long after each message instead.
 */
status throttle_start(throttle *p, zenoh_session *s, listener *first, listener *second,
                      nanos period, error *err);

/* The owner calls this for each message. */
void throttle_hear(throttle *p);

/* Accepts a throttle that never started. */
void throttle_end(throttle *p);
