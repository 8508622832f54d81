/* JPEG and PNG files. Nothing in a file is trusted, its size least of all. */
#pragma once

#include "view/raster.h"

/* Whether the bytes begin as such a file does. */
bool codec_is_jpeg(span file);
bool codec_is_png(span file);

/* Reads the size in a JPEG's header, and checks it against the limits and the file's length. */
status codec_measure_jpeg(span file, size_t *width, size_t *height, error *err);

/* Decodes a measured JPEG into memory, as small as is quick but at least `width` x `height`. */
status codec_read_jpeg(span file, size_t width, size_t height, buf *memory, raster *out,
                       error *err);

/* Decodes a PNG into memory. With *deep set, its pixels are 16-bit grey in this machine's order. */
status codec_read_png(span file, buf *memory, raster *out, bool *deep, error *err);

/* Replaces `file` with a JPEG of pixels, whose rows must be in `data`. Quality is 1 to 100. */
status codec_write_jpeg(const raster *pixels, int quality, buf *file, error *err);

/* Appends a PNG of 0xAARRGGBB pixels, opaque, in the 256 colours that cover most of them. */
status codec_write_png(const uint32_t *pixels, size_t width, size_t height, buf *file, error *err);
