/* The debug log that --verbose writes to stderr. Any thread. */
#pragma once

#include <stdbool.h>

/* Whether the log is on. It is set before any thread starts. */
extern bool log_enabled;

/*
 * Writes one line, with the time, if the log is on; otherwise the arguments are not evaluated.
 * Control codes are escaped, and passwords in URLs and after `password=` are masked, so a robot's
 * text may be passed as it is. A message's content goes through secrets_write_masked first.
 * It never blocks: a line that stderr has no room for is dropped, and counted in the next one.
 */
#define log_debug(...) (log_enabled ? log_write(__VA_ARGS__) : (void)0)

/* The slow path of log_debug. */
void log_write(const char *format, ...) __attribute__((format(printf, 1, 2)));
