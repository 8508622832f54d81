/*
 * Conditions on a message, such as `min(ranges) < 0.5 and header.frame_id == "laser"`.
 * docs/reading.md has the grammar. A comparison with a missing value, NaN or a beam outside its
 * scan's range is neither true nor false, and nor is its `not`.
 */
#pragma once

#include "types/path.h"

enum { CONDITION_SIZE_MAX = 2000, CONDITION_DEPTH_MAX = 32 };

typedef struct condition condition;

/* Parses a condition into memory. ERR_INPUT says where it is malformed. */
status condition_parse(arena *memory, const char *text, condition **out, error *err);

/*
 * Checks every path, and that like is compared with like, before any message has come. ERR_INPUT
 * names the fault. With a NULL type it passes, and condition_test finds the fault.
 */
status condition_check(const condition *c, const ros_type *type, error *err);

/* Whether some path of it begins with `summary`. Accepts NULL. */
bool condition_reads_summary(const condition *c);

/*
 * Tests one message. ERR_INPUT if the condition does not fit it, and ERR_NOT_FOUND if it does not
 * hold and names a joint that the message lacks. Any thread.
 */
status condition_test(const condition *c, subject of, bool *holds, error *err);

/* Writes an object with the value that each path or function has in this message. */
void condition_write_values(buf *out, const char *key, const condition *c, subject of);
