/* What an agent is told: at the start, and in ready-made requests that a client offers as commands.
 */
#pragma once

#include "control/fleet.h"

#include <jansson.h>

typedef struct prompt_arg {
    const char *name, *description;
    const char *label; /* comes before the value, at the end of the text */
    bool required;
} prompt_arg;

/* What can be done with this rosgate. */
typedef enum serving { SERVING_LIVE, SERVING_READONLY, SERVING_BAG, SERVINGS } serving;

typedef struct prompt {
    const char *name, *description;
    const char *texts[SERVINGS]; /* where one is NULL, the one before it holds */
    prompt_arg arg;
} prompt;

/* The server's instructions, which name only what works with this fleet. */
const char *prompt_instructions(const fleet *f);

/* The prompt at index, or NULL past the last. */
const prompt *prompt_at(size_t index);

/* The argument at index, or NULL past the last. `robot` is one for a fleet of several. */
const prompt_arg *prompt_arg_at(const prompt *which, const fleet *f, size_t index);

/* Appends a prompt's text. args is NULL, or an object of strings. */
status prompt_get(const fleet *f, const char *name, json_t *args, buf *text, error *err);
