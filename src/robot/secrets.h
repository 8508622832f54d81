/* Keeps passwords and tokens out of results, questions and the audit log. */
#pragma once

#include "types/value.h"

#define SECRET_MASK "***"

/* Whether a parameter or a field is named like a password, secret or token. */
bool name_is_secret(const char *name);

/* The same for a name in a message. */
bool value_names_secret(value name);

/* As value_write, masking members with such names, and `value` beside such a `name`. */
void secrets_write_masked(buf *out, const char *key, value v);
