#include "cli/yaml_message.h"

#include "base/json_writer.h"
#include "base/number.h"
#include "base/text.h"
#include "mcp/parse.h"
#include "types/value.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <yaml.h>

typedef struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    buf *out;
    error *err;
} reader;

static status refuse(const reader *r, yaml_mark_t at, const char *problem)
{
    return error_set(r->err, ERR_INPUT, "invalid YAML at line %zu, column %zu: %s", at.line + 1,
                     at.column + 1, problem);
}

static status advance(reader *r)
{
    yaml_event_delete(&r->event);
    if (yaml_parser_parse(&r->parser, &r->event))
        return OK;
    if (r->parser.problem && strstr(r->parser.problem, "cannot start any token"))
        return refuse(
            r, r->parser.problem_mark,
            "indent with spaces, not tabs, and put quotes around text that begins with `, @ or %");
    return r->parser.problem ? refuse(r, r->parser.problem_mark, r->parser.problem)
                             : error_memory(r->err);
}

static span scalar_of(const reader *r)
{
    return (span){(const char *)r->event.data.scalar.value, r->event.data.scalar.length};
}

static bool read_hex(const char *text, uint64_t *out)
{
    char *end = NULL;
    errno = 0;
    *out = strtoull(text, &end, 16);
    return text_starts(text, "0x") && !*end && !errno;
}

/* 010 and 1_000 stay text. A number field then reads the first as 10, and refuses the second. */
static bool add_number(buf *out, span text)
{
    const char *digits = text.data + (*text.data == '+' || *text.data == '-');
    span bare = *text.data == '+' ? (span){digits, text.size - 1} : text;
    int64_t integer;
    uint64_t natural;
    double real;
    bool is_decimal = *digits == '0'
                          ? !isalnum((unsigned char)digits[1]) || tolower(digits[1]) == 'e'
                          : isdigit((unsigned char)*digits) || *digits == '.';
    if (strcasecmp(digits, ".inf") == 0 || strcasecmp(digits, ".nan") == 0)
        jw_string(out, NULL,
                  json_word_for(tolower(digits[1]) == 'n' ? NAN
                                : *text.data == '-'       ? -INFINITY
                                                          : INFINITY));
    else if (is_decimal && number_read_int(bare.data, bare.size, &integer))
        jw_int(out, NULL, integer);
    else if (is_decimal ? number_read_uint(bare.data, bare.size, &natural)
                        : read_hex(text.data, &natural))
        jw_uint(out, NULL, natural);
    else if (is_decimal && number_read_double(bare.data, bare.size, &real) && isfinite(real))
        jw_double(out, NULL, real);
    else
        return false;
    return true;
}

static void add_scalar(reader *r, const char *key)
{
    span text = scalar_of(r);
    bool plain = r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    bool truth = strcasecmp(text.data, "true") == 0;
    if (plain && (truth || strcasecmp(text.data, "false") == 0))
        jw_bool(r->out, NULL, truth);
    else if (plain && (span_is(text, "~") || strcasecmp(text.data, "null") == 0))
        jw_null(r->out, NULL);
    else if (span_is(text, "auto") && strcmp(key, "header") == 0) /* as in `ros2 topic pub` */
        jw_raw(r->out, NULL, span_of("{\"stamp\":\"now\"}"));
    else if (!plain || !add_number(r->out, text))
        jw_span(r->out, NULL, text);
}

static bool is_nothing(const reader *r)
{
    return r->event.type == YAML_SCALAR_EVENT && !r->event.data.scalar.length &&
           r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static status add_node(reader *r, const char *key, int depth);

/* {x:0.1} and {x: 0,5} are good YAML, in which a key has no value. */
static status add_member(reader *r, int depth)
{
    char key[256], problem[400];
    yaml_mark_t at = r->event.start_mark;
    if (r->event.type != YAML_SCALAR_EVENT)
        return refuse(r, at, "a key must be a field's name");
    text_copy(key, sizeof key, scalar_of(r));
    jw_key_span(r->out, scalar_of(r));
    status rc = advance(r);
    if (rc || !is_nothing(r))
        return rc ? rc : add_node(r, key, depth);
    snprintf(problem, sizeof problem, "'%s' has no value%s", key,
             strpbrk(key, ":=")             ? ". Write name: value, with a space after the colon"
             : isdigit((unsigned char)*key) ? ". A decimal number takes a point, not a comma"
                                            : "");
    return refuse(r, at, problem);
}

static status add_node(reader *r, const char *key, int depth)
{
    yaml_event_type_t type = r->event.type;
    bool is_map = type == YAML_MAPPING_START_EVENT;
    if (type == YAML_ALIAS_EVENT || (type == YAML_SCALAR_EVENT && r->event.data.scalar.tag))
        return refuse(r, r->event.start_mark, "put quotes around text that begins with * or !");
    if (type == YAML_SCALAR_EVENT && r->event.data.scalar.anchor)
        return refuse(r, r->event.start_mark, "put quotes around text that begins with &");
    if (depth == VALUE_DEPTH_MAX)
        return refuse(r, r->event.start_mark, "it is nested too deeply");
    if (type == YAML_SCALAR_EVENT) {
        add_scalar(r, key);
        return OK;
    }
    (is_map ? jw_object : jw_array)(r->out, NULL);
    status rc = OK;
    while (rc == OK && (rc = advance(r)) == OK && r->event.type != YAML_MAPPING_END_EVENT &&
           r->event.type != YAML_SEQUENCE_END_EVENT)
        rc = is_map ? add_member(r, depth + 1) : add_node(r, "", depth + 1);
    (is_map ? jw_end_object : jw_end_array)(r->out);
    return rc;
}

/* The `---` that echo prints after a message begins an empty document, which does no harm. */
static status add_document(reader *r)
{
    status rc = OK;
    while (rc == OK && (rc = advance(r)) == OK && r->event.type != YAML_STREAM_END_EVENT) {
        if (r->event.type != YAML_DOCUMENT_START_EVENT || (rc = advance(r)) || is_nothing(r))
            continue;
        rc = r->out->size ? refuse(r, r->event.start_mark, "a second message begins here")
                          : add_node(r, "", 0);
    }
    return rc || r->out->size ? rc : error_set(r->err, ERR_INPUT, "the YAML holds no message");
}

status yaml_message_read(span text, buf *json, error *err)
{
    if (value_open_json(text, &(value){0}, err) == OK) {
        buf_add(json, text.data, text.size);
        return json->failed ? error_memory(err) : OK;
    }
    if (memmem(text.data, text.size, "\xc2\xa0", 2))
        return error_set(err, ERR_INPUT,
                         "the YAML holds no-break spaces, as text copied from a web page may. Type "
                         "it with plain spaces");
    reader r = {.out = json, .err = err};
    if (!yaml_parser_initialize(&r.parser))
        return error_memory(err);
    yaml_parser_set_input_string(&r.parser, (const unsigned char *)text.data, text.size);
    status rc = add_document(&r);
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    if (rc || json->failed)
        return rc ? rc : error_memory(err);
    parsed_json checked; /* for a key that is given twice */
    rc = json_parse(buf_span(json), &checked, err);
    json_decref(checked.root);
    return rc;
}
