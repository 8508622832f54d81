/* A hash table from bytes to pointers. Start from {0}. One thread at a time. */
#pragma once

#include "base/buf.h"

typedef struct map_entry {
    struct map_entry *next;
    void *value;
    size_t hash, size;
    char key[]; /* a terminated copy, which stays where it is until the entry is removed */
} map_entry;

typedef struct map {
    map_entry **buckets;
    size_t count, capacity;
} map;

/* A quick digest, to stand for a key that is too large to keep. It is no proof against intent. */
uint64_t map_digest(span key);

/* The value under key, or NULL. */
void *map_get(const map *m, span key);

/* The entry under key, added with a NULL value if it is new. NULL when out of memory. */
map_entry *map_put(map *m, span key);

/* Removes key and returns the value that it had, or NULL. */
void *map_remove(map *m, span key);

/* The entry after `previous` (the first, for NULL), in no set order; NULL at the end. */
map_entry *map_next(const map *m, const map_entry *previous);

/* Frees the table, passing each value to release unless that is NULL, and leaves m empty. */
void map_free(map *m, void (*release)(void *value));
