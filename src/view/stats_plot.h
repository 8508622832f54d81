/* The chart of a measurement: its fields over time, or else the intervals between its messages. */
#pragma once

#include "observe/topic_stats.h"
#include "view/plot.h"

/*
 * Appends the PNG of a traced measurement, unless it has no line. *lines says how many it has, of
 * which the first PLOT_SERIES_MAX are drawn.
 */
status stats_plot(const measurement *m, buf *png, size_t *lines, error *err);
