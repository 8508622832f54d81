/* Tells secrets by their names, and finds them inside text. */
#pragma once

#include "base/buf.h"

#define SECRET_MASK "***"

/*
 * Whether a parameter or a field is named like a password, a key or a token. The name's words
 * decide: `mqtt.pass` and `apiKey` are secrets, and `low_pass`, `bypass` and `max_tokens` are not.
 */
bool name_is_secret(const char *name);

/*
 * Appends text with the password of each URL masked, and each value that follows a secret's name,
 * as in `?token=abc` or `"password": "abc"`. Returns whether it masked anything.
 */
bool secret_text_mask(buf *out, span text);
