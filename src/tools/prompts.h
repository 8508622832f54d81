/* Ready-made requests for the common jobs, which a client offers as commands. */
#pragma once

#include "control/fleet.h"

#include <jansson.h>

typedef struct prompt_arg {
    const char *name, *description;
    const char *label; /* comes before the value, at the end of the text */
    bool required;
} prompt_arg;

typedef struct prompt {
    const char *name, *description, *text;
    prompt_arg arg;
} prompt;

/* The prompt at index, or NULL past the last. */
const prompt *prompt_at(size_t index);

/* The argument at index, or NULL past the last. `robot` is one for a fleet of several. */
const prompt_arg *prompt_arg_at(const prompt *which, const fleet *f, size_t index);

/* Appends a prompt's text. args is NULL, or an object of strings. */
status prompt_get(const fleet *f, const char *name, json_t *args, buf *text, error *err);
