/* Copies from the history into a recording. Times are on the monotonic clock. */
#pragma once

#include "observe/history.h"
#include "observe/record_file.h"

/*
 * Copies what is held of the wanted topics in a span. Topics that the file has already count as
 * subscribed to from `to` on.
 */
status record_past_topics(record_file *f, history *h, call *c, const char *const *wanted,
                          nanos from, nanos to, error *err);

/* Copies rosgate's notes of a span. `h` may be NULL. */
status record_past_notes(record_file *f, history *h, call *c, nanos from, nanos to, error *err);
