/* One number over time: its statistics, and a bounded trace of it for a plot. */
#pragma once

#include "observe/arrivals.h"
#include "view/plot.h"

/* Start from {0}. To keep a trace, set `duration`. */
typedef struct series {
    double duration;
    spread range;
    moments moments;
    double last;
    buf points; /* plot_point: the lowest and the highest in each thousandth of the duration */
    size_t slot, in_slot;
} series;

/* Adds a number or a bool, or one that is not finite for anything else. */
void series_add(series *s, value number);

/* Adds a point to the trace alone. Time must not go back. */
void series_trace(series *s, double time, double y);

/* Writes the members `count`, `min`, `max`, `mean`, `stddev` and `last`, as far as they apply. */
void series_write(buf *out, const series *s);

/* The trace, valid until the series changes. */
plot_series series_plot(const series *s, const char *label);

/* Frees the trace. */
void series_free(series *s);
