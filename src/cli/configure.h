/* Settles the settings: flags beat variables, which beat the file. */
#pragma once

#include "base/arena.h"
#include "cli/options.h"
#include "observe/settings.h"

/* Fills in *out, which lives as long as memory and argv. Touches no robot. */
status configure(const options *o, arena *memory, settings *out, error *err);

/* Turns the debug log on if the settings ask for it, and begins it with them. */
void configure_start_log(const options *o, const settings *s);

/* Only checks the settings. Unless max_wait is NULL, it gets theirs. */
status configure_check(const options *o, double *max_wait, error *err);
