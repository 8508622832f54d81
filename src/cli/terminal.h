/* What a call does for a person at a terminal. */
#pragma once

#include "base/buf.h"
#include "base/call.h"

/* Start from {.stop_fd, .lock}. */
typedef struct terminal {
    int stop_fd; /* readable once a question need not be answered */
    pthread_mutex_t lock;
    bool line_open; /* a line of progress is showing */
    nanos next_progress;
} terminal;

/* Hooks for a call whose owner is a terminal. They use stderr, and only if that is one. */
extern const call_hooks terminal_hooks;

/* Takes the line of progress away. */
void terminal_clear(terminal *t);

/* Appends compact JSON with indentation. A list of plain values stays on one line. */
void terminal_indent(buf *out, span json);

/* Appends text, for a cursor that is at `margin`, in lines that all begin there. */
void terminal_wrap(buf *out, span text, int margin, size_t width);
