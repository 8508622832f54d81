/* The reference pages, made from the tables that --help shows. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* What `rosgate generate` makes; ends with NULL. */
extern const char *const manual_kinds[];

/* Appends the text of that kind, which may be NULL. */
status manual_write(buf *out, const char *kind, error *err);
