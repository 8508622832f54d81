/*
 * Writes a rosbag2 folder: one zstd MCAP file and its metadata.yaml. After every flush the folder
 * is a whole bag, so a kill or a full disk loses only what came since. One thread at a time.
 */
#pragma once

#include "ros/graph.h"
#include "types/value.h"

typedef struct bag_writer bag_writer;

typedef struct writer_topic {
    const char *name;
    const char *type_name; /* in full */
    const char *hash;      /* NULL or "" for that of `type` */
    const ros_type *type;  /* NULL if no definition is known; it must outlive the writer */
    message_format
        format;         /* of its messages. JSON and CBOR are stored as CDR if there is a type. */
    const qos *offered; /* one for each publisher; a transient-local one makes it latched */
    size_t offered_count;
} writer_topic;

typedef struct writer_totals {
    uint64_t messages, bytes; /* in the file, as of the last flush */
    nanos start, end;         /* of those messages; 0 with none */
} writer_totals;

/*
 * Makes the folder `parent`/`name`, and `parent` if need be. If the name is taken, it gets a number
 * at its end, so nothing is ever overwritten. The file will not grow past max_bytes.
 */
status bag_writer_open(const char *parent, const char *name, uint64_t max_bytes, bag_writer **out,
                       error *err);

/* The folder's path. */
const char *bag_writer_path(const bag_writer *w);

/* Adds a topic, at any time, and gives its number, counted from 0. The texts are copied. */
status bag_writer_add_topic(bag_writer *w, const writer_topic *topic, size_t *number, error *err);

typedef struct writer_message {
    size_t topic;
    nanos time; /* when it was received, on the wall clock. Any order will do. */
    nanos sent; /* 0 if unknown */
    uint32_t sequence;
    value root; /* the opened message; for JSON and CBOR only, on a topic of any format */
    span bytes; /* CDR with its header; needed for CDR only */
} writer_message;

/*
 * Adds a message, and flushes when a MiB or a second has gathered. ERR_INPUT if this one message
 * does not fit its type. ERR_LIMIT at max_bytes and ERR_SYSTEM for a full disk: then close.
 */
status bag_writer_add(bag_writer *w, const writer_message *m, error *err);

/* Stores a document, such as the graph or the parameters, which bag_attachment reads back. */
status bag_writer_attach(bag_writer *w, const char *name, const char *media_type, nanos time,
                         span data, error *err);

/* Writes what has gathered. Call it when no message has come for a second. */
status bag_writer_flush(bag_writer *w, error *err);

/* What the file holds so far. */
writer_totals bag_writer_totals(const bag_writer *w);

/*
 * Flushes, adds the index and frees the writer. Even on failure the bag can be read, and *totals
 * says what it holds. Accepts NULL for w and for totals.
 */
status bag_writer_close(bag_writer *w, writer_totals *totals, error *err);
