/* A chart of values over time. */
#pragma once

#include "observe/series.h"

enum { PLOT_SERIES_MAX = 12 };

typedef struct plot_series {
    const char *label;          /* such as "/odom twist.twist.linear.x"; any UTF-8, of any length */
    const series_point *points; /* in order of time; there may be none, one or thousands */
    size_t count;
} plot_series;

/* Appends a PNG of 1 to PLOT_SERIES_MAX series from 0 to `duration` s. The axis calls 0 `start`. */
status plot_draw(const plot_series *lines, size_t count, double start, double duration, buf *png,
                 error *err);
