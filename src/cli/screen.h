/* Text for people. Whatever a robot wrote passes through here, and loses its control codes. */
#pragma once

#include "types/value.h"

typedef enum style { PLAIN, BOLD, DIM, RED, YELLOW, GREEN, CYAN } style;

typedef struct screen {
    buf text;
    bool terminal; /* a person reads it, so it has headings and cuts what is very long */
    bool colour;
    bool past;                     /* it shows a recording */
    bool unseen;                   /* only a view's verdict is wanted, so nothing goes to stderr */
    size_t items;                  /* of a stream, so far */
    size_t width;                  /* at which prose is wrapped */
    buf cells, cell_text, scratch; /* private */
} screen;

/* An empty screen for stdout. The caller frees it. */
screen screen_open(void);
void screen_free(screen *s);

/* Appends text that stays on its line. */
void screen_add(screen *s, style look, span text);

/* The text of a string, or the JSON of anything else. Valid until the next call on s. */
span screen_text_of(screen *s, value v);

/* Appends prose and a line break, for a cursor that is at `margin`. */
void screen_add_prose(screen *s, span text, int margin);

/* Adds a cell to the table that is being built, with its column. Column 0 begins a row. */
void screen_cell(screen *s, size_t column, style look, span text);

/* Appends that table, aligned, and begins another. */
void screen_add_table(screen *s, int margin);

/* Appends a message as YAML that `rosgate call` reads back, unless it was cut for a terminal. */
void screen_add_yaml(screen *s, value content, int margin);

/* Appends a member of a tool's result under its key, with a list of objects as a table. */
void screen_add_member(screen *s, span key, value content, int margin);

/* Appends JSON, with escapes for the control codes that JSON lets stand. */
void screen_escape_json(buf *out, span json);

/* Writes one line to stderr, after "rosgate: ". */
void screen_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
