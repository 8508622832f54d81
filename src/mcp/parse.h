/* Turns a client's JSON into a tree, within limits that are checked before any of it is built. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#include <jansson.h>

enum { MESSAGE_BYTES_MAX = 16 << 20, MESSAGE_VALUES_MAX = 500000, MESSAGE_DEPTH_MAX = 100 };

typedef struct parsed_json {
    json_t *root;  /* the caller's to release; NULL on failure */
    span id;       /* the text of the outer object's "id", on failure too; empty if unreadable */
    size_t weight; /* roughly the bytes that the tree holds */
} parsed_json;

/*
 * Parses one JSON value. An integer past int64 becomes a string of its digits. ERR_LIMIT past a
 * limit, and ERR_INPUT if the text is not JSON or repeats a key.
 */
status json_parse(span text, parsed_json *out, error *err);

/* The string in a value; NULL if it is no string, or holds a NUL that would hide its end. */
const char *json_text(const json_t *item);

/* The same for an object's member. */
const char *json_member_text(const json_t *object, const char *key);
