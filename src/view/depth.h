/* Depth images: their range, and their colours. */
#pragma once

#include "view/raster.h"

typedef enum depth_unit {
    DEPTH_MILLIMETRES, /* uint16 */
    DEPTH_METRES,      /* float32 */
    DEPTH_INVERSE,     /* uint16 n, for a / (n - b) metres: how compressedDepth packs floats */
} depth_unit;

enum { DEPTH_SHADES = 255 };

typedef struct depth_image {
    raster source; /* its size, data and step */
    depth_unit unit;
    bool swapped; /* not in this machine's byte order */
    float a, b;
    /* depth_colour fills in the rest. Distances are metres, and NaN where there is no reading. */
    size_t valid;
    float min, max, centre;
    float near, far; /* the ends of the colour scale, which leaves out a few outliers */
    uint8_t colours[DEPTH_SHADES + 1][4];
} depth_image;

/* Unpacks the data of a compressedDepth message, PNG or RVL, into memory. */
status depth_unpack(span data, bool is_float, buf *memory, depth_image *out, error *err);

/* Measures the image and gives it in colour: near is red, far is blue and no reading is black. */
raster depth_colour(depth_image *d);

/* Writes what depth_colour measured, and which colour is which distance. */
void depth_write(buf *out, const char *key, const depth_image *d);
