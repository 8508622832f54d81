#include "tools/args.h"

#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "base/time_text.h"
#include "observe/secrets.h"
#include "tools/max_wait.h"
#include "tools/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { LIST_MAX = 1000 };

static span text_of(const json_t *string)
{
    return (span){json_string_value(string), json_string_length(string)};
}

static status refuse(const tool_arg *arg, const char *wanted, const json_t *given, error *err)
{
    char *shown = json_dumps(given, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    error_format(err, "%s must be %s, not %.80s", arg->name, wanted, shown ? shown : "that");
    free(shown);
    return error_with(err, ERR_INPUT);
}

static status take_text(json_t *given, json_t **out)
{
    /* Clients turn text that looks like JSON into JSON. */
    char *text = json_is_string(given) ? NULL : json_dumps(given, JSON_ENCODE_ANY | JSON_COMPACT);
    *out = json_is_string(given) ? json_incref(given) : json_string(text);
    free(text);
    return OK;
}

static status take_choice(const tool_arg *arg, span word, json_t **out, error *err)
{
    buf list = {0};
    for (const char *const *choice = arg->choices; *choice && !*out; choice++) {
        if (strlen(*choice) == word.size && strncasecmp(*choice, word.data, word.size) == 0)
            *out = json_string(*choice);
        buf_printf(&list, "%s%s", list.size ? ", " : "", *choice);
    }
    if (!*out)
        error_format(err, "%s must be one of %s, not '%.*s'", arg->name, buf_text(&list),
                     word.size < 80 ? (int)word.size : 80, word.data);
    buf_free(&list);
    return *out ? OK : error_with(err, ERR_INPUT);
}

static status take_word(const tool_arg *arg, span word, json_t **out, error *err)
{
    word = text_trim(word);
    if (memchr(word.data, '\0', word.size))
        return error_set(err, ERR_INPUT, "%s holds a NUL character", arg->name);
    if (arg->choices)
        return take_choice(arg, word, out, err);
    char name[ROS_NAME_MAX];
    if (arg->kind == ARG_NAME || arg->kind == ARG_NAMES) {
        if (name_canonical(word, name, err))
            return error_set(err, ERR_INPUT, "%s: %s", arg->name, err->text);
        word = span_of(name);
    }
    *out = json_stringn(word.data, word.size);
    return OK;
}

static status take_number(const tool_arg *arg, json_t *given, json_t **out, error *err)
{
    double number = json_is_number(given) ? json_number_value(given) : NAN;
    if (json_is_string(given)) {
        span text = text_trim(text_of(given));
        size_t plus = text.size > 1 && text.data[0] == '+' && text.data[1] != '-';
        if (!number_read_double(text.data + plus, text.size - plus, &number))
            number = NAN;
    }
    bool whole = arg->kind == ARG_INTEGER;
    if (!isfinite(number) || (whole && number != trunc(number)))
        return refuse(arg, whole ? "a whole number" : "a number", given, err);
    double max = arg->max != 0 ? arg->max : 1e15;
    if (number < arg->min)
        return error_set(err, ERR_INPUT, "%s must be at least %g, not %g", arg->name, arg->min,
                         number);
    if (number > max && !arg->clamp)
        return error_set(err, ERR_INPUT, "%s must be at most %g, not %g", arg->name, max, number);
    *out = json_real(fmin(number, max));
    return OK;
}

static status take_bool(const tool_arg *arg, json_t *given, json_t **out, error *err)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    span text = json_is_string(given) ? text_trim(text_of(given)) : span_of("");
    if (json_is_boolean(given))
        text = span_of(words[json_is_true(given)]);
    if (json_is_integer(given) && (json_integer_value(given) | 1) == 1)
        text = span_of(words[json_integer_value(given)]);
    for (size_t i = 0; i < COUNT(words); i++) {
        if (strlen(words[i]) == text.size && strncasecmp(words[i], text.data, text.size) == 0) {
            *out = json_boolean(i % 2);
            return OK;
        }
    }
    return refuse(arg, "true or false", given, err);
}

/* An object inside a string stays text: value.h reads it exactly, with NaN and 64-bit integers. */
static status take_object(const tool_arg *arg, json_t *given, json_t **out, error *err)
{
    value inside = {0};
    if (json_is_string(given) && value_open_json(text_of(given), &inside, err))
        return error_set(err, ERR_INPUT, "%s must be a JSON object, such as {\"data\": 1}: %s",
                         arg->name, err->text);
    if (!json_is_object(given) && inside.kind != VALUE_OBJECT)
        return refuse(arg, "a JSON object", given, err);
    *out = json_incref(given);
    return OK;
}

static status add_item(const tool_arg *arg, span word, json_t *list, error *err)
{
    if (json_array_size(list) == LIST_MAX)
        return error_set(err, ERR_INPUT, "%s has more than %d items", arg->name, LIST_MAX);
    if (text_trim(word).size == 0)
        return OK;
    json_t *item = NULL;
    status rc = take_word(arg, word, &item, err);
    return rc == OK && json_array_append_new(list, item) != 0 ? error_memory(err) : rc;
}

static status add_items(const tool_arg *arg, json_t *given, json_t *list, error *err)
{
    status rc = OK;
    if (json_is_string(given)) {
        for (span rest = text_of(given); rest.size && rc == OK;) {
            const char *comma = memchr(rest.data, ',', rest.size);
            size_t length = comma ? (size_t)(comma - rest.data) : rest.size;
            rc = add_item(arg, (span){rest.data, length}, list, err);
            length += comma != NULL;
            rest = (span){rest.data + length, rest.size - length};
        }
        return rc;
    }
    if (!json_is_array(given))
        return refuse(arg, "a list of strings", given, err);
    for (size_t i = 0; i < json_array_size(given) && rc == OK; i++) {
        json_t *item = json_array_get(given, i);
        rc = json_is_string(item) ? add_item(arg, text_of(item), list, err)
                                  : refuse(arg, "a list of strings", given, err);
    }
    return rc;
}

static status take_list(const tool_arg *arg, json_t *given, json_t **out, error *err)
{
    span text = json_is_string(given) ? text_trim(text_of(given)) : span_of("");
    json_t *inside = NULL;
    if (text.size && text.data[0] == '[' && !(inside = json_loadb(text.data, text.size, 0, NULL)))
        return refuse(arg, "a list of strings, such as [\"a\", \"b\"]", given, err);
    *out = json_array();
    status rc = add_items(arg, inside ? inside : given, *out, err);
    json_decref(inside);
    return rc;
}

static status take_time(const tool_arg *arg, json_t *given, json_t **out, error *err)
{
    char digits[NUMBER_TEXT_MAX];
    const char *end = json_is_integer(given) ? number_write_int(digits, json_integer_value(given))
                      : json_is_real(given)  ? number_write_double(digits, json_real_value(given))
                                             : digits;
    span text = json_is_string(given) ? text_of(given) : (span){digits, (size_t)(end - digits)};
    if (!time_read(text, &(typed_time){0}))
        return refuse(arg,
                      "seconds before the end (-30), seconds from a bag's start (12.5), epoch "
                      "seconds or ISO 8601 (2025-01-31T12:00:00Z)",
                      given, err);
    *out = json_stringn(text.data, text.size);
    return OK;
}

/* The caller releases *out, even after a failure. */
static status take(const tool_arg *arg, json_t *given, json_t **out, error *err)
{
    switch (arg->kind) {
    case ARG_TEXT:
        return take_text(given, out);
    case ARG_INTEGER:
    case ARG_NUMBER:
        return take_number(arg, given, out, err);
    case ARG_BOOL:
        return take_bool(arg, given, out, err);
    case ARG_TIME:
        return take_time(arg, given, out, err);
    case ARG_OBJECT:
        return take_object(arg, given, out, err);
    case ARG_WORDS:
    case ARG_NAMES:
        return take_list(arg, given, out, err);
    default:
        return json_is_string(given) ? take_word(arg, text_of(given), out, err)
                                     : refuse(arg, "a string", given, err);
    }
}

static bool is_left_out(const tool_arg *arg, const json_t *given)
{
    return !given || json_is_null(given) ||
           (arg->kind != ARG_TEXT && json_is_string(given) && text_trim(text_of(given)).size == 0);
}

static const tool_arg *find_arg(const tool_call *t, const char *name)
{
    const tool_arg *arg = NULL;
    for (size_t i = 0; (arg = tool_arg_at(t->tool, t->fleet, i)); i++)
        if (strcmp(arg->name, name) == 0)
            break;
    return arg;
}

static status refuse_unknown(const tool_call *t, const char *name, error *err)
{
    nearest near = {.wanted = name};
    buf list = {0};
    const tool_arg *arg = NULL;
    for (size_t i = 0; (arg = tool_arg_at(t->tool, t->fleet, i)); i++) {
        nearest_offer(&near, arg->name);
        buf_printf(&list, "%s%s", i ? ", " : "", arg->name);
    }
    char hint[256];
    error_format(err, "%s has no argument '%.80s'.%s It takes %s", t->tool->name, name,
                 nearest_hint(&near, hint, sizeof hint), list.size ? buf_text(&list) : "none");
    buf_free(&list);
    return error_with(err, ERR_INPUT);
}

status args_check(tool_call *t, json_t *given, error *err)
{
    if (given && !json_is_object(given) && !json_is_null(given))
        return error_set(err, ERR_INPUT, "the arguments must be a JSON object");
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at))
        if (!find_arg(t, json_object_iter_key(at)))
            return refuse_unknown(t, json_object_iter_key(at), err);
    t->args = json_object();
    const tool_arg *arg = NULL;
    for (size_t i = 0; (arg = tool_arg_at(t->tool, t->fleet, i)); i++) {
        json_t *sent = json_object_get(given, arg->name), *taken = NULL;
        if (is_left_out(arg, sent) && arg->required)
            return error_set(err, ERR_INPUT, "%s needs the argument %s: %s", t->tool->name,
                             arg->name, arg->description);
        if (is_left_out(arg, sent))
            continue;
        status rc = take(arg, sent, &taken, err);
        if (rc == OK && json_object_set_nocheck(t->args, arg->name, taken) != 0)
            rc = error_memory(err);
        json_decref(taken);
        if (rc)
            return rc;
    }
    return OK;
}

bool arg_given(const tool_call *t, const char *name)
{
    return json_object_get(t->args, name) != NULL;
}

const char *arg_text(const tool_call *t, const char *name)
{
    const char *text = json_string_value(json_object_get(t->args, name));
    const tool_arg *arg = text ? NULL : find_arg(t, name);
    return arg && arg->choices ? arg->choices[0] : text;
}

span arg_span(const tool_call *t, const char *name)
{
    return text_of(json_object_get(t->args, name));
}

double arg_number(const tool_call *t, const char *name)
{
    const json_t *given = json_object_get(t->args, name);
    const tool_arg *arg = find_arg(t, name);
    if (!arg || json_is_boolean(given))
        return json_is_true(given);
    return max_wait_apply(t, arg, given ? json_number_value(given) : arg->fallback);
}

int64_t arg_int(const tool_call *t, const char *name)
{
    return (int64_t)arg_number(t, name);
}

bool arg_bool(const tool_call *t, const char *name)
{
    return arg_number(t, name) != 0;
}

size_t arg_count(const tool_call *t, const char *name)
{
    return json_array_size(json_object_get(t->args, name));
}

const char *arg_item(const tool_call *t, const char *name, size_t index)
{
    return json_string_value(json_array_get(json_object_get(t->args, name), index));
}

/* Not json_dumps, which prints 0.1 with 17 digits: errors and the audit log quote this text. */
static void write_tree(buf *out, json_t *node)
{
    if (json_is_object(node)) {
        jw_object(out, NULL);
        for (void *at = json_object_iter(node); at; at = json_object_iter_next(node, at)) {
            jw_key_span(out, (span){json_object_iter_key(at), json_object_iter_key_len(at)});
            write_tree(out, json_object_iter_value(at));
        }
        jw_end_object(out);
    } else if (json_is_array(node)) {
        jw_array(out, NULL);
        for (size_t i = 0; i < json_array_size(node); i++)
            write_tree(out, json_array_get(node, i));
        jw_end_array(out);
    } else if (json_is_string(node)) {
        jw_span(out, NULL, text_of(node));
    } else if (json_is_integer(node)) {
        jw_int(out, NULL, json_integer_value(node));
    } else if (json_is_real(node)) {
        jw_double(out, NULL, json_real_value(node));
    } else if (json_is_boolean(node)) {
        jw_bool(out, NULL, json_is_true(node));
    } else {
        jw_null(out, NULL);
    }
}

status arg_value(tool_call *t, const char *name, value *out, error *err)
{
    json_t *given = json_object_get(t->args, name);
    *out = (value){0};
    if (!json_is_object(given))
        return given ? value_open_json(text_of(given), out, err) : OK;
    buf text = {0};
    write_tree(&text, given);
    span kept = {text.failed ? NULL : arena_copy(&t->memory, buf_span(&text)), text.size};
    buf_free(&text);
    if (!kept.data)
        return error_memory(err);
    return value_open_json(kept, out, err) ? error_set(err, ERR_INPUT, "%s: %s", name, err->text)
                                           : OK;
}

bool args_log(tool_call *t)
{
    buf shown = {0};
    bool held_back = false;
    const tool_arg *arg = NULL;
    jw_object(&shown, NULL);
    for (size_t i = 0; (arg = tool_arg_at(t->tool, t->fleet, i)); i++) {
        value content;
        if (!arg_given(t, arg->name))
            continue;
        jw_key(&shown, arg->name);
        if (arg->kind == ARG_TEXT) /* a payload, which may be anything */
            jw_printf(&shown, NULL, "(%zu bytes)", arg_span(t, arg->name).size);
        else if (arg->kind == ARG_OBJECT && arg_value(t, arg->name, &content, &(error){0}) == OK)
            held_back |= secrets_write_masked(&shown, NULL, content);
        else if (arg->kind == ARG_OBJECT)
            jw_null(&shown, NULL);
        else if (arg->kind == ARG_INTEGER)
            jw_int(&shown, NULL, (int64_t)json_number_value(json_object_get(t->args, arg->name)));
        else
            write_tree(&shown, json_object_get(t->args, arg->name));
    }
    jw_end_object(&shown);
    log_debug("call %" PRIu64 ": %s %s", call_number(t->call), t->tool->name, buf_text(&shown));
    buf_free(&shown);
    return held_back;
}
