/* Every tool, and the one way to run one. */
#pragma once

#include "tools/result.h"

/* The tool at index, in a fixed order, or NULL past the last. */
const tool *tool_at(size_t index);

/* The tool of that name. The error names the nearest one. */
status tool_find(const char *name, const tool **out, error *err);

/*
 * The argument at index, or NULL past the last: the tool's own, then the shared ones. `robot` is
 * among them only for a fleet of several. f may be NULL.
 */
const tool_arg *tool_arg_at(const tool *which, const fleet *f, size_t index);

/* Appends an argument's description, with its default and its range. */
void tool_arg_describe(buf *out, const tool_arg *arg);

/* Writes the JSON Schema of a tool's arguments. */
void tool_write_schema(buf *out, const char *key, const tool *which, const fleet *f);

/*
 * Checks the arguments, which may be NULL and are not changed, and runs the tool on this thread.
 * There is always a result, which the caller frees.
 */
void tool_run(const tool *which, fleet *f, call *c, json_t *args, tool_result *result);
