/*
 * Writes compact JSON into a buf. Each function takes the member's key, or NULL inside an array
 * and after jw_key. The last byte of the buf tells whether a comma is due, so there is no other
 * state: lowering the buf's size takes a value back.
 */
#pragma once

#include "base/buf.h"

/* Writes the comma, if due, and the key, unless NULL. The next bytes must be a value. */
void jw_key(buf *out, const char *key);

/* The same for a key that is not a C string. */
void jw_key_span(buf *out, span key);

/* Open and close an object or an array. */
void jw_object(buf *out, const char *key);
void jw_end_object(buf *out);
void jw_array(buf *out, const char *key);
void jw_end_array(buf *out);

/* A string, with U+FFFD for each byte that is not UTF-8. A NULL text is written as null. */
void jw_string(buf *out, const char *key, const char *text);
void jw_span(buf *out, const char *key, span text);
void jw_printf(buf *out, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Bytes as a base64 string. */
void jw_base64(buf *out, const char *key, span bytes);

/* Exact integers. */
void jw_int(buf *out, const char *key, int64_t number);
void jw_uint(buf *out, const char *key, uint64_t number);

/* "NaN", "Infinity" or "-Infinity", as rosgate takes them; NULL for a finite number. */
const char *json_word_for(double number);

/* The shortest exact text; null for NaN and the infinities. */
void jw_double(buf *out, const char *key, double number);
void jw_float(buf *out, const char *key, float number);

/* A measured or derived figure, rounded to `decimals` places. */
void jw_rounded(buf *out, const char *key, double number, int decimals);

/* The three words of JSON. */
void jw_bool(buf *out, const char *key, bool truth);
void jw_null(buf *out, const char *key);

/* Text that already is one JSON value. */
void jw_raw(buf *out, const char *key, span json);
