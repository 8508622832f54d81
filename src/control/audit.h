/* The audit log: one JSON line for each write and each refusal. Any thread. */
#pragma once

#include "control/admit.h"

/* Appends a line, if there is a log. `refusal` is NULL for a write that was let through. */
status audit_write(const robot_settings *s, const write_request *w, const char *refusal,
                   error *err);

/* Appends a write's content as JSON with its secrets masked, or nothing if it has none. */
void audit_add_content(buf *out, const write_request *w);
