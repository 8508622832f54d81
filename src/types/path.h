/*
 * Field paths: `pose.pose.position`, `ranges[0]`, `ranges[-1]`, `ranges[0:10]`, `status[*].name`.
 * Slices are half-open and count from the end when negative, as in Python. In a message that names
 * its joints, `position[elbow]` and `position.elbow` are that joint's item.
 */
#pragma once

#include "base/arena.h"
#include "types/value.h"

enum { PATH_STEPS_MAX = 32, PATHS_MAX = 64 };

typedef struct path_step {
    enum { STEP_NAME, STEP_INDEX, STEP_SLICE, STEP_EACH, STEP_JOINT } kind;
    span name;
    int64_t from, to; /* an index is `from` */
} path_step;

typedef struct field_path {
    const char *text;
    const path_step *steps;
    size_t count;
    bool plural;     /* it goes on through a slice or `*`, and so names a list of values */
    bool in_summary; /* it begins with `summary` */
} field_path;

/* What paths are read from: a message, and an object whose member `summary` is about it, or none.
 */
typedef struct subject {
    value root, summary;
} subject;

/* The one of those two in which a path begins. */
static inline value path_root(const field_path *path, subject s)
{
    return path->in_summary && s.summary.kind ? s.summary : s.root;
}

/* Parses a path into memory. ERR_INPUT says where it is malformed. */
status path_parse(arena *memory, span text, field_path *out, error *err);

/* What a path leads to. kind is VALUE_NONE if that is not known. Any number is VALUE_FLOAT. */
typedef struct path_end {
    value_kind kind;
    bool many; /* several of that kind: an array, a slice or a plural path */
    bool open; /* it names a joint or the summary, so only a message can show that it is right */
} path_end;

/* Checks a path against a type. ERR_INPUT names the bad step and the nearest field. */
status path_check_type(const field_path *path, const ros_type *type, path_end *end, error *err);

/*
 * The same against one message, for when no definition is known. An empty array passes.
 * ERR_NOT_FOUND for a joint that this message lacks, and that another on its topic may have.
 */
status path_check_message(const field_path *path, value root, path_end *end, error *err);

/* The value of a path that is not plural; VALUE_NONE if the message has none there. */
value path_get(const field_path *path, value root);

/* Calls visit with each value that a path names, in order. A plural path gives one flat list. */
void path_visit(const field_path *path, value root, void (*visit)(void *context, value v),
                void *context);

/*
 * Those two for a caller that judges the numbers. The `ranges` of a scan are visited one by one,
 * and a beam outside the scan's own range is value_out_of_range().
 */
value path_get_reading(const field_path *path, value root);
void path_visit_readings(const field_path *path, value root, void (*visit)(void *context, value v),
                         void *context);
