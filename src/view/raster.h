/* Pictures as rows of 8-bit pixels, and making them smaller. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* On a function that loops over pixels: adds a copy for AVX2, which the loader picks if it can. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define PIXEL_LOOP __attribute__((target_clones("avx2", "default")))
#else
#define PIXEL_LOOP
#endif

/* What a picture in a result may weigh, and what rosgate will unpack. */
enum { PICTURE_BYTES_MAX = 700000, PICTURE_SIDE_MAX = 32768, PICTURE_PIXELS_MAX = 50000000 };

/* X is a byte that is not shown. */
typedef enum pixel_layout {
    PIXELS_GREY,
    PIXELS_RGB,
    PIXELS_BGR,
    PIXELS_RGBX,
    PIXELS_BGRX,
} pixel_layout;

/* Owns nothing. Its rows are either in `data`, or made by `convert` as they are needed. */
typedef struct raster {
    size_t width, height;
    pixel_layout layout;
    const uint8_t *data;
    size_t step; /* bytes from one row of `data` to the next */
    void (*convert)(const struct raster *r, size_t y, uint8_t *row);
    const void *context; /* for convert */
} raster;

/* The bytes of one pixel. */
size_t pixel_size(pixel_layout layout);

/* ERR_DATA for a picture of no size, and ERR_LIMIT for one past the limits above. */
status raster_check_size(uint64_t width, uint64_t height, error *err);

/* Scales a size down, if need be, until its long edge is max_size. */
void raster_fit_size(size_t *width, size_t *height, size_t max_size);

/*
 * Gives `from` at a size that is no larger, each pixel the mean of the area that it covers. The
 * result has its rows in `data`, which is from's own or lies in `memory`.
 */
status raster_shrink(const raster *from, size_t width, size_t height, buf *memory, raster *out,
                     error *err);
