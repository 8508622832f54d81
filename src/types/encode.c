#include "types/encode.h"

#include "base/json_writer.h"
#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <simdutf_c.h>
#include <stdio.h>
#include <strings.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "CDR is written in the host's order");

enum { ENCODED_MAX = 128 << 20, QUOTED_MAX = 60 };

/* One step of the path to the value in hand. The steps live on the stack. */
typedef struct place {
    const struct place *parent; /* NULL at the root */
    const ros_field *field;     /* NULL at the root */
    size_t item;                /* counted from 1; 0 for the field as a whole */
} place;

typedef struct encoder {
    buf *out;
    size_t start; /* of the message in out, after any CDR header */
    bool cdr;
    const ros_type *root;
    encode_options options;
    nanos now;
    bool has_now;
    buf members; /* a stack: for each open object, the value given for each field */
    buf scratch; /* for the string or bytes in hand */
    error *err;
} encoder;

static status put_object(encoder *e, const place *at, const ros_type *type, value v);

static void write_path(buf *text, const place *at)
{
    if (!at->field)
        return;
    write_path(text, at->parent);
    buf_printf(text, "%s%s", at->parent->field ? "." : "", at->field->name);
    if (at->item)
        buf_printf(text, "[%zu]", at->item - 1);
}

/* Puts the place before the error's text. */
static status failed_at(const encoder *e, const place *at, status code)
{
    buf text = {0};
    if (at->field) {
        buf_add_text(&text, "field '");
        write_path(&text, at);
        buf_add_text(&text, "' (");
        ros_field shown = *at->field;
        if (at->item)
            shown.shape = ROS_SINGLE;
        field_write_type(&text, &shown);
        buf_add_text(&text, ") of ");
    }
    error_format(e->err, "%s%s %s", buf_text(&text), e->root->name, e->err->text);
    buf_free(&text);
    return error_with(e->err, code);
}

static status wrong_value(const encoder *e, const place *at, const char *wanted, value v)
{
    buf text = {0};
    if (v.format == FORMAT_JSON)
        buf_add(&text, value_source(v).data, value_source(v).size);
    else
        value_write(&text, NULL, v);
    error_format(e->err, "must be %s, not %.*s%s", wanted, QUOTED_MAX, buf_text(&text),
                 text.size > QUOTED_MAX ? "..." : "");
    buf_free(&text);
    return failed_at(e, at, ERR_INPUT);
}

static void put_aligned(encoder *e, const void *data, size_t size)
{
    static const char zeros[8];
    buf_add(e->out, zeros, (e->start - e->out->size) & (size - 1));
    buf_add(e->out, data, size);
}

static void put_count(encoder *e, size_t count)
{
    uint32_t word = (uint32_t)count;
    put_aligned(e, &word, sizeof word);
}

/* What a string holds, if that is JSON; any other value as it is. It may point into scratch. */
static value unwrap(value v, buf *scratch)
{
    value inner;
    error ignored;
    if (v.kind == VALUE_STRING &&
        !value_open_json(text_trim(value_string(v, scratch)), &inner, &ignored))
        return inner;
    return v;
}

static status put_bool(encoder *e, const place *at, value v)
{
    char word[8];
    value_text(v, word, sizeof word);
    uint8_t truth = value_bool(v) || strcasecmp(word, "true") == 0;
    if (v.kind != VALUE_NONE && v.kind != VALUE_BOOL && !truth && strcasecmp(word, "false") != 0)
        return wrong_value(e, at, "true or false", v);
    if (e->cdr)
        put_aligned(e, &truth, 1);
    else
        jw_bool(e->out, NULL, truth);
    return OK;
}

static status wrong_integer(const encoder *e, const place *at, value v)
{
    ros_kind kind = at->field->kind;
    uint64_t most = UINT64_MAX;
    while (!ros_kind_holds(kind, false, most))
        most /= 2;
    char wanted[80];
    snprintf(wanted, sizeof wanted, "a whole number from %lld to %llu",
             ros_kind_holds(kind, true, 1) ? -(long long)most - 1 : 0, (unsigned long long)most);
    return wrong_value(e, at, wanted, v);
}

static status put_integer(encoder *e, const place *at, value given)
{
    value v = unwrap(given, &e->scratch);
    uint64_t bits = v.kind == VALUE_UINT ? value_uint(v) : (uint64_t)value_int(v);
    if (v.kind == VALUE_FLOAT) {
        /* From 2^53 on, a float may not be the integer that was meant. */
        double number = value_number(v);
        if (!(fabs(number) < 0x1p53) || number != trunc(number))
            return wrong_integer(e, at, given);
        bits = (uint64_t)(int64_t)number;
    } else if (v.kind != VALUE_NONE && v.kind != VALUE_INT && v.kind != VALUE_UINT) {
        return wrong_integer(e, at, given);
    }
    bool negative = v.kind != VALUE_UINT && (int64_t)bits < 0;
    if (!ros_kind_holds(at->field->kind, negative, negative ? 0 - bits : bits))
        return wrong_integer(e, at, given);
    if (e->cdr)
        put_aligned(e, &bits, ros_kind_size(at->field->kind));
    else if (negative)
        jw_int(e->out, NULL, (int64_t)bits);
    else
        jw_uint(e->out, NULL, bits);
    return OK;
}

static bool read_float(encoder *e, value v, double *number)
{
    *number = v.kind == VALUE_NONE ? 0 : value_number(v);
    if (v.kind != VALUE_STRING && (v.kind != VALUE_FLOAT || v.format != FORMAT_JSON))
        return v.kind == VALUE_NONE || v.kind == VALUE_INT || v.kind == VALUE_UINT ||
               v.kind == VALUE_FLOAT;
    if (isfinite(*number))
        return true;
    /* Going by the text tells Infinity from 1e999. */
    span text = text_trim(v.kind == VALUE_STRING ? value_string(v, &e->scratch) : value_source(v));
    return number_read_double(text.data, text.size, number);
}

static status put_float(encoder *e, const place *at, value v)
{
    double number;
    if (!read_float(e, v, &number))
        return wrong_value(e, at, "a number, \"NaN\", \"Infinity\" or \"-Infinity\"", v);
    bool narrow = at->field->kind == ROS_FLOAT32;
    float single = (float)number;
    if (narrow && isfinite(number) && !isfinite(single))
        return wrong_value(e, at, "a number from -3.4e38 to 3.4e38", v);
    if (e->cdr && narrow)
        put_aligned(e, &single, sizeof single);
    else if (e->cdr)
        put_aligned(e, &number, sizeof number);
    else if (isfinite(number))
        jw_double(e->out, NULL, number);
    else
        jw_raw(e->out, NULL,
               span_of(isnan(number) ? "NaN"
                       : number > 0  ? "Infinity"
                                     : "-Infinity"));
    return OK;
}

/* Four bytes for each UTF-16 unit, as rmw_zenoh and Fast DDS have it. */
static status put_wide(encoder *e, span text, size_t units)
{
    buf wide = {0};
    char16_t *unit = buf_push(&wide, (units + 1) * sizeof *unit);
    if (!unit)
        return error_memory(e->err);
    put_count(e, simdutf_convert_utf8_to_utf16(text.data, text.size, unit));
    for (size_t i = 0; i < units; i++)
        put_count(e, unit[i]);
    buf_free(&wide);
    return OK;
}

static status put_string(encoder *e, const place *at, value v)
{
    if (v.kind != VALUE_NONE && v.kind != VALUE_STRING)
        return wrong_value(e, at, "a string", v);
    span text = v.kind == VALUE_NONE ? span_of("") : value_string(v, &e->scratch);
    if (text.size && (memchr(text.data, 0, text.size) || !text_is_utf8(text)))
        return wrong_value(e, at, "UTF-8 text with no NUL in it", v);
    bool wide = at->field->kind == ROS_WSTRING;
    size_t size = wide ? simdutf_utf16_length_from_utf8(text.data, text.size) : text.size;
    if (at->field->string_capacity && size > at->field->string_capacity) {
        error_format(e->err, "holds at most %u %s, not %zu", at->field->string_capacity,
                     wide ? "UTF-16 units" : "bytes", size);
        return failed_at(e, at, ERR_INPUT);
    }
    if (!e->cdr) {
        jw_span(e->out, NULL, text);
    } else if (wide) {
        return put_wide(e, text, size);
    } else {
        put_count(e, size + 1);
        buf_add(e->out, text.data, size);
        buf_add_char(e->out, 0);
    }
    return OK;
}

static status put_item(encoder *e, const place *at, value v)
{
    if (e->out->failed)
        return error_memory(e->err);
    if (e->out->size - e->start > ENCODED_MAX)
        return error_set(e->err, ERR_LIMIT, "the message is over the limit of %d MiB",
                         ENCODED_MAX >> 20);
    switch (at->field->kind) {
    case ROS_NESTED:
        return put_object(e, at, at->field->nested, v);
    case ROS_BOOL:
        return put_bool(e, at, v);
    case ROS_FLOAT32:
    case ROS_FLOAT64:
        return put_float(e, at, v);
    case ROS_STRING:
    case ROS_WSTRING:
        return put_string(e, at, v);
    default:
        return put_integer(e, at, v);
    }
}

/* Checks a list's length, and writes it where CDR has one. */
static status put_length(encoder *e, const place *at, size_t count)
{
    const ros_field *field = at->field;
    if ((field->shape == ROS_ARRAY && count != field->capacity) ||
        (field->shape == ROS_BOUNDED && count > field->capacity)) {
        error_format(e->err, "must have %s %u items, not %zu",
                     field->shape == ROS_ARRAY ? "exactly" : "at most", field->capacity, count);
        return failed_at(e, at, ERR_INPUT);
    }
    if (e->cdr && field->shape != ROS_ARRAY)
        put_count(e, count);
    return OK;
}

static status put_bytes(encoder *e, const place *at, value v)
{
    e->scratch.size = 0;
    buf text = {0};
    bool good = v.kind == VALUE_BYTES || text_read_base64(&e->scratch, value_string(v, &text));
    buf_free(&text);
    if (!good)
        return wrong_value(e, at, "base64 or a list of numbers", v);
    span bytes = v.kind == VALUE_BYTES ? value_bytes(v, &e->scratch) : buf_span(&e->scratch);
    status rc = put_length(e, at, bytes.size);
    if (e->cdr) {
        buf_add(e->out, bytes.data, bytes.size);
    } else if (field_is_base64(at->field)) {
        jw_base64(e->out, NULL, bytes);
    } else {
        jw_array(e->out, NULL);
        for (size_t i = 0; i < bytes.size; i++)
            jw_int(e->out, NULL, (uint8_t)bytes.data[i]);
        jw_end_array(e->out);
    }
    return rc;
}

static status put_items(encoder *e, const place *at, value v)
{
    size_t count = v.kind == VALUE_NONE && at->field->shape == ROS_ARRAY ? at->field->capacity
                                                                         : value_count(v);
    status rc = put_length(e, at, count);
    if (!e->cdr)
        jw_array(e->out, NULL);
    value_walk w = value_items(v);
    for (place item = *at; !rc && item.item++ < count;)
        rc = put_item(e, &item, value_next(&w) ? w.item : (value){0});
    if (!e->cdr)
        jw_end_array(e->out);
    return rc;
}

static status put_list(encoder *e, const place *at, value given)
{
    ros_kind kind = at->field->kind;
    buf text = {0};
    value v = unwrap(given, &text);
    status rc;
    if (v.kind == VALUE_ARRAY || v.kind == VALUE_NONE)
        rc = put_items(e, at, v);
    else if ((given.kind == VALUE_STRING || given.kind == VALUE_BYTES) &&
             (kind == ROS_UINT8 || kind == ROS_BYTE || kind == ROS_CHAR))
        rc = put_bytes(e, at, given);
    else
        rc = wrong_value(e, at, "a list", given);
    buf_free(&text);
    return rc;
}

static status put_value(encoder *e, const place *at, value v)
{
    const ros_field *field = at->field;
    if (v.kind == VALUE_NONE && field->default_json) {
        status rc = value_open_json(span_of(field->default_json), &v, e->err);
        if (rc)
            return rc;
    }
    return field->shape == ROS_SINGLE ? put_item(e, at, v) : put_list(e, at, v);
}

/* rosbridge drops a message that sets a bounded or wide string. A default can be left out. */
static status omit_string(encoder *e, const place *at, value v)
{
    size_t start = e->out->size;
    jw_key(e->out, "");
    size_t given = e->out->size;
    status rc = put_value(e, at, v);
    size_t size = e->out->size - given;
    jw_key(e->out, "");
    size_t usual = e->out->size;
    if (!rc)
        rc = put_value(e, at, (value){0});
    bool same = e->out->failed || (e->out->size - usual == size &&
                                   memcmp(e->out->data + given, e->out->data + usual, size) == 0);
    e->out->size = start;
    if (rc || same)
        return rc;
    error_format(e->err, "cannot be set over rosbridge, which refuses bounded and wide strings. "
                         "Leave it out, or connect with --zenoh");
    return failed_at(e, at, ERR_UNSUPPORTED);
}

static bool is_time(const ros_type *type)
{
    return type && strcmp(type->name, "builtin_interfaces/msg/Time") == 0;
}

static bool is_header(const ros_type *type)
{
    return type && strcmp(type->name, "std_msgs/msg/Header") == 0;
}

static status put_time(encoder *e, nanos time)
{
    int32_t parts[] = {(int32_t)(time / SECOND), (int32_t)(time % SECOND)};
    if (parts[1] < 0) {
        parts[0]--;
        parts[1] += (int32_t)SECOND;
    }
    if (e->cdr) {
        put_aligned(e, &parts[0], sizeof parts[0]);
        put_aligned(e, &parts[1], sizeof parts[1]);
    } else {
        jw_object(e->out, NULL);
        jw_int(e->out, "sec", parts[0]);
        jw_int(e->out, "nanosec", parts[1]);
        jw_end_object(e->out);
    }
    return OK;
}

/* Every "now" of one message is the same time. */
static status put_now(encoder *e)
{
    if (!e->has_now) {
        e->now = clock_wall();
        status rc = e->options.now ? e->options.now(e->options.context, &e->now, e->err) : OK;
        if (rc)
            return rc;
        e->has_now = true;
    }
    return put_time(e, e->now);
}

/* Whether `at` is the message's own `header`. */
static bool is_top_header(const place *at)
{
    return at->field && !at->parent->field && at->field->shape == ROS_SINGLE &&
           is_header(at->field->nested) && strcmp(at->field->name, "header") == 0;
}

static status put_field(encoder *e, const place *at, const ros_type *owner, value v)
{
    const ros_field *field = at->field;
    bool absent = v.kind == VALUE_NONE;
    bool stamp = absent && field->shape == ROS_SINGLE && is_header(owner) && is_time(field->nested);
    if (!e->cdr) {
        /* The bridge supplies defaults, but would put its own time into a header. */
        if (absent && !stamp && !is_top_header(at))
            return OK;
        if (field->string_capacity || field->kind == ROS_WSTRING)
            return omit_string(e, at, v);
        jw_key(e->out, field->name);
    }
    if (stamp)
        return e->options.stamp && is_top_header(at->parent) ? put_now(e) : put_time(e, 0);
    return put_value(e, at, v);
}

static status unknown_field(const encoder *e, const place *at, const ros_type *type, span key)
{
    char name[ROS_NAME_MAX], hint[256];
    text_copy(name, sizeof name, key);
    nearest near = {.wanted = name};
    buf path = {0}, names = {0};
    write_path(&path, at);
    for (size_t i = 0; i < type->field_count; i++) {
        nearest_offer(&near, type->fields[i].name);
        buf_printf(&names, "%s%s", i ? ", " : "", type->fields[i].name);
    }
    error_format(e->err, "unknown field '%s%s%s' in %s.%s %s has %s", buf_text(&path),
                 at->field ? "." : "", name, e->root->name, nearest_hint(&near, hint, sizeof hint),
                 at->field ? type->name : "It", names.size ? buf_text(&names) : "no fields");
    buf_free(&path);
    buf_free(&names);
    return error_with(e->err, ERR_INPUT);
}

/* Files each member under its field, in `given`. */
static status sort_members(const encoder *e, const place *at, const ros_type *type, value object,
                           value *given)
{
    size_t count = type->field_count;
    size_t i = 0; /* members mostly come in order, so each search starts where the last ended */
    for (value_walk w = value_items(object); value_next(&w);) {
        size_t tried = 0;
        for (; tried < count && !span_is(w.key, type->fields[i].name); tried++)
            i = i + 1 < count ? i + 1 : 0;
        if (tried == count)
            return unknown_field(e, at, type, w.key);
        if (given[i].kind != VALUE_NONE) {
            error_format(e->err, "is given twice");
            return failed_at(e, &(place){at, &type->fields[i], 0}, ERR_INPUT);
        }
        given[i] = w.item;
    }
    return OK;
}

static status put_fields(encoder *e, const place *at, const ros_type *type, value object)
{
    size_t base = e->members.size;
    value *given = buf_push(&e->members, (type->field_count + 1) * sizeof *given);
    if (!given)
        return error_memory(e->err);
    status rc = sort_members(e, at, type, object, given);
    if (!e->cdr)
        jw_object(e->out, NULL);
    else if (type->field_count == 0)
        buf_add_char(e->out, 0);
    for (size_t i = 0; !rc && i < type->field_count; i++) {
        given = (value *)(e->members.data + base); /* nested objects move the stack */
        rc = put_field(e, &(place){at, &type->fields[i], 0}, type, given[i]);
    }
    if (!e->cdr)
        jw_end_object(e->out);
    e->members.size = base;
    return rc;
}

static status put_object(encoder *e, const place *at, const ros_type *type, value v)
{
    if (v.kind == VALUE_OBJECT || v.kind == VALUE_NONE)
        return put_fields(e, at, type, v);
    char word[8];
    if (is_time(type) && strcasecmp(value_text(v, word, sizeof word), "now") == 0)
        return put_now(e);
    buf text = {0};
    value inner = unwrap(v, &text);
    status rc =
        inner.kind == VALUE_OBJECT
            ? put_fields(e, at, type, inner)
            : wrong_value(e, at, is_time(type) ? "\"now\" or {sec, nanosec}" : "an object", v);
    buf_free(&text);
    return rc;
}

status encode_message(buf *out, const ros_type *type, value input, encode_options options,
                      error *err)
{
    if (options.format == FORMAT_CBOR)
        return error_set(err, ERR_UNSUPPORTED, "messages are written as CDR or JSON");
    encoder e = {.out = out,
                 .cdr = options.format == FORMAT_CDR,
                 .root = type,
                 .options = options,
                 .err = err};
    size_t before = out->size;
    if (e.cdr)
        buf_add(out, "\0\1\0\0", 4);
    e.start = out->size;
    status rc = put_object(&e, &(place){0}, type, input.kind == VALUE_NULL ? (value){0} : input);
    if (out->failed || e.scratch.failed)
        rc = error_memory(err);
    if (rc)
        out->size = before;
    buf_free(&e.members);
    buf_free(&e.scratch);
    return rc;
}

status encode_text(buf *out, const ros_type *type, span json, encode_options options, error *err)
{
    value input = {0};
    status rc = json.size ? value_open_json(json, &input, err) : OK;
    if (rc)
        return error_with(err, rc == ERR_DATA ? ERR_INPUT : rc);
    return encode_message(out, type, input, options, err);
}
