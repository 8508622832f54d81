#include "types/encode.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "types/shorthand.h"

#include <strings.h>

enum { ENCODED_MAX = 128 << 20 };

static status put_object(encoder *e, const place *at, const ros_type *type, value v);

static status put_item(encoder *e, const place *at, value v)
{
    if (e->out->failed)
        return error_memory(e->err);
    if (e->out->size - e->start > ENCODED_MAX)
        return error_set(e->err, ERR_LIMIT, "the message is over the limit of %d MiB",
                         ENCODED_MAX >> 20);
    ros_kind kind = at->field->kind;
    if (kind == ROS_NESTED)
        return put_object(e, at, at->field->nested, v);
    bool number = kind != ROS_BOOL && kind != ROS_STRING && kind != ROS_WSTRING;
    status rc = number ? shorthand_constant(e, at, &v) : OK;
    return rc ? rc : encoder_put_primitive(e, at, v);
}

/* Checks a list's length, and writes it where CDR has one. */
static status put_length(encoder *e, const place *at, size_t count)
{
    const ros_field *field = at->field;
    if ((field->shape == ROS_ARRAY && count != field->capacity) ||
        (field->shape == ROS_BOUNDED && count > field->capacity)) {
        error_format(e->err, "must have %s %u items, not %zu",
                     field->shape == ROS_ARRAY ? "exactly" : "at most", field->capacity, count);
        return encoder_fail(e, at, ERR_INPUT);
    }
    if (e->cdr && field->shape != ROS_ARRAY)
        encoder_put_word(e, (uint32_t)count);
    return OK;
}

static status put_bytes(encoder *e, const place *at, span bytes)
{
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

static status put_base64(encoder *e, const place *at, value v)
{
    buf bytes = {0};
    status rc = text_read_base64(&bytes, value_string(v, &e->scratch)) && !bytes.failed
                    ? put_bytes(e, at, (span){buf_text(&bytes), bytes.size})
                    : encoder_refuse(e, at, "base64 or a list of numbers", v);
    e->scratch.failed |= bytes.failed;
    buf_free(&bytes);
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
    bool bytes = kind == ROS_UINT8 || kind == ROS_BYTE || kind == ROS_CHAR;
    buf text = {0};
    value v = encoder_unwrap(given, &text);
    status rc;
    if (v.kind == VALUE_ARRAY || v.kind == VALUE_NONE)
        rc = put_items(e, at, v);
    else if (bytes && given.kind == VALUE_BYTES)
        rc = put_bytes(e, at, value_bytes(given, &e->scratch));
    else if (bytes && given.kind == VALUE_STRING)
        rc = put_base64(e, at, given);
    else
        rc = encoder_refuse(e, at, "a list", given);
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
    return encoder_fail(e, at, ERR_UNSUPPORTED);
}

static bool is_time(const ros_type *type)
{
    return type && strcmp(type->name, "builtin_interfaces/msg/Time") == 0;
}

static bool is_duration(const ros_type *type)
{
    return strcmp(type->name, "builtin_interfaces/msg/Duration") == 0;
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
        encoder_put_word(e, (uint32_t)parts[0]);
        encoder_put_word(e, (uint32_t)parts[1]);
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
        /* The bridge supplies defaults, but would put its own time into a stamp, or half of one. */
        if (absent && !stamp && !is_top_header(at) && !is_time(owner))
            return OK;
        if (field->string_capacity || field->kind == ROS_WSTRING)
            return omit_string(e, at, v);
        jw_key(e->out, field->name);
    }
    if (stamp)
        return e->options.stamp && is_top_header(at->parent) ? put_now(e) : put_time(e, 0);
    return put_value(e, at, v);
}

static void write_field_names(buf *text, const ros_type *type)
{
    buf_add_text(text, type->field_count ? "" : "no fields");
    for (size_t i = 0; i < type->field_count; i++)
        buf_printf(text, "%s%s", i ? ", " : "", type->fields[i].name);
}

static status unknown_field(const encoder *e, const place *at, const ros_type *type, span key)
{
    char name[ROS_NAME_MAX], hint[256];
    text_copy(name, sizeof name, key);
    nearest near = {.wanted = name};
    buf path = {0}, names = {0};
    place_write(&path, at);
    for (size_t i = 0; i < type->field_count; i++)
        nearest_offer(&near, type->fields[i].name);
    write_field_names(&names, type);
    error_format(e->err, "unknown field '%s%s%s' in %s.%s %s has %s", buf_text(&path),
                 at->field ? "." : "", name, e->root->name, nearest_hint(&near, hint, sizeof hint),
                 at->field ? type->name : "It", buf_text(&names));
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
            return encoder_fail(e, &(place){at, &type->fields[i], 0}, ERR_INPUT);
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

static status put_members(encoder *e, const place *at, const ros_type *type, value object)
{
    if (type->field_count != 4 || strcmp(type->name, "geometry_msgs/msg/Quaternion") != 0)
        return put_fields(e, at, type, object);
    buf json = {0};
    status rc = shorthand_quaternion(e, at, &object, &json);
    if (rc == OK)
        rc = put_fields(e, at, type, object);
    buf_free(&json);
    return rc;
}

static status not_an_object(const encoder *e, const place *at, const ros_type *type, value v)
{
    buf wanted = {0};
    buf_add_text(&wanted, is_time(type)       ? "\"now\" or an object ("
                          : is_duration(type) ? "a number of seconds or an object ("
                                              : "an object (");
    write_field_names(&wanted, type);
    buf_add_char(&wanted, ')');
    status rc = encoder_refuse(e, at, buf_text(&wanted), v);
    buf_free(&wanted);
    return rc;
}

static status put_object(encoder *e, const place *at, const ros_type *type, value v)
{
    if (v.kind == VALUE_OBJECT || v.kind == VALUE_NONE)
        return put_members(e, at, type, v);
    nanos length = 0;
    if (is_duration(type) && shorthand_duration(e, v, &length))
        return put_time(e, length);
    char word[8];
    if (is_time(type) && strcasecmp(value_text(v, word, sizeof word), "now") == 0)
        return put_now(e);
    buf text = {0};
    value inner = encoder_unwrap(v, &text);
    status rc = inner.kind == VALUE_OBJECT ? put_members(e, at, type, inner)
                                           : not_an_object(e, at, type, v);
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
