/* Listens to one topic until a time-out, and has the reason ready if nothing came. */
#pragma once

#include "observe/inbox.h"
#include "tools/result.h"

/* How long after its deadline a tool may go on reading what came in time. */
#define BACKLOG_TIME (100 * MILLISECOND)

/* Start from {0}. */
typedef struct listener {
    resolved_name topic;
    size_t received;
    const char *hint; /* after a time-out with nothing received, why */
    tool_call *tool;  /* the rest is private */
    inbox *inbox;
    feed_options options;
    nanos deadline, explain_at;
    size_t unread;
} listener;

/* When to ask why a topic is silent: late enough to be fresh, and in time for the deadline. */
nanos listener_explain_time(nanos deadline);

/*
 * Looks the topic up. All that follows ends by `deadline`. With query.may_guess, the topic's type
 * can change until the first sample.
 */
status listener_resolve(listener *l, tool_call *t, name_query query, nanos deadline, error *err);

/* Subscribes to it. */
status listener_subscribe(listener *l, feed_options options, error *err);

/* The next sample, as inbox_next gives it. */
status listener_next(listener *l, sample **out, error *err);

/* Opens a sample of this topic. The error says why it cannot be decoded. */
status listener_open(const resolved_name *topic, const sample *s, value *out, error *err);

/* When a message's data was made, on the robot's wall clock. */
typedef struct birth {
    nanos time;       /* 0 if that cannot be told */
    const char *from; /* "header.stamp" or "publisher"; NULL likewise */
} birth;

/* Goes by the stamp, unless that is unset or simulated time, and else by when it was sent. */
birth listener_birth(const sample *s, value root);

/* Unsubscribes, and adds `dropped` to the result if any messages were. */
void listener_close(listener *l);
