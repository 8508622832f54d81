/* Borrowed bytes, and owned bytes that grow. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Bytes that someone else owns. Not terminated. */
typedef struct span {
    const char *data;
    size_t size;
} span;

/* The bytes of a C string. */
static inline span span_of(const char *text)
{
    return (span){text, strlen(text)};
}

/* Whether s holds exactly text. */
static inline bool span_is(span s, const char *text)
{
    return s.size == strlen(text) && (s.size == 0 || memcmp(s.data, text, s.size) == 0);
}

/*
 * Start from {0}. A failed allocation sets `failed` and drops that write, so a writer checks once,
 * at the end. Lowering `size` takes back what was written. Also serves as an array of structs.
 */
typedef struct buf {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
} buf;

/* From this size on, memory comes straight from the system and goes straight back. */
enum { BUF_LARGE = 8 << 20 };

/* The slow path of buf_reserve. */
char *buf_grow(buf *b, size_t more);

/* Makes room for `more` bytes and returns where they go, or NULL. The caller adds to `size`. */
static inline char *buf_reserve(buf *b, size_t more)
{
    return b->capacity - b->size > more ? b->data + b->size : buf_grow(b, more);
}

/* Appends bytes. */
static inline void buf_add(buf *b, const void *data, size_t size)
{
    char *at = size ? buf_reserve(b, size) : NULL;
    if (at) {
        memcpy(at, data, size);
        b->size += size;
    }
}

/* Appends one byte. */
static inline void buf_add_char(buf *b, char c)
{
    buf_add(b, &c, 1);
}

/* Appends a C string, without its terminator. */
static inline void buf_add_text(buf *b, const char *text)
{
    buf_add(b, text, strlen(text));
}

/* The contents, valid until the next write. */
static inline span buf_span(const buf *b)
{
    return (span){b->data ? b->data : "", b->size};
}

/* Appends formatted text. */
void buf_printf(buf *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends `size` zero bytes and returns them, or NULL. */
void *buf_push(buf *b, size_t size);

/* The contents as a C string, valid until the next write. Never NULL. */
const char *buf_text(buf *b);

/* Frees the contents and leaves b empty, ready for use again. */
void buf_free(buf *b);
