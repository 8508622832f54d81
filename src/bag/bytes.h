/* Private to bag/. Little-endian fields, as MCAP and ROS 1 both have them. */
#pragma once

#include "base/buf.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie");

/* Takes fields off some bytes. Past the end it gives zeros and sets `cut`, so one check will do. */
typedef struct field_reader {
    span rest;
    bool cut;
} field_reader;

/* The next `size` bytes, or as many as are left. */
static inline span take_bytes(field_reader *r, uint64_t size)
{
    r->cut |= size > r->rest.size;
    span taken = {r->rest.data, size < r->rest.size ? (size_t)size : r->rest.size};
    r->rest = (span){r->rest.data + taken.size, r->rest.size - taken.size};
    return taken;
}

/* An unsigned number of up to 8 bytes. */
static inline uint64_t take_number(field_reader *r, size_t size)
{
    uint64_t number = 0;
    span bytes = take_bytes(r, size);
    if (bytes.size == size)
        memcpy(&number, bytes.data, size);
    return number;
}

/* Bytes that follow their four-byte length. */
static inline span take_counted(field_reader *r)
{
    return take_bytes(r, take_number(r, 4));
}

/* Appends a number of up to 8 bytes. */
static inline void put_number(buf *out, uint64_t number, size_t size)
{
    buf_add(out, &number, size);
}

/* Appends bytes after their four-byte length. */
static inline void put_counted(buf *out, span bytes)
{
    put_number(out, bytes.size, 4);
    buf_add(out, bytes.data, bytes.size);
}

/* The items of a buf that serves as an array, and their number. */
#define ITEMS(type, b) ((type *)(b).data)
#define ITEM_COUNT(type, b) ((b).size / sizeof(type))
