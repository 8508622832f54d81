/* A message as a camera's frame, or as a layer of a scene: a map, a cloud, a scan or a path. */
#include "support.h"

#include "view/camera.h"
#include "view/codec.h"
#include "view/scene.h"

enum { PICTURE_SIDE = 24 }; /* smaller than the seeds, so that they are scaled */

static void show_frame(value root, bool is_raw)
{
    char text[128];
    buf scratch = {0}, depth = {0};
    span data = value_bytes(value_get(root, "data"), &scratch);
    value_text(value_get(root, is_raw ? "encoding" : "format"), text, sizeof text);
    raw_frame frame = {text,
                       value_uint(value_get(root, "width")),
                       value_uint(value_get(root, "height")),
                       value_uint(value_get(root, "step")),
                       value_int(value_get(root, "is_bigendian")) != 0,
                       data};
    camera_picture p = {0};
    error err = {0};
    if (succeeded(is_raw ? camera_show_raw(&frame, PICTURE_SIDE, &p, &err)
                         : camera_show_compressed(text, data, PICTURE_SIDE, &p, &err),
                  &err)) {
        require(codec_is_jpeg(buf_span(&p.file)) || codec_is_png(buf_span(&p.file)),
                "a picture is a JPEG or a PNG", span_of(text));
        require(p.width && p.height && p.width <= PICTURE_SIDE && p.height <= PICTURE_SIDE,
                "a picture has the size that was asked for", span_of(text));
        if (p.seen.is_depth) {
            depth_write(&depth, NULL, &p.seen.depth);
            require_json(buf_span(&depth));
        }
    }
    camera_picture_free(&p);
    buf_free(&scratch);
    buf_free(&depth);
}

static void show_layer(message m, double radius)
{
    static scene s;
    s = (scene){.count = 1, .radius = radius};
    s.layers[0] = (layer){.kind = layer_kind_of("/it", m.type->name), .topic = "/it"};
    tf_add(&s.tf, "map", "base_link", transform_on_ground(1, 2, 0.5), SECOND, true, SECOND);
    buf png = {0};
    error err = {0};
    if (s.layers[0].kind != LAYER_KINDS &&
        succeeded(layer_take(&s.layers[0], sample_copy(m), &err), &err) &&
        succeeded(scene_place(&s, &err), &err) && s.frame && s.layers[0].placed &&
        succeeded(scene_draw(&s, &png, &err), &err))
        require(codec_is_png(buf_span(&png)) && png.size <= PICTURE_BYTES_MAX,
                "a scene is a PNG within the limit", span_of(m.type->name));
    buf_free(&png);
    scene_free(&s);
}

void fuzz(span input)
{
    message m = take_message(input);
    value root;
    error err = {0};
    if (!m.type || value_open(m, &root, &err) != OK)
        return;
    if (type_field(m.type, "encoding") || type_field(m.type, "format"))
        show_frame(root, type_field(m.type, "encoding"));
    else
        show_layer(m, input.size % 2 ? 3 : 0);
}
