#include "view/depth.h"

#include "base/json_writer.h"
#include "view/codec.h"

#include <endian.h>
#include <math.h>

enum { CHUNK = 1024 }; /* pixels read at a time */

/* Evenly spaced, from near to far. */
static const struct {
    const char *name;
    uint8_t rgb[3];
} scale[] = {
    {"red", {215, 40, 35}},   {"yellow", {250, 215, 50}}, {"green", {70, 190, 85}},
    {"cyan", {45, 195, 225}}, {"blue", {45, 65, 200}},
};

static uint32_t little_word(const char *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return le32toh(word);
}

/* RVL is numbers of three bits a nibble, low bits first, in words that are read from the top. */
typedef struct nibbles {
    span words;
    size_t taken;
    bool ran_out;
} nibbles;

static uint32_t next_number(nibbles *n)
{
    uint32_t number = 0;
    for (unsigned shift = 0; shift < 32 && n->taken / 8 < n->words.size / 4; shift += 3) {
        uint32_t nibble = little_word(n->words.data + n->taken / 8 * 4) >> (28 - n->taken % 8 * 4);
        n->taken++;
        number |= (nibble & 7) << shift;
        if (!(nibble & 8))
            return number;
    }
    n->ran_out = true;
    return 0;
}

/* After the size come runs: a count of zeros, a count of readings, and each one's zigzag change. */
static status read_rvl(span data, buf *memory, raster *out, error *err)
{
    size_t width = little_word(data.data), height = little_word(data.data + 4);
    status rc = raster_check_size(width, height, err);
    if (rc)
        return rc;
    uint16_t *pixels = (uint16_t *)buf_reserve(memory, width * height * 2), reading = 0;
    if (!pixels)
        return error_memory(err);
    *out = (raster){width, height, .data = (const uint8_t *)pixels, .step = width * 2};
    nibbles n = {.words = {data.data + 8, data.size - 8}};
    for (size_t left = width * height; left;) {
        size_t zeros = next_number(&n), readings = next_number(&n);
        if (zeros + readings > left)
            n.ran_out = true;
        for (size_t i = 0; !n.ran_out && i < readings; i++) {
            uint32_t change = next_number(&n);
            reading = (uint16_t)(reading + ((change >> 1) ^ (0 - (change & 1))));
            pixels[zeros + i] = reading;
        }
        if (n.ran_out)
            return error_set(err, ERR_DATA, "the frame's RVL data does not make %zu x %zu pixels",
                             width, height);
        memset(pixels, 0, zeros * 2);
        pixels += zeros + readings;
        left -= zeros + readings;
    }
    return OK;
}

status depth_unpack(span data, bool is_float, buf *memory, depth_image *out, error *err)
{
    enum { HEADER = 12 }; /* a format number, then a and b */
    *out = (depth_image){.unit = is_float ? DEPTH_INVERSE : DEPTH_MILLIMETRES};
    if (data.size < HEADER + 8)
        return error_set(err, ERR_DATA, "%zu bytes are too few for a depth frame", data.size);
    uint32_t a = little_word(data.data + 4), b = little_word(data.data + 8);
    memcpy(&out->a, &a, sizeof a);
    memcpy(&out->b, &b, sizeof b);
    if (is_float || !codec_is_png(data)) /* some drivers send millimetres as a bare PNG */
        data = (span){data.data + HEADER, data.size - HEADER};
    if (!codec_is_png(data))
        return read_rvl(data, memory, &out->source, err);
    bool deep = false;
    status rc = codec_read_png(data, memory, &out->source, &deep, err);
    if (rc == OK && !deep)
        return error_set(err, ERR_DATA, "the depth frame's PNG is not 16-bit grey");
    return rc;
}

/* Reads up to CHUNK pixels of a row as metres, with 0 for no reading, and returns how many. */
PIXEL_LOOP static size_t read_metres(const depth_image *d, size_t x, size_t y,
                                     float *restrict metres)
{
    size_t count = d->source.width - x < CHUNK ? d->source.width - x : CHUNK;
    const uint8_t *row = d->source.data + y * d->source.step;
    if (d->unit == DEPTH_METRES) {
        uint32_t bits[CHUNK];
        memcpy(bits, row + x * 4, count * 4);
        for (size_t i = 0; d->swapped && i < count; i++)
            bits[i] = __builtin_bswap32(bits[i]);
        memcpy(metres, bits, count * 4);
    } else {
        uint16_t whole[CHUNK];
        memcpy(whole, row + x * 2, count * 2);
        for (size_t i = 0; d->swapped && i < count; i++)
            whole[i] = __builtin_bswap16(whole[i]);
        for (size_t i = 0; i < count; i++)
            metres[i] = (float)whole[i] * 0.001F;
        for (size_t i = 0; d->unit == DEPTH_INVERSE && i < count; i++)
            metres[i] = whole[i] ? d->a / ((float)whole[i] - d->b) : 0;
    }
    for (size_t i = 0; i < count; i++)
        metres[i] = metres[i] > 0 && metres[i] < INFINITY ? metres[i] : 0;
    return count;
}

/* Positive floats are in the order of their bits, so the top bits sort them to within 1%. */
enum { BIN_SHIFT = 17, BINS = 1 << (31 - BIN_SHIFT), SAMPLE_EVERY = 7, OUTLIERS_ONE_IN = 200 };

static float from_bits(uint32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static void choose_scale(depth_image *d, const uint32_t bins[BINS], size_t samples)
{
    size_t outliers = samples / OUTLIERS_ONE_IN;
    uint32_t low = 1, high = BINS - 1;
    d->near = d->min;
    d->far = d->max;
    if (!outliers)
        return;
    for (size_t seen = bins[low]; seen <= outliers;)
        seen += bins[++low];
    for (size_t seen = bins[high]; seen <= outliers;)
        seen += bins[--high];
    d->near = fmaxf(d->min, from_bits(low << BIN_SHIFT));
    d->far = fminf(d->max, from_bits((high + 1) << BIN_SHIFT));
}

PIXEL_LOOP static void measure(depth_image *d)
{
    uint32_t bins[BINS] = {0};
    int32_t least = INT32_MAX, most = 0, bits[CHUNK];
    float metres[CHUNK] = {0};
    size_t samples = 0, valid = 0;
    for (size_t y = 0; y < d->source.height; y++) {
        for (size_t x = 0; x < d->source.width; x += CHUNK) {
            size_t count = read_metres(d, x, y, metres);
            memcpy(bits, metres, count * sizeof *bits);
            for (size_t i = 0; i < count; i++) {
                int32_t below = (bits[i] - 1) & INT32_MAX; /* which puts no reading last */
                least = below < least ? below : least;
                most = bits[i] > most ? bits[i] : most;
                valid += bits[i] != 0;
            }
            for (size_t i = y % SAMPLE_EVERY; i < count; i += SAMPLE_EVERY) {
                bins[bits[i] >> BIN_SHIFT]++;
                samples += bits[i] >> BIN_SHIFT != 0;
            }
        }
    }
    d->valid = valid;
    d->min = valid ? from_bits((uint32_t)least + 1) : NAN;
    d->max = valid ? from_bits((uint32_t)most) : NAN;
    read_metres(d, d->source.width / 2, d->source.height / 2, metres);
    d->centre = metres[0] > 0 ? metres[0] : NAN;
    choose_scale(d, bins, samples);
}

PIXEL_LOOP static void colour_row(const raster *r, size_t y, uint8_t *restrict row)
{
    const depth_image *d = r->context;
    float metres[CHUNK], near = d->near, last = DEPTH_SHADES - 1;
    float per_metre = d->far > near ? last / (d->far - near) : 0;
    uint8_t shades[CHUNK];
    for (size_t x = 0; x < r->width; x += CHUNK) {
        size_t count = read_metres(d, x, y, metres);
        for (size_t i = 0; i < count; i++) {
            float shade = (metres[i] - near) * per_metre;
            shade = shade > 0 ? shade : 0;
            shade = shade < last ? shade : last;
            shades[i] = metres[i] > 0 ? (uint8_t)(shade + 1.5F) : 0;
        }
        for (size_t i = 0; i < count; i++)
            memcpy(row + (x + i) * 4, d->colours[shades[i]], 4);
    }
}

raster depth_colour(depth_image *d)
{
    measure(d);
    memset(d->colours, 0, sizeof d->colours);
    for (size_t i = 0; i < DEPTH_SHADES; i++) {
        size_t place = i * (COUNT(scale) - 1), stop = place / DEPTH_SHADES;
        size_t past = place % DEPTH_SHADES;
        for (size_t c = 0; c < 3; c++)
            d->colours[i + 1][c] = (uint8_t)((scale[stop].rgb[c] * (DEPTH_SHADES - past) +
                                              scale[stop + 1].rgb[c] * past) /
                                             DEPTH_SHADES);
    }
    return (raster){d->source.width, d->source.height, PIXELS_RGBX, .convert = colour_row,
                    .context = d};
}

void depth_write(buf *out, const char *key, const depth_image *d)
{
    const size_t last = COUNT(scale) - 1;
    jw_object(out, key);
    jw_rounded(out, "min_m", d->min, 3);
    jw_rounded(out, "max_m", d->max, 3);
    jw_rounded(out, "center_m", d->centre, 3);
    jw_rounded(out, "valid_fraction",
               (double)d->valid / (double)(d->source.width * d->source.height), 3);
    jw_object(out, "colors_m");
    for (size_t i = 0; d->valid && i <= (d->far > d->near ? last : 0); i++)
        jw_rounded(out, scale[i].name, d->near + (d->far - d->near) * (float)i / (float)last, 2);
    jw_string(out, "black", "no reading");
    jw_end_object(out);
    jw_end_object(out);
}
