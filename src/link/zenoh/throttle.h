/*
 * Keeps a topic that is more than the link carries from building a backlog. A router skips
 * messages only once its socket's buffer is full, and a subscriber cannot ask for fewer. So we
 * withdraw the subscription for as long as its session lags behind the control session.
 */
#pragma once

#include "link/zenoh/listening.h"

/* Start from {0}. */
typedef struct throttle {
    atomic_bool heard; /* set by the owner for each message; the rest is private */
    zenoh_session *session;
    listener *listeners[2];
    call call;
    pthread_t thread;
} throttle;

/* Throttles one or two listeners of s, which must outlast throttle_end. */
status throttle_start(throttle *p, zenoh_session *s, listener *first, listener *second, error *err);

/* Accepts a throttle that never started. */
void throttle_end(throttle *p);
