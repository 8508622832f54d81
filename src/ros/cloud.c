#include "ros/cloud.h"

enum { DATATYPE_FLOAT32 = 7, DATATYPE_FLOAT64 = 8 };

static bool find_axis(cloud *c, value fields, size_t axis)
{
    static const char *const names[] = {"x", "y", "z"};
    for (value_walk w = value_items(fields); value_next(&w);) {
        char name[4];
        if (strcmp(value_text(value_get(w.item, "name"), name, sizeof name), names[axis]) != 0)
            continue;
        int64_t datatype = value_int(value_get(w.item, "datatype"));
        size_t size = datatype == DATATYPE_FLOAT64 ? 8 : 4;
        c->offsets[axis] = value_uint(value_get(w.item, "offset"));
        c->is_double[axis] = size == 8;
        return (datatype == DATATYPE_FLOAT32 || datatype == DATATYPE_FLOAT64) &&
               c->point_step >= size && c->offsets[axis] <= c->point_step - size;
    }
    return false;
}

status cloud_open(value root, cloud *out, error *err)
{
    size_t height = value_uint(value_get(root, "height"));
    *out = (cloud){.width = value_uint(value_get(root, "width")),
                   .point_step = value_uint(value_get(root, "point_step")),
                   .row_step = value_uint(value_get(root, "row_step")),
                   .big_endian = value_bool(value_get(root, "is_bigendian"))};
    if (!height || !out->width)
        return OK;
    for (size_t axis = 0; axis < 3; axis++)
        if (!find_axis(out, value_get(root, "fields"), axis))
            return error_set(err, ERR_DATA, "the cloud's points have no float x, y and z");
    out->data = value_bytes(value_get(root, "data"), &out->scratch);
    size_t size = out->data.size, row = out->width * out->point_step;
    if (out->row_step < row) /* many drivers leave it at zero */
        out->row_step = row;
    if (out->width > size / out->point_step || height - 1 > (size - row) / out->row_step)
        return error_set(err, ERR_DATA, "the cloud claims %zu x %zu points but has only %zu bytes",
                         out->width, height, size);
    out->count = out->width * height;
    return OK;
}

void cloud_close(cloud *c)
{
    buf_free(&c->scratch);
}
