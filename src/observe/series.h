/* One number over time: its statistics, and a bounded trace of it for a plot. */
#pragma once

#include "observe/arrivals.h"

typedef struct series_point {
    double time;  /* seconds since the window began */
    double value; /* one that is not finite leaves a gap */
} series_point;

/* Start from {0}. To keep a trace, set `duration`. */
typedef struct series {
    double duration;
    spread range;
    moments moments;
    double last;
    size_t minus_infinities; /* from a range sensor, "too close": the least number hides them */
    buf points; /* series_point: the lowest and the highest in each thousandth of the duration */
    size_t slot, in_slot;
} series;

/* Adds a number or a bool, or one that is not finite for anything else. */
void series_add(series *s, value number);

/* Adds a point to the trace alone. Time must not go back. */
void series_trace(series *s, double time, double y);

/* Writes the members `count`, `min`, `max`, `mean`, `stddev`, `last` and what was left out of them,
 * as far as they apply. */
void series_write(buf *out, const series *s);

/* Frees the trace. */
void series_free(series *s);
