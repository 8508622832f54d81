/* Writes a value of any format as JSON. */
#include "types/value_formats.h"

#include "base/json_writer.h"
#include "base/number.h"
#include "base/text.h"

#include <math.h>

/* Writes a number, a bool or null in at most NUMBER_TEXT_MAX bytes, and returns the end. */
static inline char *write_scalar(char *at, const value *v)
{
    if (v->kind == VALUE_FLOAT && isfinite(v->as.real))
        return v->flags & FLAG_FLOAT32 ? number_write_float(at, (float)v->as.real)
                                       : number_write_double(at, v->as.real);
    if (v->kind == VALUE_INT)
        return number_write_int(at, v->as.integer);
    if (v->kind == VALUE_UINT)
        return number_write_uint(at, v->as.natural);
    if (v->kind == VALUE_BOOL)
        return stpcpy(at, v->as.integer ? "true" : "false");
    return stpcpy(at, "null");
}

/* Writes each item with a comma after it. */
static inline __attribute__((always_inline)) char *
write_items(char *to, ros_kind kind, const char *at, size_t count, unsigned flags)
{
    for (size_t i = 0; i < count; i++) {
        value item;
        item.flags = (uint8_t)flags;
        packed_read(&item, kind, at + i * ros_kind_size(kind));
        to = write_scalar(to, &item);
        *to++ = ',';
    }
    return to;
}

void packed_write(buf *out, ros_kind kind, const char *at, size_t count, unsigned flags)
{
    enum { BATCH = 64 }; /* items for which room is made at once */
    for (size_t done = 0; done < count; done += BATCH) {
        size_t batch = count - done < BATCH ? count - done : BATCH;
        const char *first = at + done * ros_kind_size(kind);
        char *to = buf_reserve(out, batch * (NUMBER_TEXT_MAX + 1));
        if (!to)
            return;
        if (kind == ROS_FLOAT32) /* the long arrays of sensors get a loop of their own */
            to = write_items(to, ROS_FLOAT32, first, batch, flags);
        else
            to = write_items(to, kind, first, batch, flags);
        out->size = (size_t)(to - out->data);
    }
    out->size -= count > 0;
}

void packed_write_base64(buf *out, span bytes, buf *marks)
{
    jw_key(out, NULL);
    if (marks)
        buf_add(marks, &out->size, sizeof out->size);
    buf_add_char(out, '"');
    text_add_base64(out, bytes);
    buf_add_char(out, '"');
}

static void free_scratch(buf *out, buf *scratch)
{
    out->failed |= scratch->failed;
    buf_free(scratch);
}

void value_write_key(buf *out, const value_walk *walk)
{
    buf scratch = {0};
    bool escaped = walk->parent.format == FORMAT_JSON;
    jw_key_span(out, escaped ? json_text_string(walk->key, &scratch) : walk->key);
    free_scratch(out, &scratch);
}

static void write_text(buf *out, value v, buf *marks)
{
    buf scratch = {0};
    if (v.kind == VALUE_STRING)
        jw_span(out, NULL, value_string(v, &scratch));
    else
        packed_write_base64(out, value_bytes(v, &scratch), marks);
    free_scratch(out, &scratch);
}

static const char *write_value(buf *out, const value *v, const write_options *options);

static const char *write_container(buf *out, const value *v, const write_options *options)
{
    bool is_object = v->kind == VALUE_OBJECT;
    value_walk w = value_items(*v);
    buf_add_char(out, is_object ? '{' : '[');
    if (v->packed)
        packed_write(out, v->packed, v->at, v->as.count, v->flags);
    while (!v->packed && out->size <= options->limit && value_next(&w)) {
        if (is_object)
            value_write_key(out, &w);
        w.item_end = write_value(out, &w.item, options);
    }
    buf_add_char(out, is_object ? '}' : ']');
    return w.end;
}

/* Returns the value's end if it came to know it, as value_walk has it. */
static const char *write_value(buf *out, const value *v, const write_options *options)
{
    if (v->kind == VALUE_STRING || v->kind == VALUE_BYTES) {
        write_text(out, *v, options->marks);
        return NULL;
    }
    jw_key(out, NULL);
    if (v->kind == VALUE_OBJECT && v->format == FORMAT_CDR)
        cdr_write(out, v, options);
    else if (v->kind == VALUE_OBJECT || v->kind == VALUE_ARRAY)
        return write_container(out, v, options);
    else if (v->flags & FLAG_VERBATIM)
        buf_add(out, v->origin, (size_t)(v->at - v->origin));
    else if (buf_reserve(out, NUMBER_TEXT_MAX))
        out->size = (size_t)(write_scalar(out->data + out->size, v) - out->data);
    return NULL;
}

void value_write_with(buf *out, value v, const write_options *options)
{
    write_value(out, &v, options);
}

void value_write(buf *out, const char *key, value v)
{
    if (key)
        jw_key(out, key);
    write_value(out, &v, &(write_options){.limit = SIZE_MAX});
}

static void write_extreme(buf *out, const char *key, double number, bool float32)
{
    if (float32)
        jw_float(out, key, (float)number);
    else if (number == trunc(number) && fabs(number) < 1e15)
        jw_int(out, key, (int64_t)number);
    else
        jw_double(out, key, number);
}

void spread_write(buf *out, const spread *s)
{
    if (s->finite) {
        write_extreme(out, "min", s->min, s->float32);
        write_extreme(out, "max", s->max, s->float32);
        /* Six digits of how far the numbers differ, so that a latitude keeps its metres. */
        double mean = s->sum / (double)s->finite;
        double decimals = 5 - floor(log10(fmin(s->max - s->min, fabs(mean))));
        if (s->min == s->max)
            write_extreme(out, "mean", s->min, s->float32);
        else if (decimals > 15)
            jw_double(out, "mean", mean);
        else
            jw_rounded(out, "mean", mean, (int)fmax(decimals, 0));
    }
    if (s->other)
        jw_uint(out, "not_finite", s->other);
    if (s->out_of_range)
        jw_uint(out, "out_of_range", s->out_of_range);
}
