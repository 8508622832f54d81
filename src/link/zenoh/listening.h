/*
 * Subscribers and liveliness tokens on a session. Keys are canonical. A handler runs on the
 * library's threads, one sample at a time, and must not block.
 */
#pragma once

#include "link/zenoh/exchange.h"

typedef struct listener listener;
typedef void listener_handler(void *context, const z_loaned_sample_t *sample);

/*
 * Subscribes to key, and then declares token_text, unless that is NULL. The subscription is ahead
 * of whatever is sent on s after this. The caller ends *out, which is NULL on failure.
 */
status listener_start(zenoh_session *s, call *c, const char *key, const char *token_text,
                      listener_handler *handler, void *context, nanos deadline, listener **out,
                      error *err);

/* Withdraws or renews the subscription, but not its token, without waiting. */
void listener_pause(listener *l, bool paused);

/* Frees a listener without waiting. Its handler is not called after this. Accepts NULL. */
void listener_end(listener *l);

/* Declares a token, once, for as long as the session lasts. Does not wait. */
void exchange_announce(zenoh_session *s, const char *token_text);
