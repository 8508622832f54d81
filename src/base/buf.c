#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Filling fresh memory page by page takes several times as long as the copy itself. */
static void ask_for_huge_pages(char *data, size_t size)
{
    size_t lead = (uintptr_t)data % (size_t)getpagesize();
    madvise(data - lead, lead + size, MADV_HUGEPAGE);
}

char *buf_grow(buf *b, size_t more)
{
    if (b->failed || more > SIZE_MAX / 4 - b->size) {
        b->failed = true;
        return NULL;
    }
    size_t needed = b->size + more + 1; /* one spare byte, for buf_text */
    size_t doubled = b->capacity ? b->capacity * 2 : 256;
    size_t capacity = needed > doubled ? needed : doubled;
    char *data = realloc(b->data, capacity);
    if (!data) {
        b->failed = true;
        return NULL;
    }
    if (capacity >= BUF_LARGE)
        ask_for_huge_pages(data, capacity);
    b->data = data;
    b->capacity = capacity;
    return data + b->size;
}

void buf_printf(buf *b, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *at = length > 0 ? buf_reserve(b, (size_t)length) : NULL;
    if (!at)
        return;
    va_start(args, format);
    vsnprintf(at, (size_t)length + 1, format, args);
    va_end(args);
    b->size += (size_t)length;
}

void *buf_push(buf *b, size_t size)
{
    char *at = buf_reserve(b, size);
    if (!at)
        return NULL;
    b->size += size;
    return memset(at, 0, size);
}

const char *buf_text(buf *b)
{
    if (!b->data)
        return "";
    b->data[b->size] = '\0';
    return b->data;
}

void buf_free(buf *b)
{
    free(b->data);
    *b = (buf){0};
}
