/* What an MCP server offers. The protocol knows its tools, resources and prompts only from here. */
#pragma once

#include "base/call.h"
#include "base/json_writer.h"

#include <jansson.h>

typedef struct mcp_tool {
    const char *name, *title, *description;
    bool writes;     /* may change something, so it is cancelled as soon as the client leaves */
    bool idempotent; /* a write that is safe to repeat */
    bool urgent;     /* runs past the limit on calls, and to its end even if the client leaves */
    bool instant;    /* never waits, so it runs on the thread that read it */
} mcp_tool;

/* Every slot is set. They run on any thread, side by side, and add items to an open JSON array. */
typedef struct mcp_service {
    const char *name, *version, *instructions;
    void *context;

    /* Describes the tool at index. False past the last. */
    bool (*tool_at)(void *context, size_t index, mcp_tool *out);

    /* Writes the JSON Schema of that tool's arguments. */
    void (*write_schema)(void *context, size_t index, buf *out, const char *key);

    /* Runs a tool and adds its content blocks, on failure too. args may be NULL. */
    status (*call_tool)(void *context, size_t index, call *c, json_t *args, buf *content);

    /* Adds each resource, or each resource template. */
    void (*list_resources)(void *context, bool templates, buf *out);

    /* Adds a resource's contents. ERR_NOT_FOUND if there is none. */
    status (*read_resource)(void *context, call *c, const char *uri, buf *contents, error *err);

    /* Adds each prompt. */
    void (*list_prompts)(void *context, buf *out);

    /* Adds a prompt's messages without waiting. args is NULL, or an object of strings. */
    status (*get_prompt)(void *context, const char *name, json_t *args, buf *messages, error *err);

    /* The clients are gone: ends whatever they left running. Calls may still be under way. */
    void (*wind_down)(void *context);
} mcp_service;

/* Writes a text block. */
void mcp_write_text(buf *out, const char *key, span text);

/* Writes an image block from a file's bytes. */
void mcp_write_image(buf *out, const char *key, span bytes, const char *mime_type);
