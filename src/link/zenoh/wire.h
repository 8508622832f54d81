/*
 * What rmw_zenoh and zenoh-bridge-ros2dds put on the wire around a message: keys, liveliness
 * tokens and attachments. No I/O. The parsers take only well-formed names, types and hashes, so
 * what they give is safe inside a key expression. The writers expect such texts.
 */
#pragma once

#include "base/clock.h"
#include "ros/graph.h"

#define RMW_TOKENS "@ros2_lv/**"
#define RMW_NODE_TOKENS "@ros2_lv/*/*/*/*/NN/**"
#define BRIDGE_TOKENS "@/*/@ros2_lv/**"
#define BRIDGE_OWN_TOKENS "@/*/@ros2_lv"
/* Below a data key: where Lyrical sends images, and where latched publishers keep their history. */
#define KEY_CPU_BUFFERS "/_buf_cpu"
#define KEY_HISTORY "/@adv/**"

enum { ZID_TEXT_SIZE = 33, GID_SIZE = 16, ATTACHMENT_MAX = 77 };

typedef enum zenoh_flavour { FLAVOUR_RMW, FLAVOUR_BRIDGE } zenoh_flavour;

typedef enum token_kind {
    TOKEN_PUBLISHER,
    TOKEN_SUBSCRIBER,
    TOKEN_SERVER,
    TOKEN_CLIENT,
    TOKEN_ACTION_SERVER, /* these two on the bridge only; rmw_zenoh shows an action's five parts */
    TOKEN_ACTION_CLIENT,
    TOKEN_NODE, /* on the bridge, the bridge itself */
} token_kind;

/* One node or endpoint. A text that does not apply is "" when parsed, and unused when written. */
typedef struct token {
    zenoh_flavour flavour;
    token_kind kind;
    int domain; /* -1 on the bridge */
    const char *zid;
    uint64_t node_id, entity_id; /* from one counter for each session; equal in a node's token */
    const char *node;            /* in full: /namespace/name */
    const char *name;            /* canonical; on the bridge, with the bridge's namespace */
    const char *type;            /* in full: pkg/msg/T */
    const char *hash;            /* "" on Humble, and for the bridge's services and actions */
    qos qos;
    bool cpu_buffers; /* has a `backends` chunk */
} token;

/* Parses a token of either flavour. NULL if it is malformed. The caller passes it to free(). */
token *token_parse(span text);

/* Appends the token's text. */
void token_write(buf *out, const token *t);

/* Appends the key on which the endpoint's messages or requests travel. */
void token_write_key(buf *out, const token *t);

/* Finds the type hash in the USER_DATA of a DDS endpoint, or gives "". */
void user_data_hash(span text, char out[ROS_HASH_SIZE]);

/* What an rmw_zenoh data key says. */
typedef struct rmw_key {
    int domain;
    char name[ROS_NAME_MAX], type[ROS_NAME_MAX], hash[ROS_HASH_SIZE];
    size_t short_size; /* of `<domain>/<name>`, with which the key begins */
    span rest;         /* what follows the hash, such as KEY_CPU_BUFFERS */
} rmw_key;

/* False if key is not an rmw_zenoh data key. */
bool rmw_key_parse(span key, rmw_key *out);

/* A node aborts on an attachment that is not in its own layout. */
typedef enum attachment_layout {
    LAYOUT_UNKNOWN,
    LAYOUT_CURRENT,  /* 33 bytes */
    LAYOUT_LABELLED, /* 77 bytes, before Jazzy's 0.2.4 and Humble's 0.1.2 */
} attachment_layout;

/* Goes with every rmw_zenoh sample, request and reply. A reply repeats sequence and gid. */
typedef struct attachment {
    int64_t sequence; /* from 1 */
    nanos time;       /* on the wall clock */
    uint8_t gid[GID_SIZE];
} attachment;

/* Reads an attachment and says which layout it has. *out is left alone for LAYOUT_UNKNOWN. */
attachment_layout attachment_parse(span bytes, attachment *out);

/* Writes an attachment in a known layout, and returns its size. */
size_t attachment_write(char out[ATTACHMENT_MAX], const attachment *a, attachment_layout layout);
