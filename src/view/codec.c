#include "view/codec.h"

#include <png.h>
#include <stdlib.h>
#include <turbojpeg.h>

/* The most pixels that a byte can stand for: a bit for each JPEG block, and deflate's best. */
enum { JPEG_PIXELS_PER_BYTE = 8 * 64, PNG_PIXELS_PER_BYTE = 8 * 1032 };

bool codec_is_jpeg(span file)
{
    return file.size >= 2 && memcmp(file.data, "\xff\xd8", 2) == 0;
}

bool codec_is_png(span file)
{
    return file.size >= 8 && png_sig_cmp((png_const_bytep)file.data, 0, 8) == 0;
}

static status check_claim(size_t width, size_t height, span file, size_t per_byte, error *err)
{
    status rc = raster_check_size(width, height, err);
    if (rc == OK && width * height / per_byte > file.size)
        return error_set(err, ERR_DATA, "the frame claims %zu x %zu pixels but has only %zu bytes",
                         width, height, file.size);
    return rc;
}

/* Many USB cameras leave stray bytes, which only warn. Missing pixels only warn too. */
static status check_jpeg(tjhandle jpeg, int result, error *err)
{
    if (result == 0)
        return OK;
    bool warning = tj3GetErrorCode(jpeg) == TJERR_WARNING;
    const char *text = tj3GetErrorStr(jpeg);
    if (warning && !strcasestr(text, "premature end"))
        return OK;
    return error_set(err, ERR_DATA, "the frame is a damaged JPEG: %s", text);
}

static status open_jpeg(span file, tjhandle *jpeg, error *err)
{
    enum { SCANS_MAX = 64, MEGABYTES_MAX = 256 }; /* both bound a progressive file */
    *jpeg = tj3Init(TJINIT_DECOMPRESS);
    if (!*jpeg)
        return error_memory(err);
    tj3Set(*jpeg, TJPARAM_SCANLIMIT, SCANS_MAX);
    tj3Set(*jpeg, TJPARAM_MAXMEMORY, MEGABYTES_MAX);
    status rc =
        check_jpeg(*jpeg, tj3DecompressHeader(*jpeg, (const uint8_t *)file.data, file.size), err);
    if (rc == OK && tj3Get(*jpeg, TJPARAM_JPEGWIDTH) < 1)
        return error_set(err, ERR_DATA, "the frame is a damaged JPEG: it has no picture");
    return rc;
}

status codec_measure_jpeg(span file, size_t *width, size_t *height, error *err)
{
    tjhandle jpeg = NULL;
    status rc = open_jpeg(file, &jpeg, err);
    if (rc == OK) {
        *width = (size_t)tj3Get(jpeg, TJPARAM_JPEGWIDTH);
        *height = (size_t)tj3Get(jpeg, TJPARAM_JPEGHEIGHT);
        rc = check_claim(*width, *height, file, JPEG_PIXELS_PER_BYTE, err);
    }
    tj3Destroy(jpeg);
    return rc;
}

/* Halves the size in the DCT as often as it can. Only these factors have vector code. */
static raster choose_scale(tjhandle jpeg, size_t width, size_t height)
{
    size_t full_width = (size_t)tj3Get(jpeg, TJPARAM_JPEGWIDTH);
    size_t full_height = (size_t)tj3Get(jpeg, TJPARAM_JPEGHEIGHT);
    size_t by = tj3Get(jpeg, TJPARAM_LOSSLESS) ? 1 : 8;
    while (by > 1 && (full_width / by < width || full_height / by < height))
        by /= 2;
    tj3SetScalingFactor(jpeg, (tjscalingfactor){1, (int)by});
    bool grey = tj3Get(jpeg, TJPARAM_COLORSPACE) == TJCS_GRAY;
    raster r = {(full_width + by - 1) / by, (full_height + by - 1) / by,
                .layout = grey ? PIXELS_GREY : PIXELS_RGB};
    r.step = r.width * pixel_size(r.layout);
    return r;
}

static int turbo_format(pixel_layout layout)
{
    static const int formats[] = {[PIXELS_GREY] = TJPF_GRAY,
                                  [PIXELS_RGB] = TJPF_RGB,
                                  [PIXELS_BGR] = TJPF_BGR,
                                  [PIXELS_RGBX] = TJPF_RGBX,
                                  [PIXELS_BGRX] = TJPF_BGRX};
    return formats[layout];
}

status codec_read_jpeg(span file, size_t width, size_t height, buf *memory, raster *out, error *err)
{
    tjhandle jpeg = NULL;
    status rc = open_jpeg(file, &jpeg, err);
    if (rc)
        goto done;
    *out = choose_scale(jpeg, width, height);
    /* Zeroed, since a decoder that gives up after a warning still reports only the warning. */
    uint8_t *pixels = buf_push(memory, out->step * out->height);
    out->data = pixels;
    if (!pixels) {
        rc = error_memory(err);
        goto done;
    }
    int result = tj3Decompress8(jpeg, (const uint8_t *)file.data, file.size, pixels, 0,
                                turbo_format(out->layout));
    rc = check_jpeg(jpeg, result, err);
    /* Only the first warning is told, and a harmless one must not cover for a missing end. */
    if (rc == OK && result && !memmem(file.data, file.size, "\xff\xd9", 2))
        rc = error_set(err, ERR_DATA, "the frame is a damaged JPEG: it is cut short");
done:
    tj3Destroy(jpeg);
    return rc;
}

status codec_read_png(span file, buf *memory, raster *out, bool *deep, error *err)
{
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_memory(&png, file.data, file.size))
        return error_set(err, ERR_DATA, "the frame is a damaged PNG: %s", png.message);
    status rc = check_claim(png.width, png.height, file, PNG_PIXELS_PER_BYTE, err);
    if (rc)
        goto done;
    *deep = png.format == PNG_FORMAT_LINEAR_Y;
    *out = (raster){png.width, png.height, .layout = PIXELS_GREY};
    if (png.format & PNG_FORMAT_FLAG_ALPHA) {
        png.format = PNG_FORMAT_RGBA;
        out->layout = PIXELS_RGBX;
    } else if (png.format & (PNG_FORMAT_FLAG_COLOR | PNG_FORMAT_FLAG_COLORMAP)) {
        png.format = PNG_FORMAT_RGB;
        out->layout = PIXELS_RGB;
    }
    if (!*deep)
        png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    out->step = out->width * (*deep ? 2 : pixel_size(out->layout));
    char *pixels = buf_reserve(memory, out->step * out->height);
    out->data = (const uint8_t *)pixels;
    if (!pixels)
        rc = error_memory(err);
    else if (!png_image_finish_read(&png, NULL, pixels, 0, NULL))
        rc = error_set(err, ERR_DATA, "the frame is a damaged PNG: %s", png.message);
done:
    png_image_free(&png);
    return rc;
}

status codec_write_jpeg(const raster *pixels, int quality, buf *file, error *err)
{
    enum { SMALL = 320 * 240 }; /* up to here, no colour detail is given up */
    int sampling = pixels->width * pixels->height <= SMALL ? TJSAMP_444 : TJSAMP_420;
    tjhandle jpeg = tj3Init(TJINIT_COMPRESS);
    if (!jpeg)
        return error_memory(err);
    tj3Set(jpeg, TJPARAM_QUALITY, quality);
    tj3Set(jpeg, TJPARAM_SUBSAMP, pixels->layout == PIXELS_GREY ? TJSAMP_GRAY : sampling);
    uint8_t *bytes = NULL;
    size_t size = 0;
    status rc = OK;
    file->size = 0;
    if (tj3Compress8(jpeg, pixels->data, (int)pixels->width,
                     pixels->height > 1 ? (int)pixels->step : 0, (int)pixels->height,
                     turbo_format(pixels->layout), &bytes, &size))
        rc = error_set(err, ERR_SYSTEM, "the picture could not be made: %s", tj3GetErrorStr(jpeg));
    else
        buf_add(file, bytes, size);
    tj3Free(bytes);
    tj3Destroy(jpeg);
    return rc == OK && file->failed ? error_memory(err) : rc;
}

/* A drawing has few colours but for its edges. With a palette it packs to a third, sooner. */
enum { PALETTE_SIZE = 256, SHADES = 1 << 15 };

/* The colours that agree in the top five bits of each channel. */
typedef struct shade {
    uint32_t pixels;
    uint32_t colour, longest_run; /* the colour that stands for them */
    uint8_t index;
} shade;

typedef struct palette {
    shade shades[SHADES];
    shade *used[SHADES];
    size_t used_count, size;
    uint8_t rgb[PALETTE_SIZE][3];
} palette;

static shade *shade_of(palette *p, uint32_t colour)
{
    return &p->shades[(colour >> 9 & 0x7c00) | (colour >> 6 & 0x3e0) | (colour >> 3 & 0x1f)];
}

static size_t run_end(const uint32_t *pixels, size_t start, size_t count)
{
    enum { STRIDE = 8 };
    size_t end = start + 1;
    while (end + STRIDE <= count &&
           !memcmp(pixels + end - 1, pixels + end, STRIDE * sizeof *pixels))
        end += STRIDE;
    while (end < count && pixels[end] == pixels[start])
        end++;
    return end;
}

static void count_shades(palette *p, const uint32_t *pixels, size_t count)
{
    for (size_t start = 0, end = 0; start < count; start = end) {
        end = run_end(pixels, start, count);
        shade *s = shade_of(p, pixels[start]);
        if (!s->pixels)
            p->used[p->used_count++] = s;
        s->pixels += (uint32_t)(end - start);
        if (end - start > s->longest_run) {
            s->longest_run = (uint32_t)(end - start);
            s->colour = pixels[start];
        }
    }
}

static int most_first(const void *a, const void *b)
{
    uint32_t x = (*(shade *const *)a)->pixels, y = (*(shade *const *)b)->pixels;
    return (x < y) - (x > y);
}

PIXEL_LOOP static uint8_t nearest_index(const palette *p, const uint8_t rgb[3])
{
    int least = INT32_MAX;
    for (int i = 0; i < PALETTE_SIZE; i++) {
        int r = p->rgb[i][0] - rgb[0], g = p->rgb[i][1] - rgb[1], b = p->rgb[i][2] - rgb[2];
        int ranked = (r * r + 2 * g * g + b * b) * PALETTE_SIZE + i;
        least = ranked < least ? ranked : least;
    }
    return (uint8_t)(least % PALETTE_SIZE);
}

static void choose_colours(palette *p)
{
    qsort((void *)p->used, p->used_count, sizeof(shade *), most_first);
    for (size_t i = 0; i < p->used_count; i++) {
        shade *s = p->used[i];
        uint8_t rgb[3] = {(uint8_t)(s->colour >> 16), (uint8_t)(s->colour >> 8),
                          (uint8_t)s->colour};
        s->index = i < PALETTE_SIZE ? (uint8_t)i : nearest_index(p, rgb);
        if (i < PALETTE_SIZE)
            memcpy(p->rgb[p->size++], rgb, sizeof rgb);
    }
}

status codec_write_png(const uint32_t *pixels, size_t width, size_t height, buf *file, error *err)
{
    size_t count = width * height;
    palette *p = calloc(1, sizeof *p);
    uint8_t *indexes = malloc(count);
    status rc = OK;
    if (!p || !indexes) {
        rc = error_memory(err);
        goto done;
    }
    count_shades(p, pixels, count);
    choose_colours(p);
    for (size_t start = 0, end = 0; start < count; start = end) {
        end = run_end(pixels, start, count);
        memset(indexes + start, shade_of(p, pixels[start])->index, end - start);
    }
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)width,
                     .height = (png_uint_32)height,
                     .format = PNG_FORMAT_RGB_COLORMAP,
                     .flags = PNG_IMAGE_FLAG_FAST,
                     .colormap_entries = (png_uint_32)p->size};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    char *bytes = buf_reserve(file, size);
    if (bytes && png_image_write_to_memory(&png, bytes, &size, 0, indexes, 0, p->rgb))
        file->size += size;
    else
        rc = error_memory(err);
done:
    free(indexes);
    free(p);
    return rc;
}
