/* The reference pages and shell completion, made from the tables that --help shows. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* What `rosgate generate` makes; ends with NULL. */
extern const char *const manual_kinds[];

/* Appends the text of that kind, which may be NULL. */
status manual_write(buf *out, const char *kind, error *err);

/* Append a completion script. */
void completion_write_bash(buf *out);
void completion_write_zsh(buf *out);
void completion_write_fish(buf *out);
