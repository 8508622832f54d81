#include "cli/screen.h"

#include "base/text.h"
#include "cli/terminal.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { ITEMS_SHOWN = 128, BYTES_SHOWN = 2000, COLUMNS_MAX = 16, ALIGNED_MAX = 60 };

typedef struct cell {
    size_t column, start, size, width;
    style look;
} cell;

screen screen_open(void)
{
    struct winsize window = {0};
    const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");
    bool is_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
    return (screen){.terminal = is_terminal,
                    .colour = is_terminal && !(no_colour && *no_colour) &&
                              !(kind && strcmp(kind, "dumb") == 0),
                    .width = window.ws_col >= 40 ? window.ws_col : SIZE_MAX};
}

void screen_free(screen *s)
{
    buf_free(&s->text);
    buf_free(&s->cells);
    buf_free(&s->cell_text);
    buf_free(&s->scratch);
}

void screen_add(screen *s, style look, span text)
{
    static const char *const codes[] = {[BOLD] = "1",    [DIM] = "2",    [RED] = "1;31",
                                        [YELLOW] = "33", [GREEN] = "32", [CYAN] = "36"};
    bool styled = s->colour && look != PLAIN;
    if (styled)
        buf_printf(&s->text, "\033[%sm", codes[look]);
    text_add_printable(&s->text, text, SIZE_MAX);
    if (styled)
        buf_add_text(&s->text, "\033[m");
}

span screen_text_of(screen *s, value v)
{
    return v.kind == VALUE_STRING ? value_string(v, &s->scratch)
           : v.kind               ? value_source(v)
                                  : span_of("");
}

static void add_spaces(screen *s, size_t count)
{
    char *room = buf_push(&s->text, count);
    if (room)
        memset(room, ' ', count);
}

void screen_add_prose(screen *s, span text, int margin)
{
    buf printable = {0};
    text_add_printable(&printable, text, SIZE_MAX);
    terminal_wrap(&s->text, buf_span(&printable), margin, s->width);
    s->text.failed |= printable.failed;
    buf_free(&printable);
}

void screen_cell(screen *s, size_t column, style look, span text)
{
    cell c = {column < COLUMNS_MAX ? column : COLUMNS_MAX - 1, s->cell_text.size, .look = look};
    text_add_printable(&s->cell_text, text, SIZE_MAX);
    c.size = s->cell_text.size - c.start;
    for (size_t i = c.start; i < s->cell_text.size; i++)
        c.width += (s->cell_text.data[i] & 0xc0) != 0x80;
    buf_add(&s->cells, &c, sizeof c);
}

void screen_add_table(screen *s, int margin)
{
    const cell *cells = (const cell *)s->cells.data;
    size_t count = s->cells.size / sizeof *cells, widths[COLUMNS_MAX] = {0};
    for (size_t i = 0; i < count; i++)
        if (cells[i].width > widths[cells[i].column] && cells[i].width <= ALIGNED_MAX)
            widths[cells[i].column] = cells[i].width;
    for (size_t i = 0; i < count; i++) {
        const cell *c = &cells[i];
        add_spaces(s, c->column ? 2 : (size_t)margin);
        screen_add(s, c->look, (span){buf_span(&s->cell_text).data + c->start, c->size});
        if (i + 1 == count || cells[i + 1].column == 0)
            buf_add_char(&s->text, '\n');
        else if (c->width < widths[c->column])
            add_spaces(s, widths[c->column] - c->width);
    }
    s->text.failed |= s->cells.failed || s->cell_text.failed || s->scratch.failed;
    s->cells.size = s->cell_text.size = 0;
}

void screen_escape_json(buf *out, span json)
{
    const unsigned char *bytes = (const unsigned char *)json.data;
    size_t done = 0;
    for (size_t i = 0; i < json.size; i++) {
        if (bytes[i] < 0x7f)
            continue;
        bool high = bytes[i] == 0xc2 && i + 1 < json.size && bytes[i + 1] < 0xa0;
        if (!high && bytes[i] != 0x7f)
            continue;
        buf_add(out, bytes + done, i - done);
        i += high;
        buf_printf(out, "\\u%04x", bytes[i]);
        done = i + 1;
    }
    buf_add(out, bytes + done, json.size - done);
}

/* Whether every YAML reader takes the text, with no quotes, for that same text. */
static bool is_plain(span text)
{
    static const char *const words[] = {"true", "false", "null", "yes", "no", "on", "off"};
    for (size_t i = 0; i < COUNT(words); i++)
        if (strlen(words[i]) == text.size && strncasecmp(words[i], text.data, text.size) == 0)
            return false;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        bool inner = isdigit(c) || c == '.' || c == '-' || (c == ' ' && i + 1 < text.size);
        if (!isalpha(c) && c != '_' && c != '/' && !(i && inner))
            return false;
    }
    return text.size > 0;
}

static void add_cut(screen *s, size_t left, const char *unit)
{
    char note[64];
    snprintf(note, sizeof note, "... %zu more %s", left, unit);
    screen_add(s, DIM, span_of(note));
}

static void add_scalar(screen *s, value v)
{
    span json = value_source(v), shown = json;
    if (s->terminal && json.size > BYTES_SHOWN)
        for (shown.size = BYTES_SHOWN; (json.data[shown.size] & 0xc0) == 0x80;)
            shown.size--;
    else if (v.kind == VALUE_STRING && is_plain((span){json.data + 1, json.size - 2}))
        json = shown = (span){json.data + 1, json.size - 2};
    screen_escape_json(&s->text, shown);
    if (shown.size < json.size)
        add_cut(s, json.size - shown.size, "bytes");
}

static bool has_members(value v)
{
    value_walk w = value_items(v);
    return v.kind == VALUE_OBJECT && value_next(&w);
}

static void add_key(screen *s, span key)
{
    screen_add(s, CYAN, key);
    buf_add_char(&s->text, ':');
}

/* Appends what follows a key's colon, with the end of its line. */
static void add_yaml_value(screen *s, value v, int margin)
{
    if (has_members(v)) {
        buf_add_char(&s->text, '\n');
        screen_add_yaml(s, v, margin + 2);
        return;
    }
    bool blocks = v.kind == VALUE_ARRAY && has_members(value_at(v, 0));
    buf_add_text(&s->text, blocks ? "\n" : v.kind == VALUE_ARRAY ? " [" : " ");
    if (v.kind != VALUE_ARRAY)
        add_scalar(s, v);
    for (value_walk w = value_items(v); v.kind == VALUE_ARRAY && value_next(&w);) {
        size_t dash = s->text.size + (size_t)margin;
        buf_add_text(&s->text, w.index && !blocks ? ", " : "");
        if (s->terminal && w.index == ITEMS_SHOWN) {
            add_spaces(s, blocks ? (size_t)margin : 0);
            add_cut(s, value_count(v) - ITEMS_SHOWN, "items");
            buf_add_text(&s->text, blocks ? "\n" : "");
            break;
        }
        if (blocks)
            screen_add_yaml(s, w.item, margin + 2);
        else
            add_scalar(s, w.item);
        if (blocks && dash < s->text.size)
            s->text.data[dash] = '-';
    }
    buf_add_text(&s->text, blocks ? "" : v.kind == VALUE_ARRAY ? "]\n" : "\n");
}

void screen_add_yaml(screen *s, value content, int margin)
{
    if (!has_members(content)) {
        add_spaces(s, (size_t)margin);
        add_scalar(s, content);
        buf_add_char(&s->text, '\n');
        return;
    }
    for (value_walk w = value_items(content); value_next(&w);) {
        add_spaces(s, (size_t)margin);
        add_key(s, w.key);
        add_yaml_value(s, w.item, margin);
    }
}

/* A row's first cell, and a type, need no label. */
static void add_cells(screen *s, value row, size_t *column)
{
    if (row.kind != VALUE_OBJECT)
        screen_cell(s, (*column)++, PLAIN, screen_text_of(s, row));
    for (value_walk w = value_items(row); row.kind == VALUE_OBJECT && value_next(&w);) {
        if (w.item.kind == VALUE_OBJECT) {
            add_cells(s, w.item, column);
            continue;
        }
        buf text = {0};
        if (*column && !span_is(w.key, "type"))
            buf_printf(&text, "%.*s: ", (int)w.key.size, w.key.data);
        span shown = screen_text_of(s, w.item);
        buf_add(&text, shown.data, shown.size);
        screen_cell(s, (*column)++, span_is(w.key, "failed") ? RED : PLAIN, buf_span(&text));
        s->text.failed |= text.failed;
        buf_free(&text);
    }
}

static void add_lines(screen *s, span text, int margin)
{
    for (const char *at = text.data, *end = at + text.size, *stop; at < end; at = stop + 1) {
        stop = memchr(at, '\n', (size_t)(end - at));
        stop = stop ? stop : end;
        add_spaces(s, (size_t)margin);
        screen_add(s, PLAIN, (span){at, (size_t)(stop - at)});
        buf_add_char(&s->text, '\n');
    }
}

void screen_add_member(screen *s, span key, value content, int margin)
{
    add_spaces(s, (size_t)margin);
    add_key(s, key);
    span text = screen_text_of(s, content);
    bool is_list = content.kind == VALUE_ARRAY;
    if (span_is(key, "template")) {
        add_yaml_value(s, content, margin);
    } else if (has_members(content)) {
        buf_add_char(&s->text, '\n');
        for (value_walk w = value_items(content); value_next(&w);)
            screen_add_member(s, w.key, w.item, margin + 2);
    } else if (is_list && value_at(content, 0).kind) {
        buf_add_char(&s->text, '\n');
        for (value_walk w = value_items(content); value_next(&w);)
            add_cells(s, w.item, &(size_t){0});
        screen_add_table(s, margin + 2);
    } else if (memchr(text.data, '\n', text.size)) {
        buf_add_char(&s->text, '\n');
        add_lines(s, text, margin + 2);
    } else {
        bool empty = is_list || content.kind == VALUE_OBJECT, unknown = content.kind == VALUE_NULL;
        buf_add_char(&s->text, ' ');
        screen_add(s, empty || unknown ? DIM : PLAIN,
                   empty     ? span_of("none")
                   : unknown ? span_of("unknown")
                             : text);
        buf_add_char(&s->text, '\n');
    }
}

void screen_warn(const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    buf line = {0};
    text_add_printable(&line, span_of(text), SIZE_MAX);
    fprintf(stderr, "rosgate: %s\n", buf_text(&line));
    buf_free(&line);
}
