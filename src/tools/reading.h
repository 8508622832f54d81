/* What the reading tools share: where a call reads from, and for which window. */
#pragma once

#include "observe/listener.h"
#include "tools/result.h"
#include "tools/time_args.h"

/* Each chooses the call's source and window, and runs the tool: on t->robot, or on a bag. */
status tool_run_on_robot(tool_call *t, error *err);
status tool_run_on_bag(tool_call *t, error *err);

/* The robot's history as it stands, with no wait. False for a bag, or if nothing is held. */
bool tool_history(tool_call *t, data_source *out);

/* The same, brought up to date, and telling t->missing of its holes. The error says why not. */
status tool_require_history(tool_call *t, data_source *out, error *err);

/* Adds t->missing to the result, and empties it. */
void tool_add_missing(tool_call *t);

/* Whether the call reads the past, in which nothing is waited for. */
bool tool_reads_past(const tool_call *t);

/* The source that a call reads. */
data_source tool_source(const tool_call *t);

/* The window that it covers. `seconds` names its argument that says for how long to listen live. */
time_window tool_window(const tool_call *t, const char *seconds);

/* Looks up the one topic of a call, as listener_resolve_one does. */
status tool_resolve_topic(tool_call *t, time_window window, name_query query, listener *l,
                          error *err);

/* Closes a listener, and adds `dropped` to the result if any messages were. */
void tool_end_listening(tool_call *t, listener *l);
