#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_SIZE = 4000, ALIGNMENT = _Alignof(max_align_t) };

typedef struct arena_block {
    struct arena_block *next;
    size_t used, size;
    _Alignas(max_align_t) char data[];
} arena_block;

static void *fail(arena *a)
{
    a->failed = true;
    return NULL;
}

void *arena_alloc(arena *a, size_t count, size_t size)
{
    if (size && count > SIZE_MAX / 2 / size)
        return fail(a);
    size_t bytes = (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    arena_block *block = a->blocks;
    if (!block || block->size - block->used < bytes) {
        size_t room = bytes > BLOCK_SIZE ? bytes : BLOCK_SIZE;
        block = calloc(1, sizeof *block + room);
        if (!block)
            return fail(a);
        block->next = a->blocks;
        block->size = room;
        a->blocks = block;
    }
    block->used += bytes;
    return block->data + block->used - bytes;
}

char *arena_copy(arena *a, span text)
{
    char *copy = arena_alloc(a, text.size + 1, 1);
    return copy && text.size ? memcpy(copy, text.data, text.size) : copy;
}

char *arena_vprintf(arena *a, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, args);
    char *text = length < 0 ? fail(a) : arena_alloc(a, (size_t)length + 1, 1);
    if (text)
        vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    return text;
}

char *arena_printf(arena *a, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(a, format, args);
    va_end(args);
    return text;
}

size_t arena_size(const arena *a)
{
    size_t size = 0;
    for (const arena_block *block = a->blocks; block; block = block->next)
        size += block->size;
    return size;
}

void arena_free(arena *a)
{
    while (a->blocks) {
        arena_block *next = a->blocks->next;
        free(a->blocks);
        a->blocks = next;
    }
    a->failed = false;
}
