#include "view/camera.h"

#include "base/text.h"
#include "view/codec.h"

#include <endian.h>
#include <stdio.h>

static void set_size(camera_picture *p, size_t width, size_t height, size_t max_size)
{
    p->frame_width = p->width = width;
    p->frame_height = p->height = height;
    raster_fit_size(&p->width, &p->height, max_size);
}

static bool fits(const camera_picture *p, span file)
{
    return p->width == p->frame_width && p->height == p->frame_height &&
           file.size <= PICTURE_BYTES_MAX;
}

static status pass_on(camera_picture *p, span file, const char *mime_type, error *err)
{
    buf_add(&p->file, file.data, file.size);
    p->mime_type = mime_type;
    return p->file.failed ? error_memory(err) : OK;
}

/* Gives up some quality, and then size, until the file is within the limit even as base64. */
static status encode(camera_picture *p, error *err)
{
    enum { BEST = 85, FAIR = 60, BYTES_MAX = PICTURE_BYTES_MAX / 4 * 3 };
    buf memory = {0};
    status rc = OK;
    p->mime_type = "image/jpeg";
    for (int quality = BEST;; quality = FAIR) {
        raster small;
        rc = raster_shrink(&p->seen.pixels, p->width, p->height, &memory, &small, err);
        if (rc == OK)
            rc = codec_write_jpeg(&small, quality, &p->file, err);
        if (rc || p->file.size <= BYTES_MAX)
            break;
        if (quality == FAIR)
            raster_fit_size(&p->width, &p->height,
                            (p->width > p->height ? p->width : p->height) * 3 / 4);
    }
    buf_free(&memory);
    return rc;
}

status camera_show_raw(const raw_frame *frame, size_t max_size, camera_picture *out, error *err)
{
    status rc = encoding_read(frame, &out->seen, err);
    if (rc)
        return rc;
    set_size(out, frame->width, frame->height, max_size);
    return encode(out, err);
}

static status show_jpeg(span file, size_t max_size, camera_picture *p, error *err)
{
    size_t width = 0, height = 0;
    status rc = codec_measure_jpeg(file, &width, &height, err);
    if (rc)
        return rc;
    set_size(p, width, height, max_size);
    /* Even one that fits is decoded, at its smallest: a broken picture fails a model's request. */
    bool whole = fits(p, file);
    rc = codec_read_jpeg(file, whole ? 0 : p->width, whole ? 0 : p->height, &p->decoded,
                         &p->seen.pixels, err);
    if (rc)
        return rc;
    return whole ? pass_on(p, file, "image/jpeg", err) : encode(p, err);
}

static status show_png(const char *format, span file, size_t max_size, camera_picture *p,
                       error *err)
{
    raster r;
    bool deep = false;
    status rc = codec_read_png(file, &p->decoded, &r, &deep, err);
    if (rc)
        return rc;
    /* image_transport writes a mosaic as a grey PNG, with a format such as "bayer_rggb8; png". */
    bool mosaic = text_starts(format, "bayer_") && (deep || r.layout == PIXELS_GREY);
    char bayer[16];
    snprintf(bayer, sizeof bayer, "%.10s%d", format, deep ? 16 : 8);
    if (deep || mosaic) {
        raw_frame frame = {.encoding = mosaic                         ? bayer
                                       : text_starts(format, "16UC1") ? "16UC1"
                                                                      : "mono16",
                           .width = r.width,
                           .height = r.height,
                           .big_endian = BYTE_ORDER == BIG_ENDIAN,
                           .data = {(const char *)r.data, r.step * r.height}};
        return camera_show_raw(&frame, max_size, p, err);
    }
    set_size(p, r.width, r.height, max_size);
    p->seen.pixels = r;
    return fits(p, file) ? pass_on(p, file, "image/png", err) : encode(p, err);
}

static status show_depth(const char *format, span data, size_t max_size, camera_picture *p,
                         error *err)
{
    depth_image *depth = &p->seen.depth;
    status rc = depth_unpack(data, text_starts(format, "32FC1"), &p->decoded, depth, err);
    if (rc)
        return rc;
    p->seen.is_depth = true;
    p->seen.pixels = depth_colour(depth);
    set_size(p, depth->source.width, depth->source.height, max_size);
    return encode(p, err);
}

status camera_show_compressed(const char *format, span data, size_t max_size, camera_picture *out,
                              error *err)
{
    if (strstr(format, "compressedDepth"))
        return show_depth(format, data, max_size, out, err);
    if (codec_is_jpeg(data))
        return show_jpeg(data, max_size, out, err);
    if (codec_is_png(data))
        return show_png(format, data, max_size, out, err);
    return error_set(err, ERR_UNSUPPORTED,
                     "the frame's %zu bytes, in format '%s', are not JPEG, PNG or compressedDepth. "
                     "Try the camera's raw topic.",
                     data.size, format);
}

void camera_picture_free(camera_picture *p)
{
    buf_free(&p->file);
    buf_free(&p->decoded);
    buf_free(&p->seen.memory);
}
