/* What a person would read off a scan, a cloud, a grid, an image or a pose. No I/O. */
#pragma once

#include "ros/mount.h"

typedef struct summary_options {
    const mount *mount; /* of a scan's frame. Unless it is known, directions have no names. */
    bool complete;      /* members that come and go from one message to the next are all written */
} summary_options;

/* Whether a message's summary has directions, and so a use for a mount. */
bool summary_has_directions(value root);

/* Writes a short object under key, or nothing for any other message. It goes by the fields. */
void summary_write(buf *out, const char *key, value root, summary_options options);
