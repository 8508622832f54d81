/* Turns the liveliness tokens that a session sees into a directory. Its lock guards all of this. */
#pragma once

#include "link/native/directory.h"
#include "link/zenoh/wire.h"

/* Another Zenoh session: a ROS process, or a bridge. */
typedef struct peer {
    size_t endpoints;
    bool bridge;
    attachment_layout layout;  /* as it showed itself */
    attachment_layout assumed; /* failing that, as the other nodes showed */
    bool searched;             /* for evidence of its layout */
    char *prefix;              /* a bridge's namespace, "" for none; NULL until known */
} peer;

/* What tokens tell beyond their endpoints. Start from {0}. */
typedef struct token_table {
    map peers;      /* by Zenoh id */
    map unreadable; /* the texts that could not be parsed */
} token_table;

/* Adds or removes a token. A bridge's action becomes its five parts, as on rmw_zenoh. */
void tokens_update(token_table *t, directory *d, span text, bool alive);

/* Copies the attachment layouts that a lost connection had found, so that none is sought again. */
void tokens_inherit(token_table *t, const token_table *previous);

/* Once the directory is complete: forgets the inherited peers that are no longer there. */
void tokens_forget_absent(token_table *t);

/* Frees the contents. */
void tokens_free(token_table *t);
