/* What one bridge told us, kept until a connection is lost and it may have been replaced. */
#include "base/text.h"
#include "link/rosbridge/bridge.h"

#include <stdlib.h>

enum { ENTRIES_MAX = 20000 }; /* of one kind; past that we start afresh */

typedef struct cache_entry {
    nanos noted;
    size_t size;
    char text[];
} cache_entry;

void cache_free(bridge *b)
{
    for (size_t kind = 0; kind < CACHE_KINDS; kind++)
        map_free(&b->cache.entries[kind], free);
}

static map *lock_cache(bridge *b, cache_kind kind)
{
    pthread_mutex_lock(&b->cache.lock);
    unsigned losses = b->pool.losses;
    if (losses != b->cache.losses || b->cache.entries[kind].count > ENTRIES_MAX)
        cache_free(b);
    b->cache.losses = losses;
    return &b->cache.entries[kind];
}

void cache_set(bridge *b, cache_kind kind, const char *name, span text)
{
    cache_entry *fresh = malloc(sizeof *fresh + text.size);
    if (fresh) {
        *fresh = (cache_entry){.noted = clock_now(), .size = text.size};
        if (text.size)
            memcpy(fresh->text, text.data, text.size);
    }
    map_entry *entry = map_put(lock_cache(b, kind), span_of(name));
    free(entry ? entry->value : fresh);
    if (entry)
        entry->value = fresh;
    pthread_mutex_unlock(&b->cache.lock);
}

bool cache_get(bridge *b, cache_kind kind, const char *name, nanos max_age, buf *out)
{
    const cache_entry *known = map_get(lock_cache(b, kind), span_of(name));
    bool usable = known && clock_now() - known->noted <= max_age;
    if (usable)
        buf_add(out, known->text, known->size);
    pthread_mutex_unlock(&b->cache.lock);
    return usable && !out->failed;
}

bool cache_get_name(bridge *b, cache_kind kind, const char *name, nanos max_age,
                    char out[ROS_NAME_MAX])
{
    buf text = {0};
    bool known = cache_get(b, kind, name, max_age, &text);
    text_copy(out, ROS_NAME_MAX, buf_span(&text));
    buf_free(&text);
    return known;
}

void cache_forget(bridge *b, cache_kind kind, const char *name)
{
    free(map_remove(lock_cache(b, kind), span_of(name)));
    pthread_mutex_unlock(&b->cache.lock);
}
