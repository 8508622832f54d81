/*
 * The reading tools as streams, for the shell. They are not offered over MCP. Each subscribes once,
 * and hands what it reads to call_deliver, one JSON object at a time, until the call is cancelled
 * or its span ends. An object with `hint` is a remark, and no data. The result is `unmet` if there
 * was no data.
 */
#pragma once

#include "tools/tool.h"

/* Delivers {time, message}. */
extern const tool follow_topic;

/* Delivers {topics}, as get_topic_stats has them: each second, or once for a span of the past. */
extern const tool follow_rates;

/* Delivers {time, level, node, message}, with `count` for a repeated line of the history. */
extern const tool follow_logs;

/* Delivers the entries of get_events. Live, it needs the history, and looks at that each second. */
extern const tool follow_events;

#define FOLLOW_DURATION                                                                            \
    {"duration", ARG_NUMBER, .description = "End after this many seconds", .min = 0.1, .max = 1e7}
