/* rosapi's *_details services, answered from definitions. */
#include "base/json_writer.h"
#include "link/rosbridge/bridge.h"

/* rosapi leaves the folder out: pkg/Type. */
static void write_type_name(buf *out, const char *key, const char *name)
{
    jw_printf(out, key, "%.*s%s", (int)strcspn(name, "/"), name, strrchr(name, '/'));
}

static void write_field_type(buf *out, const ros_field *field)
{
    static const char *const kinds[] = {
        [ROS_INT8] = "int8",       [ROS_UINT8] = "uint8",   [ROS_INT16] = "int16",
        [ROS_UINT16] = "uint16",   [ROS_INT32] = "int32",   [ROS_UINT32] = "uint32",
        [ROS_INT64] = "int64",     [ROS_UINT64] = "uint64", [ROS_FLOAT32] = "float",
        [ROS_FLOAT64] = "double",  [ROS_CHAR] = "char",     [ROS_WCHAR] = "wchar",
        [ROS_BOOL] = "boolean",    [ROS_BYTE] = "octet",    [ROS_STRING] = "string",
        [ROS_WSTRING] = "wstring",
    };
    if (field->nested)
        write_type_name(out, NULL, field->nested->name);
    else
        jw_string(out, NULL, kinds[field->kind]);
}

/* Writes a JSON value as rosapi shows one: as a string. */
static void write_as_text(buf *out, const char *json)
{
    if (*json == '"')
        jw_raw(out, NULL, span_of(json));
    else
        jw_string(out, NULL, json);
}

static const char *example_of(const ros_field *field)
{
    if (field->default_json)
        return field->default_json;
    if (field->shape != ROS_SINGLE)
        return "[]";
    if (field->nested)
        return "{}";
    if (field->kind == ROS_STRING || field->kind == ROS_WSTRING)
        return "";
    if (field->kind == ROS_BOOL)
        return "False";
    return field->kind == ROS_FLOAT32 || field->kind == ROS_FLOAT64 ? "0.0" : "0";
}

static void write_fields(buf *out, const ros_type *type)
{
    const ros_field *fields = type->fields;
    jw_array(out, "fieldnames");
    for (size_t i = 0; i < type->field_count; i++)
        jw_string(out, NULL, fields[i].name);
    jw_end_array(out);
    jw_array(out, "fieldtypes");
    for (size_t i = 0; i < type->field_count; i++)
        write_field_type(out, &fields[i]);
    jw_end_array(out);
    jw_array(out, "fieldarraylen");
    for (size_t i = 0; i < type->field_count; i++) {
        int64_t length = fields[i].shape == ROS_ARRAY ? fields[i].capacity : 0;
        jw_int(out, NULL, fields[i].shape == ROS_SINGLE ? -1 : length);
    }
    jw_end_array(out);
    jw_array(out, "examples");
    for (size_t i = 0; i < type->field_count; i++)
        write_as_text(out, example_of(&fields[i]));
    jw_end_array(out);
}

/* The type, then each type that it uses and that is not yet in `seen`, depth first. */
static void write_typedefs(buf *out, const ros_type *type, map *seen)
{
    size_t before = seen->count;
    out->failed |= !map_put(seen, span_of(type->name));
    if (seen->count == before)
        return;
    jw_object(out, NULL);
    write_type_name(out, "type", type->name);
    write_fields(out, type);
    jw_array(out, "constnames");
    for (size_t i = 0; i < type->constant_count; i++)
        jw_string(out, NULL, type->constants[i].name);
    jw_end_array(out);
    jw_array(out, "constvalues");
    for (size_t i = 0; i < type->constant_count; i++)
        write_as_text(out, type->constants[i].json);
    jw_end_array(out);
    jw_end_object(out);
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].nested)
            write_typedefs(out, type->fields[i].nested, seen);
}

status emulate_details(emulated_call *s, error *err)
{
    static const struct {
        const char *leaf, *folder, *part;
    } kinds[] = {
        {"message_details", "msg", NULL},
        {"service_request_details", "srv", "request_message"},
        {"service_response_details", "srv", "response_message"},
        {"action_goal_details", "action", "goal"},
        {"action_result_details", "action", "result"},
        {"action_feedback_details", "action", "feedback"},
    };
    size_t kind = 0;
    while (kind + 1 < COUNT(kinds) && strcmp(s->leaf, kinds[kind].leaf) != 0)
        kind++;
    char given[ROS_NAME_MAX], name[ROS_NAME_MAX];
    const ros_type *type = NULL;
    value_text(emulated_argument(s, "type", 0), given, sizeof given);
    if (!type_name_expand(span_of(given), kinds[kind].folder, name))
        return error_set(err, ERR_INPUT, "'%s' is not a type; write it as pkg/%s/Name", given,
                         kinds[kind].folder);
    status rc = bridge_find_type(&s->bridge->link, s->call, name, s->deadline, &type, err);
    if (rc == ERR_NOT_FOUND)
        return error_set(err, ERR_REFUSED,
                         "%s can end rosapi, so rosgate answers it from definitions, and has none: "
                         "%s",
                         s->leaf, err->text);
    if (rc != OK)
        return rc;
    if (kinds[kind].part && !(type = type_part(type, kinds[kind].part)))
        return error_set(err, ERR_INPUT, "%s needs a pkg/%s/Name, not %s", s->leaf,
                         kinds[kind].folder, name);
    map seen = {0};
    jw_array(&s->out, "typedefs");
    write_typedefs(&s->out, type, &seen);
    jw_end_array(&s->out);
    map_free(&seen, NULL);
    return OK;
}
