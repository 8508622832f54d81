/* What the colours of a picture stand for, in rows that wrap. */
#pragma once

#include "view/canvas.h"

typedef enum legend_mark { MARK_AREA, MARK_LINE, MARK_DOTS, MARK_DISC } legend_mark;

typedef struct legend_entry {
    const char *text;
    colour paint;
    legend_mark mark;
} legend_entry;

/* Draws the entries from area's top down, and returns their height. With c NULL, only measures. */
double legend_draw(canvas *c, box area, const legend_entry *entries, size_t count);
