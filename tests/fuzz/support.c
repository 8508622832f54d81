#include "support.h"

#include "base/map.h"
#include "types/encode.h"

#include <stdio.h>
#include <stdlib.h>

enum { EVIDENCE_MAX = 4000, ROUND_TRIP_MAX = 1 << 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz((span){(const char *)data, size});
    return 0;
}

void require(bool holds, const char *property, span evidence)
{
    if (holds)
        return;
    fprintf(stderr, "It is not true that %s: %.*s\n", property,
            (int)(evidence.size < EVIDENCE_MAX ? evidence.size : EVIDENCE_MAX), evidence.data);
    abort();
}

void require_json(span text)
{
    json_error_t why;
    size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
    json_t *tree = json_loadb(text.data, text.size, flags, &why);
    /* A NUL in a key is valid JSON, which jansson cannot hold. */
    if (!tree && json_error_code(&why) != json_error_null_byte_in_key) {
        fprintf(stderr, "%s, at byte %d\n", why.text, why.position);
        require(false, "this is JSON", text);
    }
    json_decref(tree);
}

span take_first_line(span *rest)
{
    const char *end = rest->size ? memchr(rest->data, '\n', rest->size) : NULL;
    span line = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    size_t taken = line.size + (end != NULL);
    *rest = (span){rest->data + taken, rest->size - taken};
    return line;
}

const char *take_text(span *rest, arena *memory)
{
    return arena_copy(memory, take_first_line(rest));
}

static type_registry *registry;
static map listed, found; /* a search for a name that is not listed would be slow */

static void note_name(void *context, const char *name)
{
    (void)context;
    map_entry *entry = map_put(&listed, span_of(name));
    entry->value = entry->key;
}

const ros_type *known_type(span name)
{
    static const char *const probe_types[] = {"probe_msgs/msg/Awkward", "probe_msgs/msg/Tame",
                                              "probe_msgs/msg/Wide", "probe_msgs/msg/Nothing"};
    error err = {0};
    if (!registry) {
        registry = registry_new();
        registry_add_directory(registry, "tests/support/probe_msgs", &err);
        registry_list(registry, note_name, NULL);
        for (size_t i = 0; i < COUNT(probe_types); i++)
            note_name(NULL, probe_types[i]);
    }
    const char *full = map_get(&listed, name);
    const ros_type *type = map_get(&found, name);
    if (full && !type) {
        status code = registry_find(registry, (type_query){.name = full}, &type, &err);
        require(code == OK, "a listed type can be had", span_of(err.text));
        map_put(&found, name)->value = (void *)type;
    }
    return type;
}

message take_message(span rest)
{
    span format = take_first_line(&rest);
    const ros_type *type = known_type(take_first_line(&rest));
    if (span_is(format, "cdr") && type)
        return (message){FORMAT_CDR, type, rest};
    return (message){span_is(format, "cbor") ? FORMAT_CBOR : FORMAT_JSON, type, rest};
}

static status tell_time(void *context, nanos *time, error *err)
{
    (void)context, (void)err;
    *time = 1700000000 * SECOND;
    return OK;
}

/* Appends a message of our own making as JSON. */
static void write_encoded(buf *out, message m)
{
    value root;
    error err = {0};
    require(value_open(m, &root, &err) == OK, "what we encode, we can read", span_of(err.text));
    value_write(out, NULL, root);
    require_json(buf_span(out));
}

/* A second pass must change nothing, unless a null stood for a float that was not finite. */
static void require_stable(const ros_type *type, span cdr)
{
    buf first = {0}, again = {0}, second = {0};
    error err = {0};
    write_encoded(&first, (message){FORMAT_CDR, type, cdr});
    if (!strstr(buf_text(&first), "null")) {
        status code = encode_text(&again, type, buf_span(&first), (encode_options){0}, &err);
        require(code == OK, "what we show, we can encode", span_of(err.text));
        write_encoded(&second, (message){FORMAT_CDR, type, buf_span(&again)});
        require(span_is(buf_span(&second), buf_text(&first)), "a round trip changes nothing",
                buf_span(&first));
    }
    buf_free(&first);
    buf_free(&again);
    buf_free(&second);
}

void require_round_trip(const ros_type *type, value root)
{
    buf text = {0}, cdr = {0}, json = {0};
    error err = {0};
    value_write(&text, NULL, root);
    require_json(buf_span(&text));
    encode_options to_cdr = {FORMAT_CDR, tell_time, .stamp = true};
    encode_options to_json = {FORMAT_JSON, tell_time, .stamp = true};
    if (type && type->least_size < ROUND_TRIP_MAX) {
        if (!succeeded(encode_message(&cdr, type, root, to_cdr, &err), &err))
            require(cdr.size == 0, "a failure appends nothing", span_of(err.text));
        else if (cdr.size < ROUND_TRIP_MAX)
            require_stable(type, buf_span(&cdr));
        text.size = 0;
        if (succeeded(encode_message(&json, type, root, to_json, &err), &err))
            write_encoded(&text, (message){FORMAT_JSON, type, buf_span(&json)});
    }
    buf_free(&text);
    buf_free(&cdr);
    buf_free(&json);
}

tool_call result_begin(tool_result *result, size_t budget)
{
    static const tool reader = {.name = "reader", .flags = TOOL_MAX_BYTES};
    *result = (tool_result){0};
    jw_object(&result->text, NULL);
    return (tool_call){.tool = &reader, .out = &result->text, .budget = budget, .result = result};
}

void result_end(tool_call *t)
{
    result_finish(t, OK, NULL);
    require_json(buf_span(t->out));
    require(!t->budget || t->out->size <= t->budget, "a result keeps to its budget",
            buf_span(t->out));
    result_free(t->result);
    arena_free(&t->memory);
}
