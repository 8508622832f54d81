/* The statistics of one field path over a topic's messages. */
#pragma once

#include "observe/series.h"
#include "types/path.h"

enum { FIELD_ITEMS_MAX = 12 };

/* Start from {.path}, with `duration` set if it will be plotted. */
typedef struct field_stats {
    const field_path *path;
    double duration;
    enum { FIELD_UNCHECKED, FIELD_FITS, FIELD_ABSENT } state;
    bool many;    /* the path names a list */
    size_t width; /* of the longest such list; a short one is followed item by item */
    series all, items[FIELD_ITEMS_MAX];
    double min_time, max_time; /* when each was first reached */
} field_stats;

/*
 * Settles the state against a type, or a message, if any, where type is NULL or cannot tell.
 * ERR_INPUT says why it is absent. After ERR_NOT_FOUND, a later message may still have its joint.
 */
status field_stats_check(field_stats *f, const ros_type *type, subject of, error *err);

/* Adds the field's values in one message, which came `time` seconds into the window. */
void field_stats_add(field_stats *f, subject of, double time);

/* Writes the figures as members of an open object. */
void field_stats_write(buf *out, const field_stats *f);

/* Whether the path names a list so short that each item has its own series. */
bool field_stats_is_itemised(const field_stats *f);

/* Frees the traces. */
void field_stats_free(field_stats *f);
