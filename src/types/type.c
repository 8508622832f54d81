#include "types/type.h"

#include "base/map.h"
#include "base/number.h"
#include "base/text.h"
#include "types/type_set.h"

#include <stdio.h>
#include <stdlib.h>

const char *ros_kind_name(ros_kind kind)
{
    static const char *const names[] = {
        [ROS_INT8] = "int8",       [ROS_UINT8] = "uint8",   [ROS_INT16] = "int16",
        [ROS_UINT16] = "uint16",   [ROS_INT32] = "int32",   [ROS_UINT32] = "uint32",
        [ROS_INT64] = "int64",     [ROS_UINT64] = "uint64", [ROS_FLOAT32] = "float32",
        [ROS_FLOAT64] = "float64", [ROS_CHAR] = "char",     [ROS_WCHAR] = "wchar",
        [ROS_BOOL] = "bool",       [ROS_BYTE] = "byte",     [ROS_STRING] = "string",
        [ROS_WSTRING] = "wstring"};
    return (size_t)kind < COUNT(names) ? names[kind] : NULL;
}

bool ros_kind_holds(ros_kind kind, bool negative, uint64_t magnitude)
{
    size_t size = kind == ROS_WCHAR ? 2 : ros_kind_size(kind);
    uint64_t most = size < 8 ? ((uint64_t)1 << 8 * size) - 1 : UINT64_MAX;
    if (kind == ROS_INT8 || kind == ROS_INT16 || kind == ROS_INT32 || kind == ROS_INT64)
        return magnitude <= most / 2 + negative;
    return magnitude <= (negative ? 0 : most);
}

unsigned field_type_id(const ros_field *field)
{
    return field->kind + (field->string_capacity ? TYPE_ID_BOUNDED_STRING : 0) +
           field->shape * TYPE_ID_SHAPE;
}

const ros_field *type_field(const ros_type *type, const char *name)
{
    for (size_t i = 0; type && i < type->field_count; i++)
        if (strcmp(type->fields[i].name, name) == 0)
            return &type->fields[i];
    return NULL;
}

const ros_type *type_part(const ros_type *type, const char *field)
{
    const ros_field *found = type_field(type, field);
    return found ? found->nested : NULL;
}

const char *type_constant_name(const ros_type *type, const char *prefix, int64_t number)
{
    for (size_t i = 0; type && i < type->constant_count; i++) {
        const ros_constant *constant = &type->constants[i];
        int64_t own;
        if (text_starts(constant->name, prefix) &&
            number_read_int(constant->json, strlen(constant->json), &own) && own == number)
            return constant->name;
    }
    return NULL;
}

size_t identifier_size(span text)
{
    size_t size = 0;
    for (; size < text.size; size++) {
        char c = text.data[size];
        bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        if (!letter && !(size && (c == '_' || (c >= '0' && c <= '9'))))
            break;
    }
    return size;
}

bool type_name_expand(span name, const char *folder, char out[ROS_NAME_MAX])
{
    span parts[4];
    size_t count = 0;
    name = text_trim(name);
    if (name.size == 0 || name.size >= 2 * (size_t)ROS_NAME_MAX)
        return false;
    for (size_t at = name.data[0] == '/';; at++) {
        span part = {name.data + at, identifier_size((span){name.data + at, name.size - at})};
        if (part.size == 0 || count == COUNT(parts))
            return false;
        parts[count++] = part;
        at += part.size;
        if (at == name.size)
            break;
        if (at + 1 < name.size && memcmp(name.data + at, "::", 2) == 0)
            at++;
        else if (name.data[at] != '/' && name.data[at] != '.')
            return false;
    }
    span last = parts[count - 1];
    if (count == 4 && span_is(parts[2], "dds_") && last.data[last.size - 1] == '_')
        last.size--;
    else if (count != 2 && count != 3)
        return false;
    span middle = count == 2 ? span_of(folder) : parts[1];
    return snprintf(out, ROS_NAME_MAX, "%.*s/%.*s/%.*s", (int)parts[0].size, parts[0].data,
                    (int)middle.size, middle.data, (int)last.size, last.data) < ROS_NAME_MAX;
}

static void add_used(buf *used, map *seen, const ros_type *type)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const ros_type *nested = type->fields[i].nested;
        if (!nested)
            continue;
        map_entry *entry = map_put(seen, span_of(nested->name));
        if (!entry) {
            used->failed = true;
        } else if (!entry->value) {
            entry->value = entry;
            buf_add(used, &nested, sizeof(const ros_type *));
            add_used(used, seen, nested);
        }
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const ros_type *const *)a)->name, (*(const ros_type *const *)b)->name);
}

void type_list_used(buf *used, const ros_type *type)
{
    map seen = {0};
    used->size = 0;
    add_used(used, &seen, type);
    map_free(&seen, NULL);
    if (used->size)
        qsort(used->data, used->size / sizeof(const ros_type *), sizeof(const ros_type *), by_name);
}
