/* The points of a sensor_msgs/PointCloud2, read in place. */
#pragma once

#include "types/value.h"

#include <endian.h>
#include <math.h>

typedef struct cloud {
    size_t count; /* of points; the rest is private */
    size_t width, point_step, row_step;
    size_t offsets[3];
    bool is_double[3], big_endian;
    span data;
    buf scratch;
} cloud;

/* ERR_DATA if there are no float x, y and z, or the data does not back the sizes. Close it anyway.
 */
status cloud_open(value root, cloud *out, error *err);

/* One coordinate of the point that begins at `at`. */
static inline double cloud_coordinate(const cloud *c, const char *at, size_t which)
{
    union {
        uint32_t four;
        uint64_t eight;
        float single;
        double real;
    } x;
    if (c->is_double[which]) {
        memcpy(&x.eight, at + c->offsets[which], 8);
        x.eight = c->big_endian ? be64toh(x.eight) : le64toh(x.eight);
        return x.real;
    }
    memcpy(&x.four, at + c->offsets[which], 4);
    x.four = c->big_endian ? be32toh(x.four) : le32toh(x.four);
    return x.single;
}

/* Reads x, y and z of the point at index. False if they are not all finite. */
static inline bool cloud_point(const cloud *c, size_t index, double point[3])
{
    const char *at = c->data.data + index * c->point_step;
    if (c->row_step != c->width * c->point_step)
        at += index / c->width * (c->row_step - c->width * c->point_step);
    point[0] = cloud_coordinate(c, at, 0);
    point[1] = cloud_coordinate(c, at, 1);
    point[2] = cloud_coordinate(c, at, 2);
    return isfinite(point[0]) && isfinite(point[1]) && isfinite(point[2]);
}

/* Frees what cloud_open decoded. */
void cloud_close(cloud *c);
