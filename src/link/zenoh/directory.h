/* The liveliness tokens that a session sees, by name. The connection's lock guards all of it. */
#pragma once

#include "base/map.h"
#include "link/zenoh/wire.h"

#include <sys/queue.h>

enum { DIRECTORY_MAX = 200000 };

/* Another Zenoh session: a ROS process, or a bridge. */
typedef struct peer {
    size_t records;
    bool bridge;
    attachment_layout layout;  /* as it showed itself */
    attachment_layout assumed; /* failing that, as the other nodes showed */
    bool searched;             /* for evidence of its layout */
    char *prefix;              /* a bridge's namespace, "" for none; NULL until known */
} peer;

typedef struct record {
    token *token;
    peer *peer;
    uint64_t serial;         /* higher for later tokens */
    const ros_type *checked; /* of a bridged service or action, once settled */
    bool understands;        /* a bridged server that is known to take the bridge's requests */
    LIST_ENTRY(record) same_name;
} record;

/* Start from {0}. */
typedef struct directory {
    map records; /* by token text; a token that could not be parsed has a NULL value */
    map names;   /* lists of records; nodes and bridges are under "" */
    map peers;   /* by zid */
    uint64_t version;
    bool incomplete; /* a token was left out, for DIRECTORY_MAX or for want of memory */
    /* Called for each new endpoint. */
    void (*added)(void *context, const token *t);
    void *context;
} directory;

/* One of the five endpoints that make up an action. */
typedef struct action_part {
    const char *suffix; /* of its name */
    token_kind kind;    /* on the server's side */
    const char *type;   /* in full, or, from `_` on, what follows the action's type */
} action_part;

enum { PART_GOAL, PART_RESULT, PART_FEEDBACK, PART_CANCEL, PART_STATUS, ACTION_PARTS };
extern const action_part action_parts[ACTION_PARTS];

/* Adds or removes a token. A bridge's action becomes its five parts, as on rmw_zenoh. */
void directory_update(directory *d, span text, bool alive);

/* The first record of a name, or NULL. The others follow through same_name. */
record *directory_named(const directory *d, const char *name);

/* Frees the contents. */
void directory_free(directory *d);
