/* Many small allocations with one lifetime. Start from {0}. One thread at a time. */
#pragma once

#include "base/buf.h"

#include <stdarg.h>

typedef struct arena {
    struct arena_block *blocks;
    bool failed; /* some allocation returned NULL */
} arena;

/* Zeroed memory for `count` items, aligned for any type, or NULL. */
void *arena_alloc(arena *a, size_t count, size_t size);

/* A terminated copy of text, or NULL. */
char *arena_copy(arena *a, span text);

/* Formatted text, or NULL. */
char *arena_printf(arena *a, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_vprintf(arena *a, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

/* The bytes that the arena holds. */
size_t arena_size(const arena *a);

/* Frees everything and leaves the arena empty. */
void arena_free(arena *a);
