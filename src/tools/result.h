/* What a tool gives back. */
#pragma once

#include "tools/tool.h"

typedef struct tool_result {
    status code;
    bool wrong_call;        /* the arguments did not fit the tool's row */
    buf text;               /* one JSON object */
    buf image;              /* a file's bytes, or empty */
    const char *image_type; /* its MIME type */
} tool_result;

/* Adds a robot's message to the result, within the budget. */
void result_add_message(tool_call *t, const char *key, value content);

/* Gives the result its picture, taking the contents of `image`. */
void result_take_image(tool_call *t, buf *image, const char *mime_type);

/* Adds `link`, and `domain` where it is known: every write says where it went. */
void result_add_link(tool_call *t);

/* Records how the tool ended, closes the object and fits it to the budget. */
void result_finish(tool_call *t, status code, const error *err);

/* Frees the contents of a result. */
void result_free(tool_result *result);
