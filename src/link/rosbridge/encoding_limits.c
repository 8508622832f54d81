/* What rosbridge's encodings cannot hold. The bridge itself says so only in its log. */
#include "link/rosbridge/bridge.h"
#include "ros/message_size.h"

#include <stdio.h>

enum { SEARCH_STEPS = 20000 }; /* a robot's type may use another many times over */

static bool is_odd_string(const ros_field *field)
{
    return field->kind == ROS_WSTRING || (field->kind == ROS_STRING && field->string_capacity);
}

static bool may_be_empty(const ros_field *field)
{
    return field->shape == ROS_BOUNDED || field->shape == ROS_SEQUENCE;
}

static bool cannot_arrive(const ros_field *field)
{
    return is_odd_string(field) || (field->kind == ROS_BYTE && field->shape != ROS_SINGLE);
}

static bool is_sequence(const ros_field *field)
{
    return field->shape == ROS_SEQUENCE;
}

typedef struct search {
    bool (*wanted)(const ros_field *field);
    bool always_there; /* only fields that every message has */
    int steps;
    buf path;
} search;

static const ros_field *find_field(search *s, const ros_type *type)
{
    size_t start = s->path.size;
    for (size_t i = 0; type && i < type->field_count && s->steps++ < SEARCH_STEPS; i++) {
        const ros_field *field = &type->fields[i];
        if (s->always_there && may_be_empty(field))
            continue;
        buf_printf(&s->path, "%s%s", start ? "." : "", field->name);
        const ros_field *found = s->wanted(field) ? field : find_field(s, field->nested);
        if (found)
            return found;
        s->path.size = start;
    }
    return NULL;
}

static const char *kind_text(const ros_field *field)
{
    if (field->kind == ROS_BYTE)
        return "byte array";
    return field->kind == ROS_WSTRING ? "wstring" : "bounded string";
}

status encoding_check_incoming(const ros_type *type, error *err)
{
    search s = {.wanted = cannot_arrive, .always_there = true};
    const ros_field *field = find_field(&s, type);
    if (field)
        error_set(err, ERR_UNSUPPORTED,
                  "rosbridge cannot deliver %s, because its field %s is a %s; use --zenoh for it",
                  type->name, buf_text(&s.path), kind_text(field));
    buf_free(&s.path);
    return field ? ERR_UNSUPPORTED : OK;
}

bool encoding_may_fail(const ros_type *type, char *path, size_t size)
{
    search s = {.wanted = cannot_arrive};
    const ros_field *field = find_field(&s, type);
    if (field)
        snprintf(path, size, "%s, a %s", buf_text(&s.path), kind_text(field));
    buf_free(&s.path);
    return field != NULL;
}

bool encoding_failed_answer(const char *words)
{
    return strstr(words, "inst is not a ROS Message") ||
           strstr(words, "has no attribute 'get_fields_and_field_types'");
}

const char *encoding_request_hint(const char *words)
{
    bool odd = strstr(words, "msg is not a dict, but a <class 'str'>") ||
               strstr(words, "requires a string<") || strstr(words, "requires a wstring");
    return odd ? ". Nothing was sent. rosbridge says this of any bounded string or wstring: leave "
                 "such a field out, or use --zenoh"
               : "";
}

bool encoding_prefers_cbor(const char *type_name)
{
    /* With no definition, only the standard types count. Another may hold what CBOR fails on. */
    return message_is_large(type_name, NULL) || strcmp(type_name, "sensor_msgs/msg/LaserScan") == 0;
}

bool encoding_may_be_long(const ros_type *type)
{
    search s = {.wanted = is_sequence};
    bool found = !type || find_field(&s, type);
    buf_free(&s.path);
    return found;
}
