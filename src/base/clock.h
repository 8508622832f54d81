/* Times and durations, in nanoseconds. */
#pragma once

#include <stdint.h>

typedef int64_t nanos;

#define MILLISECOND ((nanos)1000000)
#define SECOND ((nanos)1000000000)
#define NEVER INT64_MAX

/* The monotonic clock. Every deadline is a time on it. */
nanos clock_now(void);

/* The time since the Unix epoch. It can jump. */
nanos clock_wall(void);

/* The deadline that lies `seconds` ahead. */
static inline nanos clock_after(double seconds)
{
    return seconds < 1e9 ? clock_now() + (nanos)(seconds * 1e9) : NEVER;
}

/* A time or a duration in seconds. */
static inline double clock_seconds(nanos time)
{
    return (double)time / 1e9;
}

/* The earlier of two deadlines. */
static inline nanos clock_earlier(nanos a, nanos b)
{
    return a < b ? a : b;
}
