/* Which bag a call reads, and what is said of a bag as a whole. */
#pragma once

#include "tools/tool.h"

/*
 * The path that the call's `bag`, or else --bag, stands for; NULL for a live robot. Where clients
 * are remote, a `bag` outside the recordings folder is ERR_REFUSED.
 */
status bag_access_path(tool_call *t, const char **out, error *err);

/* Adds the span, topics, counts and rates of t->recording. */
status bag_add_overview(tool_call *t, error *err);

/* Adds `count` and `rate_hz` for a topic of t->recording. */
status bag_add_count(tool_call *t, const char *topic, error *err);

/* Adds the bags in and below a folder. */
status bag_add_list(tool_call *t, const char *folder, error *err);

/* Adds `damage`, if t->recording has lost anything that the call may have needed. */
void bag_add_damage(tool_call *t);
