/*
 * Private to types/. A set holds one definition for each name. Definitions come in as drafts, which
 * only name the types that they use; linking a draft finds those, and makes it a finished type.
 * One thread at a time.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "types/type.h"

enum {
    DEFINITION_MAX = 4 << 20,   /* bytes of text */
    TYPE_DEPTH_MAX = 32,        /* types inside one another */
    TYPE_MEMBERS_MAX = 4096,    /* fields and constants of one type */
    TYPE_SPREAD_MAX = 50000,    /* fields, with those of each nested type wherever it is used */
    TYPE_VALUES_MAX = 16 << 20, /* the same, with each item of a fixed array */
};

/* What a type description adds to a kind for a string's bound, and for each step of ros_shape. */
enum { TYPE_ID_BOUNDED_STRING = 4, TYPE_ID_SHAPE = 48 };

/* The field that stands for the dummy byte of an empty type in descriptions and hashes. */
#define DUMMY_FIELD "structure_needs_at_least_one_member"

typedef struct draft {
    ros_type type; /* first, so that a type leads back to its draft */
    ros_field *fields;
    const char **uses; /* for each field, the name of its nested type or NULL */
    bool linking, linked;
    size_t depth, spread, values;
} draft;

typedef struct type_set {
    arena *memory;
    map drafts;
    /* Adds the draft of a name that the set lacks, or says why it cannot. May be NULL. */
    status (*load)(struct type_set *set, const char *name, error *err);
} type_set;

/* Adds a draft with room for its fields, for the caller to fill. ERR_DATA if the name is taken. */
status type_set_add(type_set *set, const char *name, size_t field_count, draft **out, error *err);

/* Lets the set use a finished type of another set, which must outlive it. */
status type_set_share(type_set *set, const ros_type *type, error *err);

/* Gives the finished type. ERR_DATA if it contains itself; ERR_LIMIT if it is too large. */
status type_set_link(type_set *set, const char *name, const ros_type **out, error *err);

/*
 * Adds drafts for the text of a .msg, .srv or .action file, as the folder in `name` says, with all
 * the parts that ROS generates. An error begins with `origin` and the line.
 */
status type_set_parse(type_set *set, const char *name, span text, const char *origin, error *err);

/* The same for text that has one section, whatever folder `name` is in. */
status type_set_parse_message(type_set *set, const char *name, span text, error *err);

/* The message, service or action whose file defines `name`, which may be a generated part. */
void type_owner(const char *name, char owner[ROS_NAME_MAX]);

/* Adds action `name` and its hidden types, around a goal, result and feedback added apart. */
status type_set_add_action(type_set *set, const char *name, error *err);

/* The length of the name that text begins with: a letter, then letters, digits and underscores. */
size_t identifier_size(span text);

/* Takes the first line off `rest`, however it ends. False when none is left. */
bool take_line(span *rest, span *line);

/*
 * Appends the value of a default or a constant as JSON. `python` is for the form in a type
 * description. False if the text is no value of that field.
 */
bool literal_to_json(buf *out, const ros_field *field, span text, bool python);
