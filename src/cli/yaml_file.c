#include "cli/yaml_file.h"

#include "base/map.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/words.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

enum { FILE_BYTES_MAX = 1 << 20, FILE_DEPTH_MAX = 16 };

static status read_file(const yaml_file *file, buf *text)
{
    char *room = buf_reserve(text, FILE_BYTES_MAX + 1);
    if (!room)
        return error_memory(file->err);
    FILE *stream = fopen(file->path, "rbe");
    if (stream)
        text->size = fread(room, 1, FILE_BYTES_MAX + 1, stream);
    status code = OK;
    if (!stream || ferror(stream))
        code = error_set(file->err, ERR_INPUT, "%s: %s", file->path, strerror(errno));
    else if (text->size > FILE_BYTES_MAX)
        code = error_set(file->err, ERR_LIMIT, "%s: larger than the limit of 1 MiB", file->path);
    if (stream)
        fclose(stream);
    return code;
}

static status refuse_syntax(const yaml_file *file, const yaml_parser_t *parser, span text)
{
    if (!parser->problem)
        return error_memory(file->err);
    /* A missing colon or quote comes to light only on a later line. */
    bool late = parser->context &&
                (strstr(parser->context, "simple key") || strstr(parser->context, "quoted scalar"));
    size_t line = (late ? parser->context_mark.line : parser->problem_mark.line) + 1;
    const char *hint = "";
    if (parser->error == YAML_READER_ERROR) {
        for (size_t i = 0; i < parser->problem_offset && i < text.size; i++)
            line += text.data[i] == '\n';
        hint = ". Save the file as UTF-8";
    } else if (memmem(text.data, text.size, "\xc2\xa0", 2)) {
        hint = ". The file holds no-break spaces, which YAML does not take as spaces";
    } else if (strstr(parser->problem, "alias") ||
               (parser->context && strstr(parser->context, "alias"))) {
        hint = ". A pattern that begins with * needs quotes";
    } else if (parser->context && strstr(parser->context, "a tag")) {
        hint = ". A value " NO_NEGATION;
    } else if (strstr(parser->problem, "cannot start any token")) {
        hint = ". Indent with spaces, and put quotes around a value that begins with @ or %";
    }
    return error_set(file->err, ERR_INPUT, "%s:%zu: invalid YAML: %s%s", file->path, line,
                     parser->problem, hint);
}

/* Loading drops a tag, so `! /cmd_vel` would mean the opposite of what it says. */
static bool has_own_tag(const yaml_event_t *event)
{
    const yaml_char_t *tag =
        event->type == YAML_SCALAR_EVENT           ? event->data.scalar.tag
        : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.tag
        : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.tag
                                                   : NULL;
    return tag && tag[0] == '!';
}

/* Looks for what loading would be slow on, or would pass over in silence. */
static status check_shape(const yaml_file *file, yaml_parser_t *parser, span text)
{
    int depth = 0, roots = 0;
    for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return refuse_syntax(file, parser, text);
        type = event.type;
        size_t line = event.start_mark.line + 1;
        bool opens = type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        bool is_text = type == YAML_SCALAR_EVENT && event.data.scalar.length > 0;
        bool tagged = has_own_tag(&event);
        yaml_event_delete(&event);
        if (tagged)
            return error_set(file->err, ERR_INPUT, "%s:%zu: a value " NO_NEGATION, file->path,
                             line);
        roots += type == YAML_DOCUMENT_START_EVENT;
        depth += opens - (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT);
        if (depth > FILE_DEPTH_MAX)
            return error_set(file->err, ERR_LIMIT, "%s:%zu: nested past the limit of %d levels",
                             file->path, line, FILE_DEPTH_MAX);
        if (roots > 1 && (opens || is_text))
            return error_set(file->err, ERR_INPUT, "%s:%zu: a second document; remove the ---",
                             file->path, line);
    }
    return OK;
}

static status parse(yaml_file *file, span text, bool load)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return error_memory(file->err);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.size);
    status code = OK;
    if (!load)
        code = check_shape(file, &parser, text);
    else if (!yaml_parser_load(&parser, &file->document))
        code = refuse_syntax(file, &parser, text);
    yaml_parser_delete(&parser);
    return code;
}

static span scalar_of(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return span_of("");
    return (span){(const char *)node->data.scalar.value, node->data.scalar.length};
}

static bool is_null(const yaml_node_t *node)
{
    span text = scalar_of(node);
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (text.size == 0 || span_is(text, "~") || span_is(text, "null"));
}

status yaml_file_open(yaml_file *file, entry *root)
{
    buf text = {0};
    status code = read_file(file, &text);
    if (code == OK)
        code = parse(file, (span){text.data, text.size}, false);
    if (code == OK)
        code = parse(file, (span){text.data, text.size}, true);
    buf_free(&text);
    yaml_node_t *node = code == OK ? yaml_document_get_root_node(&file->document) : NULL;
    *root = (entry){file, "the file", node && !is_null(node) ? node : NULL};
    return code;
}

void yaml_file_close(yaml_file *file)
{
    yaml_document_delete(&file->document);
}

error *entry_format(entry e, const char *format, ...)
{
    char rest[sizeof e.file->err->text];
    va_list args;
    va_start(args, format);
    vsnprintf(rest, sizeof rest, format, args);
    va_end(args);
    return error_format(e.file->err, "%s:%zu: %.80s %s", e.file->path, e.node->start_mark.line + 1,
                        e.key, rest);
}

bool entry_is_map(entry e)
{
    return e.node && e.node->type == YAML_MAPPING_NODE;
}

static entry key_at(entry mapping, size_t index)
{
    yaml_node_t *key = yaml_document_get_node(&mapping.file->document,
                                              mapping.node->data.mapping.pairs.start[index].key);
    return (entry){mapping.file, scalar_of(key).data, key};
}

static status check_known(entry key, const char *const *const *known)
{
    nearest near = {.wanted = key.key};
    for (; *known; known++) {
        for (const char *const *name = *known; *name; name++) {
            if (strcmp(*name, key.key) == 0)
                return OK;
            nearest_offer(&near, *name);
        }
    }
    char hint[256];
    return entry_fail(key, "is not a known key here.%s", nearest_hint(&near, hint, sizeof hint));
}

status entry_check_map(entry e, const char *const *const *known)
{
    if (!entry_is_map(e))
        return entry_fail(e, "must hold keys and values, as in `key: value`");
    map seen = {0};
    status code = OK;
    for (size_t i = 0; i < entry_count(e) && code == OK; i++) {
        entry key = key_at(e, i);
        span name = scalar_of(key.node);
        if (name.size == 0 || strlen(key.key) != name.size)
            code = entry_fail(((entry){e.file, "a key", key.node}), "must be plain text");
        else if (!map_put(&seen, name))
            code = error_memory(e.file->err);
        else if (seen.count == i)
            code = entry_fail(key, "is given twice");
        else if (known)
            code = check_known(key, known);
    }
    map_free(&seen, NULL);
    return code;
}

size_t entry_count(entry e)
{
    if (entry_is_map(e))
        return (size_t)(e.node->data.mapping.pairs.top - e.node->data.mapping.pairs.start);
    if (e.node && e.node->type == YAML_SEQUENCE_NODE)
        return (size_t)(e.node->data.sequence.items.top - e.node->data.sequence.items.start);
    return e.node != NULL;
}

entry entry_at(entry e, size_t index)
{
    yaml_document_t *document = &e.file->document;
    if (entry_is_map(e)) {
        int item = e.node->data.mapping.pairs.start[index].value;
        return (entry){e.file, key_at(e, index).key, yaml_document_get_node(document, item)};
    }
    if (e.node->type == YAML_SEQUENCE_NODE)
        e.node = yaml_document_get_node(document, e.node->data.sequence.items.start[index]);
    return e;
}

entry entry_get(entry mapping, const char *key)
{
    for (size_t i = 0; entry_is_map(mapping) && i < entry_count(mapping); i++) {
        if (strcmp(key_at(mapping, i).key, key) == 0)
            return entry_at(mapping, i);
    }
    return (entry){mapping.file, key, NULL};
}

status entry_text(entry e, const char **out)
{
    if (!e.node)
        return OK;
    if (e.node->type != YAML_SCALAR_NODE)
        return entry_fail(e, "needs a single value here");
    span text = text_trim(scalar_of(e.node));
    if (text.size == 0 || is_null(e.node))
        return entry_fail(e, "has no value");
    for (size_t i = 0; i < text.size; i++) {
        if ((unsigned char)text.data[i] < ' ')
            return entry_fail(e, "holds a control character");
    }
    *out = arena_copy(e.file->memory, text);
    return *out ? OK : error_memory(e.file->err);
}

status entry_switch(entry e, bool *out)
{
    const char *text = NULL;
    status code = entry_text(e, &text);
    if (text && word_switch(span_of(text), out, e.file->err) != OK)
        return entry_fail(e, "%s", e.file->err->text);
    return code;
}

status entry_number(entry e, double *out)
{
    const char *text = NULL;
    status code = entry_text(e, &text);
    const char *digits = text && text[0] == '+' ? text + 1 : text;
    if (text && (!number_read_double(digits, strlen(digits), out) || !isfinite(*out)))
        return entry_fail(e, "must be a plain number such as 0.5, not '%.60s'", text);
    return code;
}

status entry_path(entry e, const char **out)
{
    const char *text = NULL, *home = getenv("HOME");
    status code = entry_text(e, &text);
    if (!text)
        return code;
    const char *path = e.file->path, *slash = strrchr(path, '/');
    if (text_starts(text, "~/") && !home)
        return entry_fail(e, "begins with ~, and HOME is not set");
    if (text_starts(text, "~/"))
        *out = arena_printf(e.file->memory, "%s%s", home, text + 1);
    else if (text[0] != '/' && slash)
        *out = arena_printf(e.file->memory, "%.*s/%s", (int)(slash - path), path, text);
    else
        *out = text;
    return *out ? OK : error_memory(e.file->err);
}
