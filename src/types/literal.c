/* The values of defaults and constants, as .msg files and type descriptions spell them. */
#include "base/json_writer.h"
#include "base/number.h"
#include "base/text.h"
#include "types/type_set.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

static bool add_bool(buf *out, const char *text)
{
    bool truth = strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    jw_bool(out, NULL, truth);
    return truth || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0;
}

static bool add_float(buf *out, ros_kind kind, const char *text)
{
    double number;
    text += text[0] == '+';
    if (!number_read_double(text, strlen(text), &number))
        return false;
    if (isfinite(number))
        jw_double(out, NULL, number);
    else
        jw_string(out, NULL, json_word_for(number));
    return kind == ROS_FLOAT64 || !isfinite(number) || isfinite((float)number);
}

static bool add_integer(buf *out, ros_kind kind, const char *text)
{
    bool negative = text[0] == '-';
    text += negative || text[0] == '+';
    int prefix = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    int base = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
    text += base == 10 ? 0 : 2;
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(text, &end, base);
    if (!isxdigit((unsigned char)text[0]) || errno || *end ||
        !ros_kind_holds(kind, negative, magnitude))
        return false;
    if (negative)
        jw_int(out, NULL, (int64_t)(0 - magnitude));
    else
        jw_uint(out, NULL, magnitude);
    return true;
}

/* A .msg file escapes only the quote. Python also escapes the backslash and line ends. */
static void unquote(buf *plain, span quoted, bool python)
{
    static const char letters[] = "\\ntr", meanings[] = "\\\n\t\r";
    for (size_t i = 1; i + 1 < quoted.size; i++) {
        char c = quoted.data[i];
        if (c == '\\' && i + 2 < quoted.size) {
            const char *letter = memchr(letters, quoted.data[i + 1], sizeof letters - 1);
            if (quoted.data[i + 1] == quoted.data[0]) {
                c = quoted.data[++i];
            } else if (python && letter) {
                c = meanings[letter - letters];
                i++;
            }
        }
        buf_add_char(plain, c);
    }
}

static bool add_string(buf *out, const ros_field *field, span text, bool python)
{
    buf plain = {0};
    bool verbatim = python && field->shape == ROS_SINGLE;
    if (!verbatim && text.size >= 2 && is_quote(text.data[0]) &&
        text.data[text.size - 1] == text.data[0]) {
        unquote(&plain, text, python);
        text = buf_span(&plain);
    }
    size_t letters = 0;
    for (size_t i = 0; i < text.size; i++)
        letters += (text.data[i] & 0xc0) != 0x80;
    bool good =
        text_is_utf8(text) && (!field->string_capacity || letters <= field->string_capacity);
    jw_span(out, NULL, text);
    out->failed |= plain.failed;
    buf_free(&plain);
    return good;
}

static bool add_item(buf *out, const ros_field *field, span text, bool python)
{
    char word[400]; /* room for any double written out in full */
    if (field->kind == ROS_STRING || field->kind == ROS_WSTRING)
        return add_string(out, field, text, python);
    if (field->kind == ROS_NESTED || !text_copy(word, sizeof word, text))
        return false;
    if (field->kind == ROS_BOOL)
        return add_bool(out, word);
    if (field->kind == ROS_FLOAT32 || field->kind == ROS_FLOAT64)
        return add_float(out, field->kind, word);
    return add_integer(out, field->kind, word);
}

/* The length of a list's first item, which ends at a comma outside quotes. */
static size_t item_size(span list, bool python)
{
    size_t at = 0;
    if (is_quote(list.data[0]))
        for (at = 1; at < list.size && list.data[at] != list.data[0]; at++)
            at += list.data[at] == '\\' && at + 1 < list.size &&
                  (python || list.data[at + 1] == list.data[0]);
    while (at < list.size && list.data[at] != ',')
        at++;
    return at;
}

bool literal_to_json(buf *out, const ros_field *field, span text, bool python)
{
    if (field->shape == ROS_SINGLE)
        return add_item(out, field, text, python);
    const char *brackets = python && text.size && text.data[0] == '(' ? "()" : "[]";
    if (text.size < 2 || text.data[0] != brackets[0] || text.data[text.size - 1] != brackets[1])
        return false;
    size_t count = 0;
    jw_array(out, NULL);
    for (span rest = text_trim((span){text.data + 1, text.size - 2}); rest.size; count++) {
        size_t size = item_size(rest, python);
        if (size == 0 || !add_item(out, field, text_trim((span){rest.data, size}), python))
            return false;
        size += size < rest.size;
        rest = text_trim((span){rest.data + size, rest.size - size});
    }
    jw_end_array(out);
    return field->shape == ROS_ARRAY ? count == field->capacity
                                     : field->shape == ROS_SEQUENCE || count <= field->capacity;
}
