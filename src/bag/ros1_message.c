#include "bag/ros1_message.h"

#include "bag/bytes.h"
#include "bag/unpack.h"
#include "base/text.h"

/* Takes text up to the first of `stops`, or all of it. */
static span take_before(span *text, const char *stops)
{
    size_t size = 0;
    while (size < text->size && !(text->data[size] && strchr(stops, text->data[size])))
        size++;
    field_reader r = {.rest = *text};
    span taken = take_bytes(&r, size);
    *text = r.rest;
    return taken;
}

static bool is_primitive(span name)
{
    for (ros_kind kind = ROS_INT8; kind <= ROS_STRING; kind++)
        if (ros_kind_name(kind) && span_is(name, ros_kind_name(kind)))
            return true;
    return false;
}

static void translate_member(buf *out, span package, span line)
{
    static const char *const renamed[][2] = {{"time", "builtin_interfaces/Time"},
                                             {"duration", "builtin_interfaces/Duration"},
                                             {"Header", "std_msgs/Header"},
                                             {"byte", "int8"}};
    span type = take_before(&line, "[ \t");
    for (size_t i = 0; i < COUNT(renamed); i++)
        type = span_is(type, renamed[i][0]) ? span_of(renamed[i][1]) : type;
    /* Only whole numbers are spelt alike in both, and only they give names to values. */
    if (memchr(line.data, '=', line.size) && !memmem(type.data, type.size, "int", 3))
        return;
    if (!is_primitive(type) && !memchr(type.data, '/', type.size)) {
        buf_add(out, package.data, package.size);
        buf_add_char(out, '/');
    }
    buf_add(out, type.data, type.size);
    buf_add(out, line.data, line.size);
}

void ros1_translate_definition(buf *out, const char *type_name, span text)
{
    span package = {type_name, strcspn(type_name, "/")};
    while (text.size) {
        span line = take_before(&text, "\n");
        text = (span){text.data + (text.size > 0), text.size - (text.size > 0)};
        line = text_trim(take_before(&line, "#"));
        bool names_type = line.size > 4 && memcmp(line.data, "MSG:", 4) == 0;
        if (names_type) {
            span name = text_trim((span){line.data + 4, line.size - 4});
            package = take_before(&name, "/");
        }
        if (names_type || (line.size && line.data[0] == '='))
            buf_add(out, line.data, line.size);
        else if (line.size)
            translate_member(out, package, line);
        buf_add_char(out, '\n');
    }
}

typedef struct converter {
    field_reader in;
    buf *out;
    size_t origin; /* in out, what alignment counts from */
} converter;

static void put_aligned(converter *c, span items, size_t item_size)
{
    if (!items.size)
        return;
    put_number(c->out, 0, (c->origin - c->out->size) & (item_size - 1));
    buf_add(c->out, items.data, items.size);
}

static void put_length(converter *c, uint32_t length)
{
    put_aligned(c, (span){(const char *)&length, sizeof length}, sizeof length);
}

static void convert_object(converter *c, const ros_type *type);

static void convert_field(converter *c, const ros_field *field)
{
    uint32_t count = field->shape == ROS_SINGLE ? 1 : field->capacity;
    if (field->shape == ROS_SEQUENCE || field->shape == ROS_BOUNDED)
        put_length(c, count = (uint32_t)take_number(&c->in, 4));
    size_t size = ros_kind_size(field->kind);
    if (field->kind == ROS_BOOL && field->shape == ROS_SINGLE)
        put_number(c->out, take_number(&c->in, 1) != 0, 1);
    else if (size)
        put_aligned(c, take_bytes(&c->in, (uint64_t)size * count), size);
    for (uint32_t i = 0; !size && i < count && !c->in.cut; i++) {
        if (field->nested) {
            convert_object(c, field->nested);
            continue;
        }
        span text = take_counted(&c->in);
        put_length(c, (uint32_t)text.size + 1);
        buf_add(c->out, text.data, text.size);
        buf_add_char(c->out, '\0');
    }
}

static void convert_object(converter *c, const ros_type *type)
{
    /* An empty message takes no bytes in ROS 1, so the input alone does not bound the output. */
    if (!type->field_count)
        buf_add_char(c->out, '\0');
    c->in.cut |= c->out->size > UNPACKED_MAX || c->out->failed;
    for (size_t i = 0; i < type->field_count; i++)
        convert_field(c, &type->fields[i]);
}

bool ros1_to_cdr(buf *out, const ros_type *type, span bytes)
{
    buf_add(out, "\0\1\0\0", 4);
    converter c = {.in = {.rest = bytes}, .out = out, .origin = out->size};
    convert_object(&c, type);
    return !c.in.cut && !c.in.rest.size;
}
