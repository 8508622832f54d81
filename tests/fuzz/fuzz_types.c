/*
 * Definitions. The first line is a type's name, and the text of its file follows; or it is
 * `description`, and a GetTypeDescription response follows as JSON. After a NUL comes a message of
 * that type, as CDR.
 */
#include "support.h"

#include "types/learn.h"

enum { SMALL_TYPE = 4096 };

static status share_builtin(type_set *set, const char *name, error *err)
{
    const ros_type *type = known_type(span_of(name));
    return type ? type_set_share(set, type, err) : error_set(err, ERR_NOT_FOUND, "no %s", name);
}

static status learn(type_set *set, span head, span text, const ros_type **out, error *err)
{
    char name[ROS_NAME_MAX];
    value response;
    status rc = OK;
    if (span_is(head, "description")) {
        rc = value_open_json(text, &response, err);
        rc = rc ? rc : learn_description(set, response, name, err);
    } else if (!type_name_expand(head, "msg", name)) {
        rc = error_set(err, ERR_INPUT, "no name");
    } else if (strstr(name, "/msg/")) {
        rc = learn_text(set, name, text, err);
    } else {
        set->load = share_builtin;
        rc = type_set_parse(set, name, text, "file", err);
    }
    return rc ? rc : type_set_link(set, name, out, err);
}

static void require_same_when_written(const ros_type *type)
{
    arena memory = {0};
    type_set set = {.memory = &memory};
    buf text = {0};
    const ros_type *again = NULL;
    error err = {0};
    type_write_definition(&text, type);
    if (learn(&set, span_of(type->name), buf_span(&text), &again, &err) == OK)
        require(strcmp(type->hash, again->hash) == 0, "a written definition is the same type",
                buf_span(&text));
    buf_free(&text);
    map_free(&set.drafts, NULL);
    arena_free(&memory);
}

static void use(const ros_type *type, span cdr)
{
    buf template = {0};
    value root;
    error err = {0};
    type_write_template(&template, NULL, type);
    require_json(buf_span(&template));
    if (value_open_json(buf_span(&template), &root, &err) == OK)
        require_round_trip(type, root);
    buf_free(&template);
    if (succeeded(value_open((message){FORMAT_CDR, type, cdr}, &root, &err), &err))
        require_round_trip(type, root);
}

void fuzz(span input)
{
    span head = take_first_line(&input);
    const char *gap = input.size ? memchr(input.data, '\0', input.size) : NULL;
    span text = {input.data, gap ? (size_t)(gap - input.data) : input.size};
    span cdr = gap ? (span){gap + 1, input.size - text.size - 1} : span_of("");
    arena memory = {0};
    type_set set = {.memory = &memory};
    const ros_type *type = NULL;
    error err = {0};
    if (succeeded(learn(&set, head, text, &type, &err), &err)) {
        if (!span_is(head, "description") && strstr(type->name, "/msg/"))
            require_same_when_written(type);
        if (type->least_size < SMALL_TYPE)
            use(type, cdr);
    }
    map_free(&set.drafts, NULL);
    arena_free(&memory);
}
