/* Reads .msg, .srv and .action text, and adds the types that ROS generates around it. */
#include "base/number.h"
#include "base/text.h"
#include "types/type_set.h"

#include <stdio.h>

typedef struct parser {
    type_set *set;
    span package;
    size_t line;
    buf fields, uses, constants; /* of the structure being read */
    map names;                   /* of its fields and constants */
    buf json;
    buf source; /* its lines */
} parser;

bool take_line(span *rest, span *line)
{
    if (rest->size == 0)
        return false;
    size_t size = 0;
    while (size < rest->size && rest->data[size] != '\n' && rest->data[size] != '\r')
        size++;
    *line = (span){rest->data, size};
    size += size + 1 < rest->size && memcmp(rest->data + size, "\r\n", 2) == 0;
    size += size < rest->size;
    *rest = (span){rest->data + size, rest->size - size};
    return true;
}

/* Takes prefix off text, if it is there. */
static bool take(span *text, const char *prefix)
{
    size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0)
        return false;
    *text = (span){text->data + size, text->size - size};
    return true;
}

/* Takes text up to the first of `stops`, or all of it. */
static span take_until(span *text, const char *stops)
{
    span taken = {text->data, 0};
    while (taken.size < text->size && !strchr(stops, text->data[taken.size]))
        taken.size++;
    *text = (span){text->data + taken.size, text->size - taken.size};
    return taken;
}

static bool take_size(span *text, uint32_t *out)
{
    span digits = take_until(text, "[]");
    uint64_t size = 0;
    bool good = number_read_uint(digits.data, digits.size, &size) && size && size <= UINT32_MAX;
    *out = (uint32_t)size;
    return good;
}

static ros_kind kind_named(span name)
{
    if (span_is(name, "char"))
        return ROS_UINT8;
    for (ros_kind kind = ROS_INT8; kind <= ROS_WSTRING; kind++)
        if (ros_kind_name(kind) && span_is(name, ros_kind_name(kind)))
            return kind;
    return ROS_NESTED;
}

/* Reads a type such as `string<=8[<=3]` into field, and the full name of a nested one. */
static bool read_type(const parser *p, span text, ros_field *field, char nested[ROS_NAME_MAX])
{
    span base = take_until(&text, "<[");
    field->kind = kind_named(base);
    if (field->kind == ROS_NESTED) {
        if (base.size == 0 || base.size >= ROS_NAME_MAX)
            return false;
        if (identifier_size(base) < base.size) {
            if (!type_name_expand(base, "msg", nested))
                return false;
        } else if (base.data[0] > 'Z' || /* `float` or `time`, say: no message is named so */
                   snprintf(nested, ROS_NAME_MAX, "%.*s/msg/%.*s", (int)p->package.size,
                            p->package.data, (int)base.size, base.data) >= ROS_NAME_MAX) {
            return false;
        }
    }
    if ((field->kind == ROS_STRING || field->kind == ROS_WSTRING) && take(&text, "<=") &&
        !take_size(&text, &field->string_capacity))
        return false;
    if (take(&text, "[]")) {
        field->shape = ROS_SEQUENCE;
    } else if (take(&text, "[")) {
        field->shape = take(&text, "<=") ? ROS_BOUNDED : ROS_ARRAY;
        if (!take_size(&text, &field->capacity) || !take(&text, "]"))
            return false;
    }
    return text.size == 0;
}

/* The length at which a piece of a bad line is quoted. */
static int quoted(span text)
{
    return text.size < 80 ? (int)text.size : 80;
}

static status read_name(parser *p, span *line, ros_field *field, error *err)
{
    span name = take_until(line, " \t=");
    if (name.size == 0 || identifier_size(name) != name.size || name.size >= ROS_NAME_MAX)
        return error_set(err, ERR_DATA, "expected a name after the type, and found '%.*s'",
                         quoted(name), name.data);
    map_entry *seen = map_put(&p->names, name);
    field->name = arena_copy(p->set->memory, name);
    field->name_size = name.size;
    if (!seen || !field->name)
        return error_memory(err);
    if (seen->value)
        return error_set(err, ERR_DATA, "'%s' is declared twice", field->name);
    seen->value = seen;
    if (p->names.count > TYPE_MEMBERS_MAX)
        return error_set(err, ERR_LIMIT, "a type may have at most %d fields and constants",
                         TYPE_MEMBERS_MAX);
    return OK;
}

/* Reads `type name`, `type name default` or `type NAME=value`. */
static status read_member(parser *p, span line, error *err)
{
    ros_field field = {.kind = ROS_NESTED};
    char nested[ROS_NAME_MAX];
    span type = take_until(&line, " \t");
    if (!read_type(p, type, &field, nested))
        return error_set(err, ERR_DATA, "'%.*s' is not a ROS 2 field type", quoted(type),
                         type.data);
    line = text_trim(line);
    status rc = read_name(p, &line, &field, err);
    if (rc)
        return rc;
    line = text_trim(line);
    bool constant = take(&line, "=");
    line = text_trim(line);
    if (constant && (field.shape != ROS_SINGLE || field.kind == ROS_NESTED))
        return error_set(err, ERR_DATA, "constant %s must be one number, bool or string",
                         field.name);
    if (constant || line.size) {
        p->json.size = 0;
        if (!literal_to_json(&p->json, &field, line, false))
            return error_set(err, ERR_DATA, "'%.*s' is not a value for %.*s %s", quoted(line),
                             line.data, quoted(type), type.data, field.name);
        field.default_json = arena_copy(p->set->memory, buf_span(&p->json));
        if (!field.default_json || p->json.failed)
            return error_memory(err);
    }
    if (constant) {
        ros_constant entry = {field.name, field.kind, field.default_json};
        buf_add(&p->constants, &entry, sizeof entry);
        return OK;
    }
    const char *uses = NULL;
    if (field.kind == ROS_NESTED && !(uses = arena_copy(p->set->memory, span_of(nested))))
        return error_memory(err);
    buf_add(&p->fields, &field, sizeof field);
    buf_add(&p->uses, &uses, sizeof uses);
    return OK;
}

/* Makes a draft of the members read so far, and starts afresh. */
static status end_structure(parser *p, const char *name, const char *suffix, error *err)
{
    char full[ROS_NAME_MAX];
    if (snprintf(full, sizeof full, "%s%s", name, suffix) >= ROS_NAME_MAX)
        return error_set(err, ERR_LIMIT, "a type's name may have at most %d letters",
                         ROS_NAME_MAX - 1);
    size_t constant_count = p->constants.size / sizeof(ros_constant);
    ros_constant *constants = arena_alloc(p->set->memory, constant_count, sizeof *constants);
    if (!constants || p->fields.failed || p->uses.failed || p->constants.failed)
        return error_memory(err);
    draft *d;
    status rc = type_set_add(p->set, full, p->fields.size / sizeof(ros_field), &d, err);
    if (rc)
        return rc;
    memcpy(d->fields, buf_span(&p->fields).data, p->fields.size);
    memcpy(d->uses, buf_span(&p->uses).data, p->uses.size);
    d->type.constants = memcpy(constants, buf_span(&p->constants).data, p->constants.size);
    d->type.constant_count = constant_count;
    span source = text_trim(buf_span(&p->source));
    if (!p->source.failed && memchr(source.data, '#', source.size))
        d->type.source = arena_copy(p->set->memory, source);
    p->fields.size = p->uses.size = p->constants.size = p->source.size = 0;
    map_free(&p->names, NULL);
    return OK;
}

/* Reads `count` structures, with `---` between them, and names each `name` plus its suffix. */
static status read_structures(parser *p, const char *name, const char *const *suffixes,
                              size_t count, span text, error *err)
{
    size_t done = 0;
    status rc = OK;
    take(&text, "\xef\xbb\xbf");
    for (span line; !rc && take_line(&text, &line);) {
        p->line++;
        if (memchr(line.data, 0, line.size))
            return error_set(err, ERR_DATA, "this is not UTF-8 text; save the file as UTF-8");
        span whole = line;
        line = text_trim(take_until(&line, "#"));
        if (!span_is(line, "---"))
            buf_printf(&p->source, "%.*s\n", (int)whole.size, whole.data);
        if (take(&line, "@optional")) /* changes neither the hash nor the encoding */
            line = text_trim(line);
        if (line.size == 0)
            continue;
        if (!span_is(line, "---"))
            rc = read_member(p, line, err);
        else if (++done < count)
            rc = end_structure(p, name, suffixes[done - 1], err);
        else
            break;
    }
    if (!rc && done != count - 1)
        return error_set(err, ERR_DATA,
                         "too %s '---' lines: a message has none, a service one, an action two",
                         done < count ? "few" : "many");
    return rc ? rc : end_structure(p, name, suffixes[done], err);
}

static status read_text(type_set *set, const char *name, const char *const *suffixes, size_t count,
                        span text, const char *origin, error *err)
{
    parser p = {.set = set, .package = {name, strcspn(name, "/")}};
    status rc = read_structures(&p, name, suffixes, count, text, err);
    if (rc)
        error_format(err, "%s:%zu: %s", origin, p.line ? p.line : 1, err->text);
    buf_free(&p.fields);
    buf_free(&p.uses);
    buf_free(&p.constants);
    buf_free(&p.json);
    buf_free(&p.source);
    map_free(&p.names, NULL);
    return rc;
}

/* Adds the type `name` plus suffix, from .msg text in which `$` stands for `name`. */
static status generate(type_set *set, const char *name, const char *suffix, const char *pattern,
                       error *err)
{
    buf text = {0};
    for (; *pattern; pattern++)
        if (*pattern == '$')
            buf_add_text(&text, name);
        else
            buf_add_char(&text, *pattern);
    status rc = text.failed ? error_memory(err)
                            : read_text(set, name, &suffix, 1, buf_span(&text), name, err);
    buf_free(&text);
    return rc;
}

static status add_service(type_set *set, const char *owner, const char *suffix, error *err)
{
    char name[2 * ROS_NAME_MAX];
    snprintf(name, sizeof name, "%s%s", owner, suffix);
    status rc = generate(set, name, "_Event",
                         "service_msgs/ServiceEventInfo info\n"
                         "$_Request[<=1] request\n"
                         "$_Response[<=1] response",
                         err);
    return rc ? rc
              : generate(set, name, "",
                         "$_Request request_message\n"
                         "$_Response response_message\n"
                         "$_Event event_message",
                         err);
}

status type_set_add_action(type_set *set, const char *name, error *err)
{
    static const struct {
        const char *suffix, *pattern;
    } parts[] = {
        {"_SendGoal_Request", "unique_identifier_msgs/UUID goal_id\n$_Goal goal"},
        {"_SendGoal_Response", "bool accepted\nbuiltin_interfaces/Time stamp"},
        {"_GetResult_Request", "unique_identifier_msgs/UUID goal_id"},
        {"_GetResult_Response", "int8 status\n$_Result result"},
        {"_FeedbackMessage", "unique_identifier_msgs/UUID goal_id\n$_Feedback feedback"},
        {"", "$_Goal goal\n$_Result result\n$_Feedback feedback\n$_SendGoal send_goal_service\n"
             "$_GetResult get_result_service\n$_FeedbackMessage feedback_message"},
    };
    status rc = OK;
    for (size_t i = 0; !rc && i < COUNT(parts); i++)
        rc = generate(set, name, parts[i].suffix, parts[i].pattern, err);
    if (!rc)
        rc = add_service(set, name, "_SendGoal", err);
    return rc ? rc : add_service(set, name, "_GetResult", err);
}

status type_set_parse_message(type_set *set, const char *name, span text, error *err)
{
    return read_text(set, name, &(const char *){""}, 1, text, name, err);
}

void type_owner(const char *name, char owner[ROS_NAME_MAX])
{
    text_copy(owner, ROS_NAME_MAX, span_of(name));
    char *last = strrchr(owner, '/');
    if (last && !strstr(owner, "/msg/"))
        last[strcspn(last, "_")] = 0;
}

status type_set_parse(type_set *set, const char *name, span text, const char *origin, error *err)
{
    static const char *const whole[] = {""};
    static const char *const service[] = {"_Request", "_Response"};
    static const char *const action[] = {"_Goal", "_Result", "_Feedback"};
    if (text.size > DEFINITION_MAX)
        return error_set(err, ERR_LIMIT, "%s is over the limit of %d MiB for a definition", origin,
                         DEFINITION_MAX >> 20);
    if (strstr(name, "/srv/")) {
        status rc = read_text(set, name, service, COUNT(service), text, origin, err);
        return rc ? rc : add_service(set, name, "", err);
    }
    if (strstr(name, "/action/")) {
        status rc = read_text(set, name, action, COUNT(action), text, origin, err);
        return rc ? rc : type_set_add_action(set, name, err);
    }
    return read_text(set, name, whole, COUNT(whole), text, origin, err);
}
