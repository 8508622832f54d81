/* The configuration file, as docs/configuration.md describes it. */
#pragma once

#include "base/arena.h"
#include "observe/settings.h"

typedef struct config_file {
    robot_settings top;
    robot_settings *robots; /* each with its inherited policy, and only its own link keys */
    size_t robot_count;
    const char **types; /* ends with NULL; may be NULL */
    const char *recordings;
    size_t max_output, max_recording;
    history_settings history;
    double max_wait;
    bool verbose;
} config_file;

/* What holds with no file. */
config_file config_file_defaults(void);

/* Reads a file over the defaults in *out. An error names the file and the line. */
status config_file_read(const char *path, arena *memory, config_file *out, error *err);

/* ERR_INPUT, with a text that follows the setting's name, unless path is a directory. */
status config_check_directory(const char *path, error *err);
