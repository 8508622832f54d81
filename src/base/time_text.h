/* Times as people type and read them. */
#pragma once

#include "base/buf.h"
#include "base/clock.h"

typedef struct typed_time {
    enum { FROM_START, FROM_END, FROM_EPOCH } origin;
    nanos offset;
    nanos slack; /* by how much it may be off, because it has passed through a float */
} typed_time;

/*
 * Reads seconds before the end (negative, or "now" or "end" for none), seconds from the start (or
 * "start"), time since the Unix epoch (from 2001 on, in seconds, ms, µs or ns), or ISO 8601, which
 * is local time if it names no zone. False if the text is none of those.
 */
bool time_read(span text, typed_time *out);

enum { TIME_TEXT_SIZE = 40 };

/* Writes a time or a duration as exact seconds, such as 12.5, and returns `text`. */
const char *time_write_seconds(nanos time, char text[TIME_TEXT_SIZE]);

/* Writes a time since the Unix epoch as exact ISO 8601 in UTC, and returns `text`. */
const char *time_write_iso(nanos time, char text[TIME_TEXT_SIZE]);
