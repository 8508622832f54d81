/* The statistics of one field path over a topic's messages. */
#pragma once

#include "types/path.h"
#include "view/series.h"

/* Start from {.path}, with `duration` set if it will be plotted. */
typedef struct field_stats {
    const field_path *path;
    double duration;
    enum { FIELD_UNCHECKED, FIELD_FITS, FIELD_ABSENT } state;
    bool many;    /* the path names a list */
    size_t width; /* of the longest such list; a short one is followed item by item */
    series all, items[PLOT_SERIES_MAX];
} field_stats;

/* Settles the state against a type, or a message if type is NULL. ERR_INPUT says why it is absent.
 */
status field_stats_check(field_stats *f, const ros_type *type, value root, error *err);

/* Adds the field's values in one message, which came `time` seconds into the window. */
void field_stats_add(field_stats *f, value root, double time);

/* Writes the statistics as a member that is named by the path. */
void field_stats_write(buf *out, const field_stats *f);

/* Appends its plot_series, with labels in memory that begin with `prefix`. */
void field_stats_plot(const field_stats *f, const char *prefix, arena *memory, buf *lines);

/* Frees the traces. */
void field_stats_free(field_stats *f);
