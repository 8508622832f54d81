/* wait_for_message, as its two steps and as a watch that runs in the background. */
#pragma once

#include "observe/jobs.h"
#include "observe/summariser.h"
#include "tools/reading.h"
#include "types/condition.h"

/* What the tools that read one topic share. Start from {.tool = t}. */
typedef struct reading {
    tool_call *tool;
    listener listener;
    field_list fields;
    const char *hint; /* for a time-out, if messages came */
    summariser summariser;
    const char *lacking; /* why a path of `fields` was null in some message */
    condition *until;
    size_t lead_up; /* of how many earlier messages the condition's values are wanted */
    bool is_watch;  /* it waits so long that the link may have died unnoticed */
    bool matched;
} reading;

/* Subscribes, and then waits and writes the result. The caller closes the listener and the
 * summariser. */
status wait_begin(reading *r, error *err);
status wait_finish(reading *r, error *err);

extern const job_kind watch_jobs;

/* Each runs a call that has `background`, or `stop`. */
status watch_start(tool_call *t, error *err);
status watch_stop(tool_call *t, error *err);
