/*
 * Which beams of a laser scan are readings. Drivers write 0, or a number past range_max, for a beam
 * that had no return. This lies in types/ because conditions need it.
 */
#pragma once

#include "types/value.h"

typedef struct scan_limits {
    float least, most; /* 0 and infinity where the scan does not say */
} scan_limits;

/* Gives a message's limits, and says whether it has the fields of a scan. */
bool scan_limits_read(value scan, scan_limits *out);

/*
 * Whether a range is a finite number, and yet no reading. NaN and the infinities are not meant:
 * they say for themselves that a beam failed, met nothing or met something too close (REP 117).
 */
bool scan_is_out_of_range(scan_limits limits, double range);

/* Whether a message is a scan in which no beam met anything. */
bool scan_is_blank(value root);
