#include "types/scan_limits.h"

#include <math.h>

bool scan_limits_read(value scan, scan_limits *out)
{
    value least = value_get(scan, "range_min"), most = value_get(scan, "range_max");
    *out = (scan_limits){(float)value_number(least), (float)value_number(most)};
    if (!(out->most > 0))
        out->most = INFINITY;
    if (!(out->least > 0))
        out->least = 0;
    /* Limits that leave room for no reading would hide every obstacle. */
    if (out->least >= out->most)
        *out = (scan_limits){0, INFINITY};
    return least.kind && most.kind && value_get(scan, "angle_increment").kind;
}

bool scan_is_out_of_range(scan_limits limits, double range)
{
    /* These are float32 fields, which JSON may spell with more digits or with fewer. */
    float beam = (float)range;
    return isfinite(range) && (beam <= 0 || beam < limits.least || beam > limits.most);
}

bool scan_is_blank(value root)
{
    scan_limits limits;
    if (!scan_limits_read(root, &limits))
        return false;
    for (value_walk w = value_items(value_get(root, "ranges")); value_next(&w);) {
        double range = value_number(w.item);
        if (range < INFINITY && !scan_is_out_of_range(limits, range))
            return false;
    }
    return true;
}
