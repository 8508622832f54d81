/* Numbers as text, exactly and in no locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { NUMBER_TEXT_MAX = 32 };

/* Each writes at most NUMBER_TEXT_MAX bytes, with no terminator, and returns the end. */
char *number_write_int(char *at, int64_t number);
char *number_write_uint(char *at, uint64_t number);

/* The same for finite floats: the shortest text that reads back exactly, with 1 as `1.0`. */
char *number_write_double(char *at, double number);
char *number_write_float(char *at, float number);

/* Each reads all of `size` bytes as one decimal number; false if that fails or overflows. */
bool number_read_int(const char *text, size_t size, int64_t *out);
bool number_read_uint(const char *text, size_t size, uint64_t *out);

/* The same for a float. It takes `nan`, `inf` and `infinity` too, in any case. */
bool number_read_double(const char *text, size_t size, double *out);

#ifdef __cplusplus
}
#endif
