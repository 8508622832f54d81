#include "base/map.h"

#include <stdlib.h>

/* Eight bytes a step: Zenoh keys are long, and a flood hashes one for each sample. */
uint64_t map_digest(span key)
{
    uint64_t hash = key.size;
    for (size_t i = 0; i < key.size; i += 8) {
        uint64_t word = 0;
        if (key.size - i >= 8)
            memcpy(&word, key.data + i, 8);
        else
            memcpy(&word, key.data + i, key.size - i);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}

static size_t hash_of(span key)
{
    return (size_t)((map_digest(key) * 0x9e3779b97f4a7c15U) >> 24);
}

/* Where key's entry is linked, or would be. The table must have buckets. */
static map_entry **find(const map *m, span key, size_t hash)
{
    map_entry **at = &m->buckets[hash & (m->capacity - 1)];
    for (; *at; at = &(*at)->next)
        if ((*at)->hash == hash && (*at)->size == key.size &&
            (key.size == 0 || memcmp((*at)->key, key.data, key.size) == 0))
            break;
    return at;
}

static bool grow(map *m)
{
    size_t capacity = m->capacity ? m->capacity * 2 : 16;
    map_entry **buckets = calloc(capacity, sizeof(map_entry *));
    if (!buckets)
        return false;
    for (size_t i = 0; i < m->capacity; i++) {
        while (m->buckets[i]) {
            map_entry *entry = m->buckets[i];
            m->buckets[i] = entry->next;
            entry->next = buckets[entry->hash & (capacity - 1)];
            buckets[entry->hash & (capacity - 1)] = entry;
        }
    }
    free(m->buckets);
    m->buckets = buckets;
    m->capacity = capacity;
    return true;
}

void *map_get(const map *m, span key)
{
    const map_entry *entry = m->count ? *find(m, key, hash_of(key)) : NULL;
    return entry ? entry->value : NULL;
}

map_entry *map_put(map *m, span key)
{
    if (m->count >= m->capacity && !grow(m))
        return NULL;
    size_t hash = hash_of(key);
    map_entry **at = find(m, key, hash);
    if (*at)
        return *at;
    map_entry *entry = calloc(1, sizeof *entry + key.size + 1);
    if (!entry)
        return NULL;
    entry->hash = hash;
    entry->size = key.size;
    if (key.size)
        memcpy(entry->key, key.data, key.size);
    m->count++;
    return *at = entry;
}

void *map_remove(map *m, span key)
{
    map_entry **at = m->count ? find(m, key, hash_of(key)) : NULL;
    map_entry *entry = at ? *at : NULL;
    if (!entry)
        return NULL;
    void *value = entry->value;
    *at = entry->next;
    m->count--;
    free(entry);
    return value;
}

map_entry *map_next(const map *m, const map_entry *previous)
{
    if (previous && previous->next)
        return previous->next;
    for (size_t i = previous ? (previous->hash & (m->capacity - 1)) + 1 : 0; i < m->capacity; i++)
        if (m->buckets[i])
            return m->buckets[i];
    return NULL;
}

void map_free(map *m, void (*release)(void *value))
{
    for (size_t i = 0; i < m->capacity; i++) {
        while (m->buckets[i]) {
            map_entry *entry = m->buckets[i];
            m->buckets[i] = entry->next;
            if (release)
                release(entry->value);
            free(entry);
        }
    }
    free(m->buckets);
    *m = (map){0};
}
