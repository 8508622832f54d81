#include "view/encoding.h"

#include <endian.h>
#include <inttypes.h>
#include <strings.h>

typedef enum family { PLAIN, BAYER, YUV422, DEPTH } family;

typedef struct encoding {
    const char *name;
    family family;
    uint8_t channels, bytes; /* in a pixel, and in a channel */
    pixel_layout layout;
    uint8_t red_x, red_y; /* where a Bayer pattern has its red */
    uint8_t luma;         /* where a YUV pixel has its Y */
} encoding;

/* OpenCV's own names say nothing of colour order; its habit is BGR. */
static const encoding encodings[] = {
    {"rgb8", PLAIN, 3, 1, .layout = PIXELS_RGB},
    {"bgr8", PLAIN, 3, 1, .layout = PIXELS_BGR},
    {"rgba8", PLAIN, 4, 1, .layout = PIXELS_RGBX},
    {"bgra8", PLAIN, 4, 1, .layout = PIXELS_BGRX},
    {"mono8", PLAIN, 1, 1, .layout = PIXELS_GREY},
    {"rgb16", PLAIN, 3, 2, .layout = PIXELS_RGB},
    {"bgr16", PLAIN, 3, 2, .layout = PIXELS_BGR},
    {"rgba16", PLAIN, 4, 2, .layout = PIXELS_RGBX},
    {"bgra16", PLAIN, 4, 2, .layout = PIXELS_BGRX},
    {"mono16", PLAIN, 1, 2, .layout = PIXELS_GREY},
    {"8UC1", PLAIN, 1, 1, .layout = PIXELS_GREY},
    {"8UC3", PLAIN, 3, 1, .layout = PIXELS_BGR},
    {"8UC4", PLAIN, 4, 1, .layout = PIXELS_BGRX},
    {"bayer_rggb8", BAYER, 1, 1, PIXELS_RGB, .red_x = 0, .red_y = 0},
    {"bayer_grbg8", BAYER, 1, 1, PIXELS_RGB, .red_x = 1, .red_y = 0},
    {"bayer_gbrg8", BAYER, 1, 1, PIXELS_RGB, .red_x = 0, .red_y = 1},
    {"bayer_bggr8", BAYER, 1, 1, PIXELS_RGB, .red_x = 1, .red_y = 1},
    {"bayer_rggb16", BAYER, 1, 2, PIXELS_RGB, .red_x = 0, .red_y = 0},
    {"bayer_grbg16", BAYER, 1, 2, PIXELS_RGB, .red_x = 1, .red_y = 0},
    {"bayer_gbrg16", BAYER, 1, 2, PIXELS_RGB, .red_x = 0, .red_y = 1},
    {"bayer_bggr16", BAYER, 1, 2, PIXELS_RGB, .red_x = 1, .red_y = 1},
    {"yuv422", YUV422, 2, 1, PIXELS_RGB, .luma = 1},
    {"uyvy", YUV422, 2, 1, PIXELS_RGB, .luma = 1},
    {"yuv422_yuy2", YUV422, 2, 1, PIXELS_RGB, .luma = 0},
    {"yuyv", YUV422, 2, 1, PIXELS_RGB, .luma = 0},
    {"16UC1", DEPTH, 1, 2, .layout = PIXELS_RGB},
    {"32FC1", DEPTH, 1, 4, .layout = PIXELS_RGB},
};

/* A row of the mosaic between its neighbours. It has green, and either red or blue: its own. */
typedef struct mosaic {
    const uint8_t *above, *row, *below;
    size_t own, own_x; /* that colour's channel, and whether it is in the odd columns */
} mosaic;

static inline void mix_own(mosaic m, size_t left, size_t x, size_t right, uint8_t *restrict rgb)
{
    rgb[m.own] = m.row[x];
    rgb[1] = (uint8_t)((m.row[left] + m.row[right] + m.above[x] + m.below[x] + 2) / 4);
    rgb[2 - m.own] =
        (uint8_t)((m.above[left] + m.above[right] + m.below[left] + m.below[right] + 2) / 4);
}

static inline void mix_green(mosaic m, size_t left, size_t x, size_t right, uint8_t *restrict rgb)
{
    rgb[m.own] = (uint8_t)((m.row[left] + m.row[right] + 1) / 2);
    rgb[1] = m.row[x];
    rgb[2 - m.own] = (uint8_t)((m.above[x] + m.below[x] + 1) / 2);
}

/* Bilinear. Mirroring at the edges keeps the pattern. */
static void bayer_row(const raster *r, size_t y, uint8_t *out)
{
    const encoding *e = r->context;
    bool red_row = y % 2 == e->red_y;
    mosaic m = {.above = r->data + (y ? y - 1 : 1) * r->step,
                .row = r->data + y * r->step,
                .below = r->data + (y + 1 < r->height ? y + 1 : y - 1) * r->step,
                .own = red_row ? 0 : 2,
                .own_x = red_row ? e->red_x : !e->red_x};
    size_t last = r->width - 1;
    for (size_t x = 2 - m.own_x; x < last; x += 2)
        mix_own(m, x - 1, x, x + 1, out + x * 3);
    for (size_t x = 1 + m.own_x; x < last; x += 2)
        mix_green(m, x - 1, x, x + 1, out + x * 3);
    (m.own_x == 0 ? mix_own : mix_green)(m, 1, 0, 1, out);
    (m.own_x == last % 2 ? mix_own : mix_green)(m, last - 1, last, last - 1, out + last * 3);
}

static uint8_t clip(int in_256ths)
{
    int level = in_256ths >> 8;
    return (uint8_t)(level < 0 ? 0 : level > UINT8_MAX ? UINT8_MAX : level);
}

/* BT.601 with black at 16, as cv_bridge reads it. Two pixels share one U and one V. */
static void yuv_row(const raster *r, size_t y, uint8_t *restrict out)
{
    size_t luma = ((const encoding *)r->context)->luma, pairs = r->width / 2;
    const uint8_t *restrict row = r->data + y * r->step;
    for (size_t pair = 0; pair < pairs; pair++, row += 4) {
        int u = row[1 - luma] - 128, v = row[3 - luma] - 128;
        for (size_t i = 0; i < 2; i++, out += 3) {
            int light = 298 * (row[luma + 2 * i] - 16) + 128;
            out[0] = clip(light + 409 * v);
            out[1] = clip(light - 100 * u - 208 * v);
            out[2] = clip(light + 516 * u);
        }
    }
}

static unsigned read_16(const uint8_t *at, bool big_endian)
{
    return big_endian ? (unsigned)at[0] << 8 | at[1] : (unsigned)at[1] << 8 | at[0];
}

/* Few sensors fill 16 bits, and a thermal one uses a narrow band, so the values set the scale. */
static status stretch(const encoding *e, bool big_endian, visible *v, error *err)
{
    raster *r = &v->pixels;
    size_t count = r->width * e->channels;
    uint8_t *narrow = (uint8_t *)buf_reserve(&v->memory, count * r->height);
    if (!narrow)
        return error_memory(err);
    unsigned low = UINT16_MAX, high = 1;
    for (size_t y = 0; y < r->height; y++) {
        for (size_t i = 0; i < count; i++) {
            bool alpha = e->channels == 4 && i % 4 == 3;
            unsigned level = alpha ? 0 : read_16(r->data + y * r->step + i * 2, big_endian);
            low = level < low ? level : low;
            high = level > high ? level : high;
        }
    }
    v->is_stretched = true;
    v->black = e->layout == PIXELS_GREY && low < high ? low : 0;
    v->white = low < high ? high : UINT16_MAX;
    unsigned black = v->black, gain = (UINT8_MAX << 16) / (v->white - black);
    for (size_t y = 0; y < r->height; y++) {
        const uint8_t *row = r->data + y * r->step;
        for (size_t i = 0; i < count; i++)
            narrow[y * count + i] =
                (uint8_t)(((read_16(row + i * 2, big_endian) - black) * gain + 0x8000) >> 16);
    }
    r->data = narrow;
    r->step = count;
    return OK;
}

static status check_layout(const raw_frame *f, const encoding *e, size_t *step, error *err)
{
    status rc = raster_check_size(f->width, f->height, err);
    if (rc)
        return rc;
    size_t row = f->width * e->channels * e->bytes;
    *step = f->step ? f->step : row; /* frames made by hand often leave it out */
    if (*step < row || *step > INT32_MAX)
        return error_set(err, ERR_DATA,
                         "the frame's step is %zu bytes, but a row of %" PRIu64 " %s pixels takes "
                         "%zu. The publisher has its step or its encoding wrong.",
                         *step, f->width, e->name, row);
    size_t needed = *step * (f->height - 1) + row;
    if (f->data.size < needed)
        return error_set(err, ERR_DATA,
                         "the frame claims %" PRIu64 " x %" PRIu64 " %s pixels, which take %zu "
                         "bytes, but has only %zu",
                         f->width, f->height, e->name, needed, f->data.size);
    if ((e->family == BAYER && (f->width < 2 || f->height < 2)) ||
        (e->family == YUV422 && f->width % 2))
        return error_set(err, ERR_DATA, "a %s frame cannot be %" PRIu64 " x %" PRIu64 " pixels",
                         e->name, f->width, f->height);
    return OK;
}

status encoding_read(const raw_frame *frame, visible *out, error *err)
{
    const encoding *e = encodings;
    while (e < encodings + COUNT(encodings) && strcasecmp(e->name, frame->encoding) != 0)
        e++;
    if (e == encodings + COUNT(encodings))
        return error_set(err, ERR_UNSUPPORTED,
                         "rosgate cannot show the encoding '%s'. It shows RGB, BGR, mono, Bayer, "
                         "YUV 4:2:2, 16UC1 and 32FC1; look for a compressed topic of this camera.",
                         frame->encoding);
    size_t step = 0;
    status rc = check_layout(frame, e, &step, err);
    if (rc)
        return rc;
    out->pixels =
        (raster){frame->width, frame->height, e->layout, (const uint8_t *)frame->data.data,
                 step,         .context = e};
    if (e->family == DEPTH) {
        out->is_depth = true;
        out->depth = (depth_image){.source = out->pixels,
                                   .unit = e->bytes == 4 ? DEPTH_METRES : DEPTH_MILLIMETRES,
                                   .swapped = frame->big_endian != (BYTE_ORDER == BIG_ENDIAN)};
        out->pixels = depth_colour(&out->depth);
        return OK;
    }
    out->pixels.convert = e->family == BAYER ? bayer_row : e->family == YUV422 ? yuv_row : NULL;
    return e->bytes == 2 ? stretch(e, frame->big_endian, out, err) : OK;
}
