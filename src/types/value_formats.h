/*
 * What value.c needs from each format. Private to the value_*.c files. In a value:
 *
 *   origin  in CDR, what alignment counts from; otherwise the value's first byte
 *   at      the first item or character; for a number, a bool or null, the byte after it
 *   end     the end of the message
 *   as      the number, the count of items, or a string's size as it stands in the message
 *   packed  the ros_kind of items that lie side by side in binary, or 0
 *   phase   which of the three base64 bytes at `at` is the first; 1 if a CDR string has a NUL
 *   field   the field that it is, or is an item of, if known; `type` is that field's nested type
 */
#pragma once

#include "types/value.h"

enum {
    FLAG_BIG_ENDIAN = 1 << 0,
    FLAG_WIDE_2 = 1 << 1, /* a wstring has 2 bytes for each unit, not 4 */
    FLAG_FLOAT32 = 1 << 2,
    FLAG_BASE64 = 1 << 3,
    FLAG_VERBATIM = 1 << 4, /* a JSON number that is best written as it came */
    FLAG_OUT_OF_RANGE = 1 << 5,
};

#define UNCOUNTED SIZE_MAX /* a JSON array or object, which ends at its bracket */

/*
 * For each format: `open` checks a message and gives its root, `next` sets the walk's item and key
 * to the one after the `taken` before it, and `after` gives the byte after a value.
 */
status cdr_open(message m, value *root, error *err);
bool cdr_next(value_walk *walk);
const char *cdr_after(const value *v);

/* As value_get, but with no value made for what lies on the way. */
value cdr_get(const value *object, const char *path);

status json_text_open(message m, value *root, error *err);
bool json_text_next(value_walk *walk);
const char *json_text_after(const value *v);

status cbor_data_open(message m, value *root, error *err);
bool cbor_data_next(value_walk *walk);
const char *cbor_data_after(const value *v);

/* A CDR string or wstring, and the inside of a JSON string, as value_string gives them. */
span cdr_string(const value *v, buf *scratch);
span json_text_string(span raw, buf *scratch);

/* Writes a CDR object in one pass. The key is already written. */
void cdr_write(buf *out, const value *object, const write_options *options);

/* Turns a JSON string into VALUE_BYTES, if it has the shape of base64. */
void base64_adopt(value *string);

/* Moves the start of base64 bytes on by `count`. */
void base64_skip(value *bytes, size_t count);

/* Decodes base64 bytes into scratch. */
span base64_bytes(const value *bytes, buf *scratch);

/* The first of some base64 bytes. */
uint8_t base64_first(const value *bytes);

/* Appends one code point as UTF-8, or U+FFFD for half a surrogate pair. */
void unicode_add(buf *out, uint32_t point);

/* The code point of a surrogate pair, or 0 if the two units are not one. */
static inline uint32_t unicode_pair(uint32_t high, uint32_t low)
{
    bool paired = high >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10;
    return paired ? 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff)) : 0;
}

/* Writes bytes as base64, and marks where. */
void packed_write_base64(buf *out, span bytes, buf *marks);

/* Writes `count` packed items with commas between, and nothing around them. */
void packed_write(buf *out, ros_kind kind, const char *at, size_t count, unsigned flags);

/* An unsigned integer of 1, 2, 4 or 8 bytes. */
static inline uint64_t packed_bits(const char *at, size_t size, unsigned flags)
{
    bool swap = ((flags & FLAG_BIG_ENDIAN) != 0) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    switch (size) {
    case 1:
        return (uint8_t)*at;
    case 2:
        memcpy(&two, at, 2);
        return swap ? __builtin_bswap16(two) : two;
    case 4:
        memcpy(&four, at, 4);
        return swap ? __builtin_bswap32(four) : four;
    default:
        memcpy(&eight, at, 8);
        return swap ? __builtin_bswap64(eight) : eight;
    }
}

/* Sets v's kind and number from the primitive at `at`, in the byte order of v's flags. */
static inline __attribute__((always_inline)) void packed_read(value *v, ros_kind kind,
                                                              const char *at)
{
    union {
        uint32_t bits;
        float real;
    } single;
    v->kind = VALUE_INT;
    switch (kind) {
    case ROS_BOOL:
        v->kind = VALUE_BOOL;
        v->as.integer = *at != 0;
        break;
    case ROS_INT8:
        v->as.integer = ((uint8_t)*at ^ 0x80) - 0x80;
        break;
    case ROS_INT16:
        v->as.integer = (int16_t)packed_bits(at, 2, v->flags);
        break;
    case ROS_INT32:
        v->as.integer = (int32_t)packed_bits(at, 4, v->flags);
        break;
    case ROS_FLOAT32:
        single.bits = (uint32_t)packed_bits(at, 4, v->flags);
        v->kind = VALUE_FLOAT;
        v->flags |= FLAG_FLOAT32;
        v->as.real = single.real;
        break;
    case ROS_FLOAT64:
        v->kind = VALUE_FLOAT;
        v->as.natural = packed_bits(at, 8, v->flags);
        break;
    default:
        v->as.natural = packed_bits(at, ros_kind_size(kind), v->flags);
        if (kind == ROS_UINT64 && v->as.natural > INT64_MAX)
            v->kind = VALUE_UINT;
    }
}
