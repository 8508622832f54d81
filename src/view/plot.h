/* A chart of values over time. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum { PLOT_SERIES_MAX = 12 };

typedef struct plot_point {
    double time;  /* seconds since listening began */
    double value; /* one that is not finite leaves a gap */
} plot_point;

typedef struct plot_series {
    const char *label;        /* such as "/odom twist.twist.linear.x"; any UTF-8, of any length */
    const plot_point *points; /* in order of time; there may be none, one or thousands */
    size_t count;
} plot_series;

/* Appends a PNG of 1 to PLOT_SERIES_MAX series from 0 to `duration` s, with axes and a legend. */
status plot_draw(const plot_series *series, size_t count, double duration, buf *png, error *err);
