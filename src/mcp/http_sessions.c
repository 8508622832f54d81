#include "mcp/http_sessions.h"

#include "base/text.h"

#include <stdlib.h>
#include <unistd.h>

#define IDLE_MAX (SECOND * 3600 * 24)

enum { SESSIONS_MAX = 1024 };

typedef struct kept_session {
    mcp_session session;
    nanos used;
} kept_session;

static void drop_idlest(map *by_id)
{
    const map_entry *idlest = map_next(by_id, NULL);
    for (const map_entry *at = idlest; at; at = map_next(by_id, at)) {
        if (((kept_session *)at->value)->used < ((kept_session *)idlest->value)->used)
            idlest = at;
    }
    if (idlest)
        free(map_remove(by_id, (span){idlest->key, idlest->size}));
}

bool sessions_add(http_sessions *all, mcp_session session, char id[SESSION_ID_SIZE])
{
    char random[SESSION_ID_SIZE / 2];
    if (getentropy(random, sizeof random) != 0)
        return false;
    buf hex = {0};
    text_add_hex(&hex, (span){random, sizeof random});
    text_copy(id, SESSION_ID_SIZE, buf_span(&hex));
    kept_session *kept = hex.failed ? NULL : malloc(sizeof *kept);
    buf_free(&hex);
    if (!kept)
        return false;
    *kept = (kept_session){session, clock_now()};

    pthread_mutex_lock(&all->lock);
    if (all->by_id.count >= SESSIONS_MAX)
        drop_idlest(&all->by_id);
    map_entry *place = map_put(&all->by_id, span_of(id));
    if (place)
        place->value = kept;
    else
        free(kept);
    pthread_mutex_unlock(&all->lock);
    return place != NULL;
}

bool sessions_find(http_sessions *all, const char *id, mcp_session *out)
{
    pthread_mutex_lock(&all->lock);
    kept_session *kept = map_get(&all->by_id, span_of(id));
    bool live = kept && clock_now() - kept->used < IDLE_MAX;
    if (live) {
        kept->used = clock_now();
        *out = kept->session;
    }
    pthread_mutex_unlock(&all->lock);
    return live;
}

void sessions_remove(http_sessions *all, const char *id)
{
    pthread_mutex_lock(&all->lock);
    free(map_remove(&all->by_id, span_of(id)));
    pthread_mutex_unlock(&all->lock);
}

void sessions_free(http_sessions *all)
{
    map_free(&all->by_id, free);
}
