/* Values as people write them, alike in a flag, a variable and the file. Space around is ignored.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Each fails with ERR_INPUT and a text that follows the setting's name: "must be ...". */

/* 1, true, yes or on; 0, false, no or off; in any case. */
status word_switch(span text, bool *out, error *err);

/* A ROS domain. */
status word_domain(span text, int *out, error *err);

/* A budget for results. */
status word_budget(span text, size_t *out, error *err);

/* Seconds, or 0 for no limit. */
status word_wait(span text, double *out, error *err);

/* The seconds that the history keeps. */
status word_history(span text, double *out, error *err);
