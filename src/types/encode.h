/* Checks a message against its type, and writes it for the wire. */
#pragma once

#include "types/value.h"

typedef struct encode_options {
    /*
     * FORMAT_CDR writes every field, taking the type's defaults for those left out. FORMAT_JSON
     * writes what rosbridge takes: the fields given, in their exact kinds, with bare NaN and
     * Infinity, and an explicit zero for each header stamp left out, which the bridge would fill.
     */
    message_format format;
    /* Gives the time for a field set to "now". Called only when needed; NULL means our own. */
    status (*now)(void *context, nanos *time, error *err);
    void *context;
    bool stamp;       /* a header.stamp that was left out counts as "now" */
    bool null_is_nan; /* the input came from a robot, whose null is a float that was not finite */
    bool unit_rotations; /* a quaternion that is far from unit length is refused */
} encode_options;

/*
 * Appends `input` to out as a message of `type`. Strict: an unknown or repeated field, a wrong
 * kind, a number out of range or a wrong length is ERR_INPUT, with the field's path and the nearest
 * name. Takes numbers and objects inside strings, "NaN", "Infinity" and "-Infinity", and base64 or
 * number lists for bytes; also angles for a quaternion, seconds for a duration and a constant's
 * name. VALUE_NONE is an empty message. ERR_UNSUPPORTED for a value that rosbridge would drop: a
 * bounded or wide string other than the default. A failure appends nothing.
 */
status encode_message(buf *out, const ros_type *type, value input, encode_options options,
                      error *err);

/* The same for input that is JSON text. */
status encode_text(buf *out, const ros_type *type, span json, encode_options options, error *err);
