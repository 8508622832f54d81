#include "types/learn.h"

#include "base/text.h"

enum { LESSON_TYPES_MAX = 2000 };

static status too_many_types(error *err)
{
    return error_set(err, ERR_LIMIT, "it has more than %d types", LESSON_TYPES_MAX);
}

/* Reads a type's full name, which must be spelt as we would: it goes into hashes and keys. */
static bool read_type_name(value v, char name[ROS_NAME_MAX])
{
    buf scratch = {0};
    span text = value_string(v, &scratch);
    bool good = type_name_expand(text, "msg", name) && span_is(text, name);
    buf_free(&scratch);
    return good;
}

static bool read_field_type(value v, ros_field *field)
{
    uint64_t id = value_uint(value_get(v, "type_id"));
    uint64_t capacity = value_uint(value_get(v, "capacity"));
    uint64_t string_capacity = value_uint(value_get(v, "string_capacity"));
    uint64_t kind = id % TYPE_ID_SHAPE - (string_capacity ? TYPE_ID_BOUNDED_STRING : 0);
    uint64_t shape = id / TYPE_ID_SHAPE;
    if (shape > ROS_SEQUENCE || kind > ROS_WSTRING || (string_capacity && kind < ROS_STRING) ||
        capacity > UINT32_MAX || string_capacity > UINT32_MAX ||
        (capacity > 0) != (shape == ROS_ARRAY || shape == ROS_BOUNDED))
        return false;
    field->kind = (ros_kind)kind;
    field->shape = (ros_shape)shape;
    field->capacity = (uint32_t)capacity;
    field->string_capacity = (uint32_t)string_capacity;
    return kind == ROS_NESTED || ros_kind_name(field->kind);
}

/* A default that cannot be read is left out: the hash does not cover it, and reads need none. */
static void read_default(arena *memory, value v, ros_field *field)
{
    buf scratch = {0}, json = {0};
    span text = value_string(v, &scratch);
    if (text.size && literal_to_json(&json, field, text, true))
        field->default_json = arena_copy(memory, buf_span(&json));
    memory->failed |= scratch.failed || json.failed;
    buf_free(&scratch);
    buf_free(&json);
}

static status read_field(arena *memory, value v, draft *d, size_t index, map *names, error *err)
{
    ros_field *field = &d->fields[index];
    char text[ROS_NAME_MAX + 1];
    span name = span_of(value_text(value_get(v, "name"), text, sizeof text));
    map_entry *seen = map_put(names, name);
    field->name = arena_copy(memory, name);
    field->name_size = name.size;
    if (!seen || !field->name)
        return error_memory(err);
    if (!name.size || name.size >= ROS_NAME_MAX || identifier_size(name) < name.size || seen->value)
        return error_set(err, ERR_DATA, "field %zu of %s has a bad or repeated name", index + 1,
                         d->type.name);
    seen->value = seen;
    if (!read_field_type(value_get(v, "type"), field) ||
        (field->kind == ROS_NESTED && !read_type_name(value_get(v, "type.nested_type_name"), text)))
        return error_set(err, ERR_DATA, "field %s of %s has a type that rosgate cannot read",
                         field->name, d->type.name);
    if (field->kind == ROS_NESTED)
        d->uses[index] = arena_copy(memory, span_of(text));
    read_default(memory, value_get(v, "default_value"), field);
    return memory->failed ? error_memory(err) : OK;
}

static status read_structure(type_set *set, value v, char name[ROS_NAME_MAX], error *err)
{
    if (!read_type_name(value_get(v, "type_name"), name))
        return error_set(err, ERR_DATA, "a type in it has no valid name");
    value fields = value_get(v, "fields");
    size_t count = fields.kind == VALUE_ARRAY ? value_count(fields) : 0;
    if (count > TYPE_MEMBERS_MAX)
        return error_set(err, ERR_LIMIT, "%s has more than %d fields", name, TYPE_MEMBERS_MAX);
    draft *d;
    status rc = type_set_add(set, name, count, &d, err);
    if (rc)
        return rc;
    map names = {0};
    for (value_walk w = value_items(fields); !rc && count && value_next(&w);)
        rc = read_field(set->memory, w.item, d, w.index, &names, err);
    map_free(&names, NULL);
    if (!rc && count == 1 && field_type_id(&d->fields[0]) == ROS_UINT8 &&
        type_field(&d->type, DUMMY_FIELD))
        d->type.field_count = 0;
    return rc;
}

/* Constants and comments exist only in the sources. One that we cannot parse, such as IDL, just
 * gives none. */
static void read_constants(type_set *set, value sources)
{
    type_set parsed = {.memory = set->memory};
    buf scratch = {0};
    for (value_walk w = value_items(sources); value_next(&w);) {
        char name[ROS_NAME_MAX];
        error ignored;
        span text = value_string(value_get(w.item, "raw_file_contents"), &scratch);
        if (text.size && read_type_name(value_get(w.item, "type_name"), name))
            (void)type_set_parse(&parsed, name, text, name, &ignored);
    }
    for (map_entry *entry = NULL; (entry = map_next(&parsed.drafts, entry));) {
        const draft *source = entry->value;
        draft *d = map_get(&set->drafts, span_of(entry->key));
        if (d) {
            d->type.constants = source->type.constants;
            d->type.constant_count = source->type.constant_count;
            d->type.source = source->type.source;
        }
    }
    buf_free(&scratch);
    map_free(&parsed.drafts, NULL);
}

status learn_description(type_set *set, value response, char name[ROS_NAME_MAX], error *err)
{
    value description = value_get(response, "type_description");
    value sources = value_get(response, "type_sources");
    value referenced = value_get(description, "referenced_type_descriptions");
    if (value_count(referenced) >= LESSON_TYPES_MAX || value_count(sources) > LESSON_TYPES_MAX)
        return too_many_types(err);
    status rc = read_structure(set, value_get(description, "type_description"), name, err);
    for (value_walk w = value_items(referenced); !rc && value_next(&w);) {
        char other[ROS_NAME_MAX];
        rc = read_structure(set, w.item, other, err);
    }
    if (!rc)
        read_constants(set, sources);
    return !rc && set->memory->failed ? error_memory(err) : rc;
}

static bool is_rule(span line)
{
    line = text_trim(line);
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] != '=')
            return false;
    return line.size >= 3;
}

/* For a generated type, rosbag2 keeps the whole .srv or .action, and others the type alone. */
static status add_part(type_set *set, const char *name, span text, error *err)
{
    if (map_get(&set->drafts, span_of(name)))
        return OK;
    char owner[ROS_NAME_MAX];
    type_owner(name, owner);
    for (span rest = text, line; take_line(&rest, &line);)
        if (span_is(text_trim(line), "---"))
            return type_set_parse(set, owner, text, owner, err);
    return type_set_parse_message(set, name, text, err);
}

status learn_text(type_set *set, const char *name, span text, error *err)
{
    /* rosapi reports a failure as a comment, which would read as an empty message. */
    static const char failure[] = "# failed to get full definition text";
    if (text.size >= sizeof failure - 1 && memcmp(text.data, failure, sizeof failure - 1) == 0)
        return error_set(err, ERR_DATA, "rosapi could not read the file");
    char current[ROS_NAME_MAX];
    text_copy(current, sizeof current, span_of(name));
    while (set->drafts.count < LESSON_TYPES_MAX) {
        span part = {text.data, 0}, line;
        bool more;
        while ((more = take_line(&text, &line)) && !is_rule(line))
            part.size = (size_t)(text.data - part.data);
        status rc = add_part(set, current, part, err);
        if (rc || !more)
            return rc;
        if (!take_line(&text, &line) || line.size < 4 ||
            (memcmp(line.data, "MSG:", 4) != 0 && memcmp(line.data, "SRV:", 4) != 0) ||
            !type_name_expand((span){line.data + 4, line.size - 4}, "msg", current))
            return error_set(err, ERR_DATA, "a line of '=' is not followed by 'MSG: pkg/Type'");
    }
    return too_many_types(err);
}
