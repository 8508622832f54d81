/* Plain Zenoh, with what it takes to stay harmless to ROS and to read its messages. One thread. */
#pragma once

#include "link/zenoh/zenoh_link.h"

/* One call's use of a session. */
typedef struct zenoh_raw zenoh_raw;

/* Spells a key expression canonically, in memory. ERR_INPUT says what is wrong with it. */
status raw_key_canonical(arena *memory, span key, const char **out, error *err);

/* Connects. settings must outlive *out, which the caller closes, and which is NULL on failure. */
status raw_open(zenoh_pool *pool, const link_settings *settings, call *c, nanos deadline,
                zenoh_raw **out, error *err);

/* Stops what is running and frees raw. Accepts NULL. */
void raw_close(zenoh_raw *raw);

/* Our session's id, and the version of the Zenoh library. */
const char *raw_session_id(const zenoh_raw *raw);
const char *raw_library_version(void);

/* ERR_REFUSED if a query on key could reach a ROS service or action, in any domain. */
status raw_check_query(zenoh_raw *raw, const char *key, nanos deadline, error *err);

/* ERR_REFUSED if a put on key could reach a ROS topic, in any domain, or is short for one. */
status raw_check_put(zenoh_raw *raw, const char *key, nanos deadline, error *err);

/* Puts text, and sees it reach the router. */
status raw_put(zenoh_raw *raw, const char *key, span text, nanos deadline, error *err);

/* The key to subscribe to: a shortened one that names a live rmw_zenoh topic gets its end back. */
const char *raw_key_lengthen(zenoh_raw *raw, const char *key);

/* Each starts the one stream of items that raw has, which ends after `most` of them. */
status raw_start_query(zenoh_raw *raw, const char *key, const char *parameters, size_t most,
                       nanos deadline, error *err);
status raw_start_listening(zenoh_raw *raw, const char *key, size_t most, nanos deadline,
                           error *err);

typedef enum raw_kind { RAW_PUT, RAW_DELETE, RAW_ERROR } raw_kind;

typedef struct raw_item {
    struct raw_item *next;
    raw_kind kind;
    sample *payload;
    char key[]; /* "" for an error */
} raw_item;

/*
 * The next item, valid until the next call, or NULL at the end of the stream. What came before the
 * deadline is handed out first; then comes ERR_TIMEOUT or ERR_LINK_LOST.
 */
status raw_next(zenoh_raw *raw, nanos deadline, const raw_item **out, error *err);

/* How many items were dropped because the reader fell behind or memory was short. */
size_t raw_dropped(zenoh_raw *raw);

typedef struct key_count {
    const char *key;
    uint64_t samples;
} key_count;

typedef struct key_counts {
    key_count *items; /* valid until raw is closed */
    size_t count;
    uint64_t uncounted; /* samples on keys past the limit */
} key_counts;

/* Counts the samples on each key for `duration`, without reading them. */
status raw_count(zenoh_raw *raw, const char *key, nanos duration, key_counts *out, error *err);

/* What ROS makes of a key. Valid until raw is closed. */
typedef struct key_meaning {
    const char *short_key;   /* without rmw_zenoh's type and hash */
    const char *type_name;   /* in full, or NULL if the key is not that of a ROS topic */
    const ros_type *type;    /* NULL unless a definition was wanted and could be had */
    const char *why_no_type; /* if one was wanted */
} key_meaning;

/* Finds a key's meaning, learning its type from the robot if `define`. */
status raw_explain_key(zenoh_raw *raw, const char *key, bool define, nanos deadline,
                       const key_meaning **out, error *err);
