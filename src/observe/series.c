#include "observe/series.h"

#include "base/json_writer.h"

#include <math.h>

enum { SLOTS = 1000 };

void series_add(series *s, value number)
{
    double x = value_number(number);
    s->last = x;
    if (!isfinite(x)) {
        ++*(value_is_out_of_range(number) ? &s->range.out_of_range : &s->range.other);
        s->minus_infinities += x == -INFINITY;
        return;
    }
    spread_join(&s->range, &(spread){1, 0, x, x, x, .float32 = value_is_float32(number)});
    moments_add(&s->moments, x);
}

void series_trace(series *s, double time, double y)
{
    if (s->duration <= 0 || s->points.failed)
        return;
    size_t slot = (size_t)fmax(0, fmin(SLOTS, time / s->duration * SLOTS));
    if (slot != s->slot)
        s->in_slot = 0;
    s->slot = slot;
    series_point point = {time, y};
    if (s->in_slot < 2) {
        buf_add(&s->points, &point, sizeof point);
        s->in_slot++;
        return;
    }
    /* A new extreme takes the place of the one that it beats, so a spike is never lost. */
    series_point *pair = (series_point *)(s->points.data + s->points.size) - 2;
    if (!isfinite(y))
        return;
    if (!isfinite(pair[0].value) || (y - pair[0].value) * (pair[0].value - pair[1].value) > 0) {
        pair[0] = pair[1];
        pair[1] = point;
    } else if (!isfinite(pair[1].value) ||
               (y - pair[1].value) * (pair[1].value - pair[0].value) >= 0) {
        pair[1] = point;
    }
}

void series_write(buf *out, const series *s)
{
    jw_uint(out, "count", s->range.finite);
    spread_write(out, &s->range);
    if (s->minus_infinities)
        jw_uint(out, "minus_infinity", s->minus_infinities);
    if (s->range.finite)
        jw_float(out, "stddev", (float)moments_deviation(&s->moments));
    if (s->range.float32)
        jw_float(out, "last", (float)s->last);
    else if (s->range.finite)
        jw_double(out, "last", s->last);
}

void series_free(series *s)
{
    buf_free(&s->points);
}
