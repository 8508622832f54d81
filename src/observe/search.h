/* Looks for the first message for which a condition holds, and keeps what led up to it. */
#pragma once

#include "observe/listener.h"
#include "observe/summariser.h"
#include "types/condition.h"

enum { SEARCH_KEPT_BYTES = 32 << 20 };

/* Set the first three, and zero the rest. */
typedef struct message_search {
    const condition *condition; /* NULL for any message */
    size_t keep;                /* how many earlier messages are wanted */
    summariser *summariser;
    sample *match;        /* or NULL */
    sample *first, *last; /* the latest misses, oldest first. The last one is always kept. */
    bool short_of_memory; /* fewer were kept than wanted */
    size_t undecodable;
    size_t lacking; /* messages without a joint that the condition names */
    error why_lacking;
    size_t count, bytes; /* of the misses that are kept */
} message_search;

/* Takes an open listener's samples until one matches. ERR_TIMEOUT if none in its window does. */
status search_run(message_search *search, listener *l, error *err);

/* Frees the samples. */
void search_free(message_search *search);
