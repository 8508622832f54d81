#include "cli/arguments.h"

#include "base/text.h"
#include "cli/yaml_message.h"
#include "mcp/parse.h"
#include "tools/table.h"

static status add_arg(json_t *args, span key, json_t *given, error *err)
{
    if (json_object_getn(args, key.data, key.size))
        return error_set(err, ERR_INPUT, "%.*s is given twice", (int)key.size, key.data);
    return json_object_setn(args, key.data, key.size, given) == 0 ? OK : error_memory(err);
}

/* An object that names no argument is the first one, for a tool that begins with an object. */
static status add_object(const tool *which, json_t *args, span text, error *err)
{
    buf json = {0};
    parsed_json input = {0};
    status code = yaml_message_read(text, &json, err);
    code = code ? code : json_parse(buf_span(&json), &input, err);
    json_t *object = input.root;
    const tool_arg *first = tool_arg_at(which, NULL, 0);
    bool is_first = first && first->kind == ARG_OBJECT && !json_object_get(object, "robot") &&
                    json_object_size(object);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        is_first &= !command_arg(which, json_object_iter_key(at));
    if (is_first)
        code = add_arg(args, span_of(first->name), object, err);
    for (void *at = json_object_iter(object); at && code == OK && !is_first;
         at = json_object_iter_next(object, at))
        code = add_arg(args, span_of(json_object_iter_key(at)), json_object_iter_value(at), err);
    json_decref(object);
    buf_free(&json);
    return code;
}

static bool is_list(const tool_arg *arg)
{
    return arg && (arg->kind == ARG_WORDS || arg->kind == ARG_NAMES);
}

/* A value stays text: the tool's row says what to make of it. */
static status add_text(const tool *which, json_t *args, const char *key, span text, error *err)
{
    if (!text_is_utf8(text) || !text_is_utf8(span_of(key)))
        return error_set(err, ERR_INPUT, "an argument is not valid UTF-8");
    const tool_arg *arg = command_arg(which, key);
    span trimmed = text_trim(text);
    buf json = {0};
    status code = OK;
    if (arg && trimmed.size &&
        (arg->kind == ARG_OBJECT || (is_list(arg) && *trimmed.data == '['))) {
        if ((code = yaml_message_read(text, &json, err)))
            error_format(err, "%s: %s", key, err->text);
        text = buf_span(&json);
    }
    json_t *given = json_stringn(text.data, text.size);
    code = code ? code : add_arg(args, span_of(key), given, err);
    json_decref(given);
    buf_free(&json);
    return code;
}

/* The argument for a word that follows an unnamed first one: `ros2` takes a type and a message. */
static const tool_arg *find_unnamed(const tool *which, bool is_message)
{
    const tool_arg *arg = NULL;
    for (size_t i = 0; (arg = tool_arg_at(which, NULL, i)); i++)
        if (is_message ? arg->kind == ARG_OBJECT : text_ends(arg->name, "_type"))
            break;
    return arg;
}

static status add_word(const tool *which, json_t *args, const char *word, size_t *unnamed,
                       error *err)
{
    char key[64];
    size_t size = strspn(word, " abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    size_t equals = size + (word[size] == ':'); /* ROS users type key:=value by habit */
    if (size && word[equals] == '=') {
        text_copy(key, sizeof key, text_trim((span){word, size}));
        return add_text(which, args, key, span_of(word + equals + 1), err);
    }
    bool braced = *text_trim(span_of(word)).data == '{';
    const tool_arg *arg = *unnamed ? find_unnamed(which, strpbrk(word, "{:"))
                          : braced ? NULL
                                   : tool_arg_at(which, NULL, 0);
    if (!arg && braced)
        return add_object(which, args, span_of(word), err);
    if (!arg)
        return error_set(err, ERR_INPUT,
                         "'%.80s' needs a name, as in key=value. See rosgate call %s --help", word,
                         which->name);
    ++*unnamed;
    return add_text(which, args, arg->name, span_of(word), err);
}

static status forgive(const tool *which, status code, const error *err)
{
    if (code != ERR_INPUT || !(which->flags & TOOL_STOPS))
        return code;
    screen_warn("the stop goes ahead, though %s", err->text);
    return OK;
}

status arguments_of_call(const tool *which, const char **words, json_t *args, error *err)
{
    status code = OK;
    for (size_t unnamed = 0; *words && code == OK; words++)
        code = forgive(which, add_word(which, args, *words, &unnamed, err), err);
    return code;
}

const char *arguments_operand(const command *which, const char **words, size_t index)
{
    const tool *target = command_tool(which);
    const char *const *operands = which->operands;
    /* A choice may be left out, as in `doctor /scan`. */
    const tool_arg *first = operands[0] ? command_arg(target, operands[0]) : NULL;
    index += first && first->choices && words[0] && words[0][0] == '/';
    for (size_t i = 0; i < OPERANDS_MAX && operands[i]; i++)
        if (i == index || is_list(command_arg(target, operands[i])))
            return operands[i];
    return NULL;
}

static status add_operand(const command *which, const char **words, size_t index, json_t *args,
                          error *err)
{
    const tool *target = command_tool(which);
    const char *key = arguments_operand(which, words, index);
    if (!key)
        return error_set(err, ERR_INPUT, "'%.80s' is one word too many. Usage: rosgate %s",
                         words[index], which->usage);
    const char *earlier = json_string_value(json_object_get(args, key));
    buf text = {0};
    buf_printf(&text, "%s%s%s", earlier ? earlier : "", earlier ? "," : "", words[index]);
    json_object_del(args, key);
    status code =
        text.failed ? error_memory(err) : add_text(target, args, key, buf_span(&text), err);
    buf_free(&text);
    return code;
}

status arguments_of_command(const command *which, const options *o, json_t *args, error *err)
{
    const tool *target = command_tool(which);
    status code = OK;
    for (size_t i = 0; o->words[i + 1] && code == OK; i++)
        code = forgive(target, add_operand(which, o->words + 1, i, args, err), err);
    for (flag_id id = 0; id < FLAG_COUNT && code == OK; id++) {
        const char *text = flags[id].value ? o->values[id] : "true";
        if (flags[id].is_argument && o->values[id])
            code = forgive(target, add_text(target, args, flags[id].name, span_of(text), err), err);
    }
    return code;
}
