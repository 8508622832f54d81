/* Reads a YAML file strictly. Every error begins with the file and the line. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <yaml.h>

/* Follows a text that begins with !, which is a tag to YAML and a negation to people. */
#define NO_NEGATION                                                                                \
    "begins with !, and patterns have no negation. To make an exception, list the name under "     \
    "`deny`, which overrides `allow`"

typedef struct yaml_file {
    const char *path;
    arena *memory; /* for the texts handed out */
    yaml_document_t document;
    error *err;
} yaml_file;

/* A value with its key. The items of a list have the list's key. */
typedef struct entry {
    yaml_file *file;
    const char *key;
    yaml_node_t *node; /* NULL if the key is not there */
} entry;

/* Loads file->path and gives its root, with no node if it is empty. If OK, the caller closes it. */
status yaml_file_open(yaml_file *file, entry *root);
void yaml_file_close(yaml_file *file);

/* Replaces the file's error text with "path:line: key " and the rest. Returns the error. */
error *entry_format(entry e, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Records a bad value and evaluates to ERR_INPUT. */
#define entry_fail(e, ...) error_with(entry_format((e), __VA_ARGS__), ERR_INPUT)

/* Whether e is a mapping. */
bool entry_is_map(entry e);

/*
 * Checks that e is a mapping with no key twice. Unless `known` is NULL, each key must be in one of
 * its lists; it and they end with NULL.
 */
status entry_check_map(entry e, const char *const *const *known);

/* The value under a key of a mapping. */
entry entry_get(entry mapping, const char *key);

/* The members of a checked mapping, or the items of a list. A lone value is a list of one. */
size_t entry_count(entry e);
entry entry_at(entry e, size_t index);

/* Each leaves *out alone if the key is not there. A text is trimmed, and never empty. */
status entry_text(entry e, const char **out);
status entry_switch(entry e, bool *out);
status entry_number(entry e, double *out);

/* A path, with `~/` as the home directory and a relative one taken from the file's directory. */
status entry_path(entry e, const char **out);
