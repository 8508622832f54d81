/*
 * Drives types/ for tests/wire/test_types*.py: a JSON request on each line, and a JSON reply to it.
 * The arguments are directories of definitions.
 */
#include "base/json_writer.h"
#include "base/text.h"
#include "types/encode.h"
#include "types/registry.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct request {
    type_registry *registry;
    value body;
    buf input, output, reply;
    error err;
} request;

static status find(request *r, const char *member, const ros_type **type)
{
    char name[1024], hash[ROS_HASH_SIZE], distro[16];
    type_query query = {value_text(value_get(r->body, member), name, sizeof name), NULL, NULL};
    if (*value_text(value_get(r->body, "hash"), hash, sizeof hash))
        query.hash = hash;
    if (*value_text(value_get(r->body, "distro"), distro, sizeof distro))
        query.distro = distro;
    return registry_find(r->registry, query, type, &r->err);
}

static void show(request *r, const ros_type *type)
{
    jw_string(&r->reply, "name", type->name);
    jw_string(&r->reply, "hash", type->hash);
    type_write_definition(&r->output, type);
    jw_span(&r->reply, "definition", buf_span(&r->output));
    type_write_template(&r->reply, "template", type);
}

/* Opens `cdr` from memory of just its size, so that a sanitizer sees any read past the end. */
static status open_cdr(request *r, const ros_type *type, value *root)
{
    buf scratch = {0};
    span bytes = value_bytes(value_get(r->body, "cdr"), &scratch);
    r->input = (buf){.data = malloc(bytes.size ? bytes.size : 1), .size = bytes.size};
    if (r->input.data && bytes.size)
        memcpy(r->input.data, bytes.data, bytes.size);
    buf_free(&scratch);
    if (!r->input.data)
        return error_memory(&r->err);
    return value_open((message){FORMAT_CDR, type, buf_span(&r->input)}, root, &r->err);
}

static status fixed_time(void *context, nanos *time, error *err)
{
    const request *r = context;
    *time = value_int(value_get(r->body, "now"));
    return *time ? OK : error_set(err, ERR_TIMEOUT, "no clock");
}

static status encode(request *r, const ros_type *type, message_format format)
{
    encode_options options = {format, fixed_time, r,
                              .stamp = value_bool(value_get(r->body, "stamp"))};
    span json = value_string(value_get(r->body, "json"), &r->input);
    status rc = encode_text(&r->output, type, json, options, &r->err);
    if (format == FORMAT_CDR)
        jw_base64(&r->reply, "cdr", buf_span(&r->output));
    else
        jw_span(&r->reply, "json", buf_span(&r->output));
    return rc;
}

static status learn_description(request *r, const ros_type **type)
{
    char hash[ROS_HASH_SIZE];
    value response;
    type_query query = {.name = "type_description_interfaces/srv/GetTypeDescription_Response"};
    value_text(value_get(r->body, "hash"), hash, sizeof hash);
    status rc = registry_find(r->registry, query, type, &r->err);
    if (!rc)
        rc = open_cdr(r, *type, &response);
    return rc ? rc : registry_learn_description(r->registry, response, hash, type, &r->err);
}

static status make_action(request *r, const char *name, const ros_type **type)
{
    const ros_type *goal, *result, *feedback;
    status rc = find(r, "goal", &goal);
    if (rc || (rc = find(r, "result", &result)) || (rc = find(r, "feedback", &feedback)))
        return rc;
    return registry_make_action(r->registry, name, goal, result, feedback, type, &r->err);
}

/* The type that the request is about, which some requests first teach. */
static status get_type(request *r, const char *op, const ros_type **type)
{
    char name[ROS_NAME_MAX];
    value_text(value_get(r->body, "type"), name, sizeof name);
    if (strcmp(op, "learn_description") == 0)
        return learn_description(r, type);
    if (strcmp(op, "make_action") == 0)
        return make_action(r, name, type);
    if (strcmp(op, "learn_text") != 0)
        return find(r, "type", type);
    span text = value_string(value_get(r->body, "text"), &r->input);
    return registry_learn_text(r->registry, name, text, type, &r->err);
}

static void add_name(void *reply, const char *name)
{
    jw_string(reply, NULL, name);
}

static status answer(request *r)
{
    char op[32];
    value_text(value_get(r->body, "op"), op, sizeof op);
    if (strcmp(op, "list") == 0) {
        jw_array(&r->reply, "names");
        registry_list(r->registry, add_name, &r->reply);
        jw_end_array(&r->reply);
        return OK;
    }
    const ros_type *type;
    status rc = get_type(r, op, &type);
    if (rc)
        return rc;
    if (strcmp(op, "to_cdr") == 0)
        return encode(r, type, FORMAT_CDR);
    if (strcmp(op, "to_json") == 0)
        return encode(r, type, FORMAT_JSON);
    value root;
    if (strcmp(op, "decode") != 0)
        show(r, type);
    else if (!(rc = open_cdr(r, type, &root)))
        value_write(&r->reply, "value", root);
    return rc;
}

int main(int argc, char **argv)
{
    error err;
    type_registry *registry = registry_new();
    status rc = registry ? OK : ERR_SYSTEM;
    for (int i = 1; !rc && i < argc; i++)
        rc = registry_add_directory(registry, argv[i], &err);
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; !rc && (size = getline(&line, &capacity, stdin)) > 0;) {
        request r = {.registry = registry};
        jw_object(&r.reply, NULL);
        if (value_open_json((span){line, (size_t)size - 1}, &r.body, &r.err) || answer(&r))
            jw_string(&r.reply, "error", r.err.text);
        jw_end_object(&r.reply);
        puts(buf_text(&r.reply));
        fflush(stdout);
        buf_free(&r.input);
        buf_free(&r.output);
        buf_free(&r.reply);
    }
    free(line);
    registry_free(registry);
    return rc != OK;
}
