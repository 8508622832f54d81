/* The audit log: JSON lines for each write, its outcome and each refusal. Each also goes into the
 * robot's history. Any thread. */
#pragma once

#include "control/gate.h"

/* Logs a write before it leaves, under the number of its call. ERR_REFUSED if the log cannot be
 * written. */
status audit_admission(const write_request *w, error *err);

/* Logs what came of the write of that call. `failure` is NULL if it went well. */
void audit_outcome(const write_request *w, uint64_t number, const error *failure);

/* Logs a refusal. */
void audit_refusal(const write_request *w, const char *reason);

/* Logs a stop, with its outcome, after the fact: nothing may hold such a write up. */
void audit_stop(const write_request *w, const error *failure);

/* Appends a write's content as JSON with its secrets masked, or nothing if it has none. */
void audit_add_content(buf *out, const write_request *w);
