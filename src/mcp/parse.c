#include "mcp/parse.h"

#include "base/number.h"

enum { VALUE_WEIGHT = 128, ID_BYTES_MAX = 1024 };

/* One pass over the text, which need not be valid. */
typedef struct survey {
    size_t values;
    int depth, deepest;
    span id;
    buf quoted;         /* the text up to `copied`, with its wide integers in quotes */
    const char *copied; /* stays at the start if there are none */
} survey;

static const char *skip_string(const char *at, const char *end)
{
    for (at++; at < end; at++) {
        if (*at == '"')
            return at + 1;
        if (*at == '\\' && at + 1 < end)
            at++;
    }
    return end;
}

static bool is_separator(char c)
{
    return (unsigned char)c <= ' ' || c == ',' || c == ':';
}

static const char *skip_word(const char *at, const char *end)
{
    while (at < end && !is_separator(*at) && !strchr("[]{}\"", *at))
        at++;
    return at;
}

static bool is_wide_integer(span word)
{
    size_t first = word.data[0] == '-';
    if (word.size < 19 || word.data[first] == '0')
        return false;
    for (size_t i = first; i < word.size; i++) {
        if (word.data[i] < '0' || word.data[i] > '9')
            return false;
    }
    int64_t number;
    return !number_read_int(word.data, word.size, &number);
}

static void quote(survey *s, span word)
{
    buf_add(&s->quoted, s->copied, (size_t)(word.data - s->copied));
    buf_add_char(&s->quoted, '"');
    buf_add(&s->quoted, word.data, word.size);
    buf_add_char(&s->quoted, '"');
    s->copied = word.data + word.size;
}

static void survey_text(survey *s, span text)
{
    const char *at = text.data, *end = at + text.size;
    span previous = {0}; /* the token before, which is a key if a colon has come since */
    bool after_colon = false;
    while (at < end) {
        char c = *at;
        if (is_separator(c)) {
            after_colon |= c == ':';
            at++;
            continue;
        }
        span token = {at, 1};
        if (c == '{' || c == '[') {
            s->deepest = ++s->depth > s->deepest ? s->depth : s->deepest;
        } else if (c == '}' || c == ']') {
            s->depth--;
        } else {
            token.size = (size_t)((c == '"' ? skip_string(at, end) : skip_word(at, end)) - at);
            if (s->depth == 1 && after_colon && span_is(previous, "\"id\""))
                s->id = token;
            if (s->values <= MESSAGE_VALUES_MAX && is_wide_integer(token))
                quote(s, token);
        }
        s->values += c != '}' && c != ']' && !after_colon; /* a member counts once, by its key */
        previous = token;
        after_colon = false;
        at += token.size;
    }
}

/* Whether text from a message that failed may be echoed as its id. */
static bool is_id(span text)
{
    if (text.size == 0 || text.size > ID_BYTES_MAX)
        return false;
    json_t *id = json_loadb(text.data, text.size, JSON_DECODE_ANY, NULL);
    bool valid = json_is_string(id) || json_is_integer(id) || is_wide_integer(text);
    json_decref(id);
    return valid;
}

static status build_tree(survey *s, span text, json_t **out, error *err)
{
    if (text.size > MESSAGE_BYTES_MAX)
        return error_set(err, ERR_LIMIT, "the message is longer than the limit of %d MiB",
                         MESSAGE_BYTES_MAX >> 20);
    if (s->deepest > MESSAGE_DEPTH_MAX)
        return error_set(err, ERR_LIMIT, "the message nests deeper than the limit of %d levels",
                         MESSAGE_DEPTH_MAX);
    if (s->values > MESSAGE_VALUES_MAX)
        return error_set(err, ERR_LIMIT,
                         "the message has more than the limit of %d values; send bytes as base64",
                         MESSAGE_VALUES_MAX);
    if (s->copied != text.data) {
        buf_add(&s->quoted, s->copied, (size_t)(text.data + text.size - s->copied));
        if (s->quoted.failed)
            return error_memory(err);
        text = buf_span(&s->quoted);
    }
    json_error_t why;
    *out = json_loadb(text.data, text.size,
                      JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &why);
    if (!*out)
        return error_set(err, ERR_INPUT, "invalid JSON at byte %d: %s", why.position, why.text);
    return OK;
}

status json_parse(span text, parsed_json *out, error *err)
{
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = (span){text.data + 3, text.size - 3};
    survey s = {.copied = text.data};
    survey_text(&s, text);
    *out = (parsed_json){.id = s.id, .weight = text.size + s.values * VALUE_WEIGHT};
    status code = build_tree(&s, text, &out->root, err);
    /* Text whose brackets do not close may have been cut anywhere, in its id too. */
    if (code != OK && (!is_id(s.id) || (code == ERR_INPUT && s.depth != 0)))
        out->id = (span){0};
    buf_free(&s.quoted);
    return code;
}

const char *json_text(const json_t *item)
{
    const char *text = json_string_value(item);
    return text && strlen(text) == json_string_length(item) ? text : NULL;
}

const char *json_member_text(const json_t *object, const char *key)
{
    return json_text(json_object_get(object, key));
}
