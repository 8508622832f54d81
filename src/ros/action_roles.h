/* What the actions of well-known stacks are for, by the last part of their names. No I/O. */
#pragma once

#include <stdbool.h>

/* Whether other actions' servers use it as one step of their goals, as Nav2's use follow_path. */
bool action_is_step(const char *name);

/* Whether it is one of those, or one of the actions that use them. */
bool action_is_known(const char *name);
