/*
 * What rmw_zenoh and zenoh-bridge-ros2dds put on the wire around a message: keys, liveliness
 * tokens and attachments. No I/O. The parsers take only well-formed names, types and hashes, so
 * what they give is safe inside a key expression. The writers expect such texts.
 */
#pragma once

#include "base/clock.h"
#include "link/native/endpoint.h"

#define RMW_TOKENS "@ros2_lv/**"
#define RMW_NODE_TOKENS "@ros2_lv/*/*/*/*/NN/**"
#define BRIDGE_TOKENS "@/*/@ros2_lv/**"
#define BRIDGE_OWN_TOKENS "@/*/@ros2_lv"
/* Below a data key: where Lyrical sends images, and where latched publishers keep their history. */
#define KEY_CPU_BUFFERS "/_buf_cpu"
#define KEY_HISTORY "/@adv/**"

enum { ZID_TEXT_SIZE = 33, GID_SIZE = 16, ATTACHMENT_MAX = 77 };

/* A bridge's tokens have no domain. Their names begin with the bridge's namespace. */
enum { BRIDGE_DOMAIN = -1 };

static inline bool token_is_bridged(const ros_endpoint *e)
{
    return e->domain == BRIDGE_DOMAIN;
}

/* The bits of ros_endpoint.traits. */
enum {
    TRAIT_CPU_BUFFERS = 1,           /* its token has a `backends` chunk */
    TRAIT_TAKES_BRIDGE_REQUESTS = 2, /* a bridged server that is known not to misread them */
};

/* Parses a token of either flavour. NULL if it is malformed. The caller passes it to free(). */
ros_endpoint *token_parse(span text);

/* Appends the token's text. */
void token_write(buf *out, const ros_endpoint *t);

/* Appends the key on which the endpoint's messages or requests travel. */
void token_write_key(buf *out, const ros_endpoint *t);

/* Turns pkg::msg::dds_::T_ into pkg/msg/T. False for anything else. */
bool dds_type_parse(span text, char out[ROS_NAME_MAX]);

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
