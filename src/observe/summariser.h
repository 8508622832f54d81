/* Summarises a topic's messages, with TF for a scan's directions. One thread at a time. */
#pragma once

#include "observe/source.h"
#include "ros/summary.h"
#include "types/path.h"

enum { SUMMARISER_FRAMES = 4 };

/* Set the first group. With no source, TF is never read. */
typedef struct summariser {
    data_source source;
    call *call;
    nanos deadline; /* for reading TF; once it has passed, new frames stay unplaced */

    struct {
        char name[ROS_NAME_MAX];
        mount mount;
    } frames[SUMMARISER_FRAMES];
    size_t frame_count;
    buf json;
} summariser;

/* Writes the summary, if any, of a message that came at `received`. A first scan waits for TF. */
void summariser_write(summariser *s, buf *out, const char *key, value root, nanos received);

/* The message with, if `wanted`, its summary, which is valid until the next call. */
subject summariser_read(summariser *s, bool wanted, value root, nanos received);

/* Frees the contents. */
void summariser_free(summariser *s);
