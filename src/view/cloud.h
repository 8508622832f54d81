/* The points of a sensor_msgs/PointCloud2, read in place. */
#pragma once

#include "types/value.h"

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

/* Reads x, y and z of the point at index. False if they are not all finite. */
bool cloud_point(const cloud *c, size_t index, double point[3]);

/* Frees what cloud_open decoded. */
void cloud_close(cloud *c);
