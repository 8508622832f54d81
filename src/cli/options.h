/* The command line, as typed. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum { EXIT_FAILED = 1, EXIT_WRONG_USE = 2 };

typedef enum flag_id {
    FLAG_ROSBRIDGE,
    FLAG_ZENOH,
    FLAG_DDS,
    FLAG_DDS_PEERS,
    FLAG_DDS_SERVER,
    FLAG_DDS_INTERFACE,
    FLAG_DDS_RANGE,
    FLAG_DDS_LOCALHOST,
    FLAG_DOMAIN,
    FLAG_BAG,
    FLAG_RECORDINGS,
    FLAG_READONLY,
    FLAG_TYPES,
    FLAG_MAX_OUTPUT,
    FLAG_MAX_WAIT,
    FLAG_HISTORY,
    FLAG_CONFIG,
    FLAG_VERBOSE,
    FLAG_HTTP,
    FLAG_IMAGE,
    FLAG_DEMO,
    FLAG_FAULT,
    FLAG_LISTEN,
    FLAG_ROBOTS,
    FLAG_SSH,
    FLAG_WATCH_SSH,
    FLAG_JSON,
    FLAG_ROBOT,
    FLAG_FOCUS,
    FLAG_FIELDS,
    FLAG_CONDITION,
    FLAG_ONCE,
    FLAG_MESSAGES,
    FLAG_LEVEL,
    FLAG_MATCH,
    FLAG_DURATION,
    FLAG_FROM,
    FLAG_TO,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_COUNT,
} flag_id;

/* One row, from which parsing, help, the man page and completion all come. */
typedef struct flag {
    const char *name;
    const char *value;    /* what it takes, or NULL; FILE, DIR and PATH are paths */
    const char *variable; /* that stands in for it, or NULL */
    const char *help;
    bool repeats;
    bool is_argument; /* a shell command gives it to its tool, under the same name */
} flag;

extern const flag flags[FLAG_COUNT];

/* Whether a flag's value names a file or a folder. */
bool flag_takes_path(const flag *row);

/* The texts are argv's. */
typedef struct options {
    const char *values[FLAG_COUNT]; /* NULL if not given, and "" for a flag that takes no value */
    const char **types;             /* each --types; ends with NULL */
    const char **words;             /* the command and what follows it; ends with NULL */
} options;

/*
 * Reads the flags, which may stand anywhere. ERR_INPUT names the first fault, and the rest of the
 * line is read all the same. The caller frees *out, after a failure too.
 */
status options_parse(int argc, char **argv, options *out, error *err);

/* Frees the contents of o. */
void options_free(options *o);
