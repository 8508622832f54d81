#include "observe/field_stats.h"

#include "base/json_writer.h"

#include <math.h>

status field_stats_check(field_stats *f, const ros_type *type, subject of, error *err)
{
    path_end end = {.open = true};
    status rc = type ? path_check_type(f->path, type, &end, err) : OK;
    if (rc == OK && end.open && !of.root.kind)
        return OK;
    if (rc == OK && end.open)
        rc = path_check_message(f->path, path_root(f->path, of), &end, err);
    if (rc == ERR_NOT_FOUND)
        return rc;
    if (rc == OK && (end.kind == VALUE_STRING || end.kind == VALUE_OBJECT))
        rc = error_set(err, ERR_INPUT, "statistics need numbers, and '%.200s' is %s", f->path->text,
                       end.kind == VALUE_STRING ? "text" : "a message; name one of its fields");
    f->state = rc ? FIELD_ABSENT : FIELD_FITS;
    f->many = end.many;
    f->all.duration = f->duration;
    for (size_t i = 0; i < COUNT(f->items); i++)
        f->items[i].duration = f->duration;
    return rc;
}

typedef struct visit {
    field_stats *field;
    double time;
    size_t index;
    moments message;
} visit;

static void add_value(void *context, value v)
{
    visit *at = context;
    if (v.kind == VALUE_ARRAY || v.kind == VALUE_BYTES) {
        for (value_walk w = value_items(v); value_next(&w);)
            add_value(at, w.item);
        return;
    }
    field_stats *f = at->field;
    size_t index = at->index++;
    if (v.kind == VALUE_NONE)
        return;
    series_add(&f->all, v);
    if (isfinite(f->all.last))
        moments_add(&at->message, f->all.last);
    if (f->many && index < COUNT(f->items)) {
        series_add(&f->items[index], v);
        series_trace(&f->items[index], at->time, f->all.last);
    }
}

void field_stats_add(field_stats *f, subject of, double time)
{
    visit at = {.field = f, .time = time};
    spread before = f->all.range;
    path_visit_readings(f->path, path_root(f->path, of), add_value, &at);
    f->min_time = !before.finite || f->all.range.min < before.min ? time : f->min_time;
    f->max_time = !before.finite || f->all.range.max > before.max ? time : f->max_time;
    series_trace(&f->all, time, at.message.count ? at.message.mean : NAN);
    f->width = at.index > f->width ? at.index : f->width;
}

bool field_stats_is_itemised(const field_stats *f)
{
    return f->many && f->width > 1 && f->width <= COUNT(f->items);
}

void field_stats_write(buf *out, const field_stats *f)
{
    series_write(out, &f->all);
    if (field_stats_is_itemised(f)) {
        jw_array(out, "items");
        for (size_t i = 0; i < f->width; i++) {
            jw_object(out, NULL);
            series_write(out, &f->items[i]);
            jw_end_object(out);
        }
        jw_end_array(out);
    }
}

void field_stats_free(field_stats *f)
{
    series_free(&f->all);
    for (size_t i = 0; i < COUNT(f->items); i++)
        series_free(&f->items[i]);
}
