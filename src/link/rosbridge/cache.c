/* What one bridge told us, kept until a connection is lost and it may have been replaced. */
#include "base/text.h"
#include "link/rosbridge/bridge.h"

#include <stdlib.h>

enum { FACTS_MAX = 20000 }; /* of one kind; past that we start afresh */

typedef struct fact {
    nanos noted;
    size_t size;
    char text[];
} fact;

void facts_free(bridge *b)
{
    for (size_t kind = 0; kind < FACT_KINDS; kind++)
        map_free(&b->knowledge.facts[kind], free);
}

static map *lock_facts(bridge *b, fact_kind kind)
{
    pthread_mutex_lock(&b->knowledge.lock);
    unsigned losses = b->pool.losses;
    if (losses != b->knowledge.losses || b->knowledge.facts[kind].count > FACTS_MAX)
        facts_free(b);
    b->knowledge.losses = losses;
    return &b->knowledge.facts[kind];
}

void fact_set(bridge *b, fact_kind kind, const char *name, span text)
{
    fact *fresh = malloc(sizeof *fresh + text.size);
    if (fresh) {
        *fresh = (fact){.noted = clock_now(), .size = text.size};
        if (text.size)
            memcpy(fresh->text, text.data, text.size);
    }
    map_entry *entry = map_put(lock_facts(b, kind), span_of(name));
    free(entry ? entry->value : fresh);
    if (entry)
        entry->value = fresh;
    pthread_mutex_unlock(&b->knowledge.lock);
}

bool fact_get(bridge *b, fact_kind kind, const char *name, nanos max_age, buf *out)
{
    const fact *known = map_get(lock_facts(b, kind), span_of(name));
    bool usable = known && clock_now() - known->noted <= max_age;
    if (usable)
        buf_add(out, known->text, known->size);
    pthread_mutex_unlock(&b->knowledge.lock);
    return usable && !out->failed;
}

bool fact_get_name(bridge *b, fact_kind kind, const char *name, nanos max_age,
                   char out[ROS_NAME_MAX])
{
    buf text = {0};
    bool known = fact_get(b, kind, name, max_age, &text);
    text_copy(out, ROS_NAME_MAX, buf_span(&text));
    buf_free(&text);
    return known;
}

void fact_forget(bridge *b, fact_kind kind, const char *name)
{
    free(map_remove(lock_facts(b, kind), span_of(name)));
    pthread_mutex_unlock(&b->knowledge.lock);
}
