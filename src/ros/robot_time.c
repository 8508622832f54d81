#include "ros/robot_time.h"

#include <math.h>
#include <stdlib.h>

/* No simulation or device has run for this long, and no robot's wall clock is this far back. */
#define YEAR_2001 (1000000000 * SECOND)
#define TRAVEL_TIME (50 * MILLISECOND)
#define AGREEMENT (500 * MILLISECOND)

stamp_kind stamp_kind_of(nanos stamp)
{
    return stamp <= 0 ? STAMP_UNSET : stamp < YEAR_2001 ? STAMP_SIMULATED : STAMP_WALL;
}

nanos stamp_of_message(value root)
{
    value_walk first = value_items(root);
    bool has_header = value_next(&first) && span_is(first.key, "header");
    return has_header ? value_time(value_get(first.item, "stamp")) : 0;
}

double stamp_age(nanos stamp, nanos wall)
{
    return stamp_kind_of(stamp) == STAMP_WALL ? clock_seconds(wall - stamp) : NAN;
}

birth message_birth(value root, nanos sent)
{
    nanos stamp = stamp_of_message(root);
    if (stamp_kind_of(stamp) == STAMP_WALL)
        return (birth){stamp, "header.stamp"};
    return sent > 0 ? (birth){sent, "publisher"} : (birth){0};
}

double birth_age(birth born, nanos wall)
{
    return born.time ? clock_seconds(wall - born.time) : NAN;
}

nanos stamp_offset(nanos stamp, nanos wall)
{
    return stamp - wall;
}

nanos stamp_offset_beyond_travel(nanos offset)
{
    return llabs(offset) < TRAVEL_TIME ? 0 : offset;
}

bool stamp_offsets_agree(nanos a, nanos b)
{
    return fabs((double)a - (double)b) < (double)AGREEMENT; /* the difference may not fit */
}

nanos stamp_offset_of_most(const nanos *offsets, size_t count)
{
    nanos best = 0;
    size_t most = 0;
    for (size_t i = 0; i < count; i++) {
        size_t agree = 0;
        for (size_t k = 0; k < count; k++)
            agree += stamp_offsets_agree(offsets[k], offsets[i]);
        if (agree > most || (agree == most && llabs(offsets[i]) < llabs(best))) {
            best = offsets[i];
            most = agree;
        }
    }
    return best;
}
