/* One received message, kept as its bytes. All samples share one budget of held bytes. */
#pragma once

#include "types/value.h"

enum { SAMPLE_BUDGET = 100 << 20 };

typedef struct sample {
    message message;
    const char *path;      /* if set, the member of the message that was asked for */
    nanos received;        /* on the monotonic clock; from a source, in that one's time */
    nanos sent;            /* on the publisher's wall clock; 0 if the link does not say */
    int64_t sequence;      /* for each publisher, from 1; 0 if the link does not number them */
    uint8_t publisher[16]; /* zeros if unknown */
    bool latched;          /* known to be history, published before we subscribed */
    bool overtaken;        /* history that came after a newer message from its publisher */
    bool checked_json;     /* its bytes are a value from JSON that was opened */
    int tag;               /* these two are for whoever holds the sample */
    struct sample *next;
    size_t held; /* the rest is private */
    void (*release)(void *owner);
    void *owner;
} sample;

/* A sample, received now, with a copy of m's bytes. NULL past the budget. Any thread. */
sample *sample_copy(message m);

/* The same for one that was received at some other time. */
sample *sample_copy_at(message m, nanos received);

/* A sample, received now, without a copy. release(owner) runs when the sample is freed, or at once
 * on failure. */
sample *sample_adopt(message m, void (*release)(void *owner), void *owner);

/* Frees a sample. Accepts NULL. */
void sample_free(sample *s);

/* Opens the sample's message for reading. ERR_UNSUPPORTED for CDR whose type is unknown. */
status sample_open(const sample *s, value *out, error *err);

/* When the sample arrived, on our wall clock. */
nanos sample_wall_time(const sample *s);
