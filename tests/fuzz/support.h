/* What the fuzz targets share. An input is a few lines that set the scene, then raw bytes. */
#pragma once

#include "tools/result.h"

/* Each target defines this. It runs once for each input. */
void fuzz(span input);

/* Ends the run as a crash would, unless `holds`. */
void require(bool holds, const char *property, span evidence);

/* Requires that another parser takes the text as one JSON value. */
void require_json(span text);

/* Requires that a failure has its code and a text. Returns whether code is OK. */
static inline bool succeeded(status code, const error *err)
{
    require(code == OK || (err->code == code && *err->text), "a failure is explained", span_of(""));
    return code == OK;
}

/* Takes the first line off `rest`. */
span take_first_line(span *rest);

/* The same as a C string in memory. */
const char *take_text(span *rest, arena *memory);

/* A built-in type, or one of probe_msgs; NULL if there is none of that name. */
const ros_type *known_type(span name);

/* Reads `cdr`, `json` or `cbor` on one line, a type's name on the next, and the message. */
message take_message(span rest);

/* Requires that a message is written as JSON, and that what encodes does so the same way again. */
void require_round_trip(const ros_type *type, value root);

/* Begins a result, and ends it, requiring that it is JSON and keeps to its budget. */
tool_call result_begin(tool_result *result, size_t budget);
void result_end(tool_call *t);
