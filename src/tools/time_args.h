/* The arguments `at`, `from` and `to`, and the times in results that can be passed back to them. */
#pragma once

#include "tools/tool.h"

/* Whether the call names a time. */
bool time_args_given(const tool_call *t);

/*
 * Sets t->window from the call's times, on t->source, which must have an extent, and adds them to
 * the result. A span is all that is held unless it is given, and a moment the end. What is not
 * held is added as `missing`; if nothing is, the call fails with ERR_NOT_FOUND.
 */
status time_args_apply(tool_call *t, error *err);

/* Adds a time of t->source: seconds from a recording's start, or else epoch seconds. */
void tool_add_time(tool_call *t, const char *key, nanos time);
