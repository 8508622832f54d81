/* The sessions that handshakes opened over HTTP. Any thread. */
#pragma once

#include "base/map.h"
#include "mcp/server.h"

enum { SESSION_ID_SIZE = 33 };

/* Start from {.lock}. */
typedef struct http_sessions {
    pthread_mutex_t lock;
    map by_id;
} http_sessions;

/* Keeps a session under a new random id. At the limit, the one idle the longest makes room. */
bool sessions_add(http_sessions *all, mcp_session session, char id[SESSION_ID_SIZE]);

/* Copies out a session that has not expired, and counts that as its use. */
bool sessions_find(http_sessions *all, const char *id, mcp_session *out);

/* Forgets a session. */
void sessions_remove(http_sessions *all, const char *id);

/* Frees the contents of the table. */
void sessions_free(http_sessions *all);
