/* Shows a type to people: as the text of its file, and as a message to fill. */
#include "base/json_writer.h"
#include "types/type.h"

/* A longer fixed array is left out of a template, and so takes its default. */
enum { TEMPLATE_ARRAY_MAX = 64 };

/* Most readers of bags take only `pkg/Name`, whichever folder the type is from. */
static void write_type(buf *out, const ros_field *field, bool for_bag)
{
    const char *name = field->nested ? field->nested->name : ros_kind_name(field->kind);
    const char *folder = strstr(name, for_bag ? "/" : "/msg/");
    if (folder)
        buf_printf(out, "%.*s%s", (int)(folder - name), name, strrchr(name, '/'));
    else
        buf_add_text(out, name);
    if (field->string_capacity)
        buf_printf(out, "<=%u", field->string_capacity);
    if (field->shape == ROS_SEQUENCE)
        buf_add_text(out, "[]");
    else if (field->shape != ROS_SINGLE)
        buf_printf(out, "[%s%u]", field->shape == ROS_BOUNDED ? "<=" : "", field->capacity);
}

void field_write_type(buf *out, const ros_field *field)
{
    write_type(out, field, false);
}

/* JSON is .msg syntax too, but for the quotes around "NaN" and "Infinity". */
static void write_literal(buf *out, ros_kind kind, const char *json)
{
    for (; *json; json++)
        if (*json != '"' || kind == ROS_STRING || kind == ROS_WSTRING)
            buf_add_char(out, *json);
}

static void write_members(buf *out, const ros_type *type, const char *package, bool for_bag)
{
    /* The comments of other packages, such as a Header's, would bury those that matter. */
    if (type->source && package &&
        strncmp(type->name, package, strcspn(type->name, "/") + 1) == 0) {
        buf_printf(out, "%s\n", type->source);
        return;
    }
    for (size_t i = 0; i < type->constant_count; i++) {
        const ros_constant *constant = &type->constants[i];
        buf_printf(out, "%s %s=", ros_kind_name(constant->kind), constant->name);
        write_literal(out, constant->kind, constant->json);
        buf_add_char(out, '\n');
    }
    for (size_t i = 0; i < type->field_count; i++) {
        const ros_field *field = &type->fields[i];
        write_type(out, field, for_bag);
        buf_printf(out, " %s", field->name);
        if (field->default_json) {
            buf_add_char(out, ' ');
            write_literal(out, field->kind, field->default_json);
        }
        buf_add_char(out, '\n');
    }
}

/* How many of a type's first fields are the sections of its file: 0 for a message. */
static size_t section_count(const ros_type *type)
{
    size_t count = type_part(type, "send_goal_service") ? 3
                   : type_part(type, "event_message")   ? 2
                                                        : 0;
    if (strstr(type->name, "/msg/") || count > type->field_count)
        return 0;
    for (size_t i = 0; i < count; i++)
        if (!type->fields[i].nested)
            return 0;
    return count;
}

/* Comments are kept for the package that `package` begins with, unless that is NULL. */
static void write_definition(buf *out, const ros_type *type, const char *package, bool for_bag)
{
    static const char rule[] =
        "================================================================================";
    /* Only what the sections use is shown, and not the types that ROS generates around them. */
    size_t sections = section_count(type);
    ros_type shown = *type;
    if (sections)
        shown.field_count = sections;
    else
        write_members(out, type, package, for_bag);
    for (size_t i = 0; i < sections; i++) {
        buf_add_text(out, i ? "---\n" : "");
        write_members(out, type->fields[i].nested, package, for_bag);
    }
    buf used = {0};
    type_list_used(&used, &shown);
    for (size_t i = 0; i < used.size / sizeof(const ros_type *); i++) {
        ros_field part = {.kind = ROS_NESTED, .nested = ((const ros_type **)used.data)[i]};
        if (sections && !strstr(part.nested->name, "/msg/"))
            continue;
        buf_printf(out, "%s\nMSG: ", for_bag ? rule : "===");
        write_type(out, &part, for_bag);
        buf_add_char(out, '\n');
        write_members(out, part.nested, package, for_bag);
    }
    out->failed |= used.failed;
    buf_free(&used);
}

void type_write_definition(buf *out, const ros_type *type)
{
    write_definition(out, type, NULL, false);
}

void type_write_commented(buf *out, const ros_type *type)
{
    write_definition(out, type, type->name, false);
}

void type_write_bag_definition(buf *out, const ros_type *type)
{
    write_definition(out, type, NULL, true);
}

static void write_zero(buf *out, const char *key, const ros_field *field)
{
    if (field->nested)
        type_write_template(out, key, field->nested);
    else if (field->kind == ROS_STRING || field->kind == ROS_WSTRING)
        jw_string(out, key, "");
    else if (field->kind == ROS_FLOAT32 || field->kind == ROS_FLOAT64)
        jw_double(out, key, 0);
    else if (field->kind == ROS_BOOL)
        jw_bool(out, key, false);
    else
        jw_int(out, key, 0);
}

void type_write_template(buf *out, const char *key, const ros_type *type)
{
    jw_object(out, key);
    for (size_t i = 0; i < type->field_count; i++) {
        const ros_field *field = &type->fields[i];
        size_t items = field->shape == ROS_ARRAY ? field->capacity : field->nested != NULL;
        if (field->default_json) {
            jw_raw(out, field->name, span_of(field->default_json));
        } else if (field->shape == ROS_SINGLE) {
            write_zero(out, field->name, field);
        } else if (items <= TEMPLATE_ARRAY_MAX) {
            jw_array(out, field->name);
            while (items--)
                write_zero(out, NULL, field);
            jw_end_array(out);
        }
    }
    jw_end_object(out);
}
