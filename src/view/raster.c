/*
 * Shrinks down the columns first, where whole rows add up in vector registers, and then along each
 * row that is left. Weights are 256ths, so that every sum fits 16 bits.
 */
#include "view/raster.h"

#include "base/arena.h"

#include <inttypes.h>

enum { WHOLE = 256, LANES = 4 };
enum { BAND = 4 }; /* new rows that are made together, to fetch each column's weights once */

/* One pixel's channels. With fewer than four, the next pixel overwrites the spare lanes. */
typedef uint16_t lanes
    __attribute__((vector_size(LANES * sizeof(uint16_t)), aligned(2), may_alias));

typedef struct shrinker {
    const raster *from;
    size_t width, height, channels, taps;
    uint32_t *starts; /* for each new column, where its first tap is in `sums` */
    lanes *weights;   /* and `taps` weights */
    uint16_t *sums[BAND], *lines[BAND];
    uint8_t *converted;
    size_t converted_y;
} shrinker;

size_t pixel_size(pixel_layout layout)
{
    return layout == PIXELS_GREY ? 1 : layout <= PIXELS_BGR ? 3 : 4;
}

status raster_check_size(uint64_t width, uint64_t height, error *err)
{
    if (!width || !height)
        return error_set(err, ERR_DATA, "the frame is empty: %" PRIu64 " x %" PRIu64 " pixels",
                         width, height);
    if (width > PICTURE_SIDE_MAX || height > PICTURE_SIDE_MAX ||
        width * height > PICTURE_PIXELS_MAX)
        return error_set(err, ERR_LIMIT,
                         "the frame claims %" PRIu64 " x %" PRIu64 " pixels; the limit is %d a "
                         "side and %d million in all",
                         width, height, PICTURE_SIDE_MAX, PICTURE_PIXELS_MAX / 1000000);
    return OK;
}

void raster_fit_size(size_t *width, size_t *height, size_t max_size)
{
    size_t *longer = *width >= *height ? width : height;
    size_t *shorter = *width >= *height ? height : width;
    if (*longer <= max_size)
        return;
    *shorter = (*shorter * max_size + *longer / 2) / *longer;
    *shorter += *shorter == 0;
    *longer = max_size;
}

/* How much of new pixel `index` lies before old pixel `edge`, where `from` pixels become `to`. */
static unsigned covered(size_t edge, size_t index, size_t from, size_t to)
{
    if (edge * to <= index * from)
        return 0;
    size_t part = edge * to - index * from;
    return part >= from ? WHOLE : (unsigned)((part * WHOLE + from / 2) / from);
}

static uint16_t weight_of(size_t old, size_t index, size_t from, size_t to)
{
    return (uint16_t)(covered(old + 1, index, from, to) - covered(old, index, from, to));
}

static void plan_columns(shrinker *s)
{
    for (size_t x = 0; x < s->width; x++) {
        size_t first = x * s->from->width / s->width;
        s->starts[x] = (uint32_t)(first * s->channels);
        for (size_t tap = 0; tap < s->taps; tap++) {
            uint16_t w = weight_of(first + tap, x, s->from->width, s->width);
            s->weights[x * s->taps + tap] = (lanes){w, w, w, w};
        }
    }
}

static const uint8_t *source_row(shrinker *s, size_t y)
{
    if (!s->from->convert)
        return s->from->data + y * s->from->step;
    if (s->converted_y != y)
        s->from->convert(s->from, y, s->converted);
    s->converted_y = y;
    return s->converted;
}

PIXEL_LOOP static void add_rows(shrinker *s, size_t y, uint16_t *restrict sums)
{
    size_t count = s->from->width * s->channels, from = s->from->height;
    size_t first = y * from / s->height, last = ((y + 1) * from - 1) / s->height;
    for (size_t old = first; old <= last; old++) {
        const uint8_t *restrict row = source_row(s, old);
        uint16_t w = weight_of(old, y, from, s->height);
        if (first == last)
            for (size_t i = 0; i < count; i++)
                sums[i] = row[i];
        else if (old == first)
            for (size_t i = 0; i < count; i++)
                sums[i] = (uint16_t)(row[i] * w + WHOLE / 2);
        else if (old < last)
            for (size_t i = 0; i < count; i++)
                sums[i] = (uint16_t)(sums[i] + row[i] * w);
        else
            for (size_t i = 0; i < count; i++)
                sums[i] = (uint16_t)(sums[i] + row[i] * w) / WHOLE;
    }
}

static inline void add_columns(shrinker s, size_t taps)
{
    for (size_t x = 0; x < s.width; x++) {
        lanes sum[BAND] = {0};
        for (size_t tap = 0, at = s.starts[x]; tap < taps; tap++, at += s.channels)
            for (size_t row = 0; row < BAND; row++)
                sum[row] += *(const lanes *)(s.sums[row] + at) * s.weights[x * taps + tap];
        for (size_t row = 0; row < BAND; row++)
            *(lanes *)(s.lines[row] + x * s.channels) = sum[row];
    }
}

/* Makes the new rows from y on, as many of a band as there are. */
PIXEL_LOOP static void shrink_band(shrinker *s, size_t y, uint8_t *restrict out)
{
    size_t rows = s->height - y < BAND ? s->height - y : BAND, count = s->width * s->channels;
    for (size_t row = 0; row < rows; row++)
        add_rows(s, y + row, s->sums[row]);
    if (s->taps == 3) /* anything up to half size, which is worth unrolling */
        add_columns(*s, 3);
    else
        add_columns(*s, s->taps);
    for (size_t row = 0; row < rows; row++) {
        const uint16_t *restrict line = s->lines[row];
        for (size_t i = 0; i < count; i++)
            out[row * count + i] = (uint8_t)((uint16_t)(line[i] + WHOLE / 2) / WHOLE);
    }
}

static status shrink(const raster *from, const raster *to, uint8_t *pixels, error *err)
{
    arena memory = {0};
    shrinker s = {.from = from,
                  .width = to->width,
                  .height = to->height,
                  .channels = pixel_size(from->layout),
                  .taps = (from->width + to->width - 1) / to->width + 1,
                  .converted_y = SIZE_MAX};
    s.starts = arena_alloc(&memory, s.width, sizeof *s.starts);
    s.weights = arena_alloc(&memory, s.width * s.taps, sizeof *s.weights);
    for (size_t row = 0; row < BAND; row++) {
        s.sums[row] =
            arena_alloc(&memory, (from->width + s.taps) * s.channels + LANES, sizeof(uint16_t));
        s.lines[row] = arena_alloc(&memory, to->step + LANES, sizeof(uint16_t));
    }
    s.converted = arena_alloc(&memory, from->width, s.channels);
    status rc = memory.failed ? error_memory(err) : OK;
    if (rc == OK)
        plan_columns(&s);
    for (size_t y = 0; rc == OK && y < s.height; y += BAND)
        shrink_band(&s, y, pixels + y * to->step);
    arena_free(&memory);
    return rc;
}

status raster_shrink(const raster *from, size_t width, size_t height, buf *memory, raster *out,
                     error *err)
{
    bool same_size = width == from->width && height == from->height;
    if (same_size && !from->convert) {
        *out = *from;
        return OK;
    }
    size_t step = width * pixel_size(from->layout);
    uint8_t *pixels = (uint8_t *)buf_reserve(memory, step * height);
    if (!pixels)
        return error_memory(err);
    *out = (raster){width, height, from->layout, .data = pixels, .step = step};
    if (!same_size)
        return shrink(from, out, pixels, err);
    for (size_t y = 0; y < height; y++)
        from->convert(from, y, pixels + y * step);
    return OK;
}
