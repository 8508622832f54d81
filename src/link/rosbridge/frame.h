/* What a bridge sends: operations as JSON or CBOR, and long ones in fragments. */
#pragma once

#include "link/sample.h"

/* One operation from the bridge, fragments joined. */
typedef struct frame {
    value root;
    char op[24];
    buf *bytes;     /* what root points into */
    nanos transfer; /* as in websocket_events; 0 if unknown */
} frame;

/* Checks and opens a frame. False if it is malformed. */
bool frame_open(buf *bytes, bool binary, frame *out);

/* A sample of the source of one of a frame's values, or NULL. It may take the frame's bytes. */
sample *frame_take(frame *f, span part, const ros_type *type);

/* Whether the frame is a `status` that reports an error. No release sends one; other bridges do. */
bool frame_is_error(const frame *f);

/* Whether the frame is a message of that action's status topic. */
bool frame_is_status_of(const frame *f, const char *action);

/* The fragments of one connection. Start from {0}. */
typedef struct joiner {
    buf text;
    size_t share; /* of the bytes that are still arriving */
    int64_t next; /* 0 between messages; -1 in one that cannot be joined */
} joiner;

/* Adds a fragment. After the last sets *whole; the caller then reads `text`, and resets. */
status joiner_add(joiner *j, const frame *fragment, bool *whole, error *err);

/* Frees what was joined, ready for the next message. */
void joiner_reset(joiner *j);
