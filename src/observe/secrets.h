/* Keeps passwords and tokens out of results, questions and the audit log. */
#pragma once

#include "base/secret_text.h"
#include "link/sample.h"

/* name_is_secret, for a name in a message. */
bool value_names_secret(value name);

/* As jw_span, masking what secret_text_mask finds. Returns whether it masked anything. */
bool secrets_write_text(buf *out, const char *key, span text);

/* The same for value_write. It also masks members with secret names, and `value` beside one. */
bool secrets_write_masked(buf *out, const char *key, value v);

/* Whether a topic's type, named in full, carries the values of parameters. */
bool type_holds_parameters(const char *type_name);

/* The same for a topic, whose type may be unknown. */
bool topic_holds_parameters(const char *name, const char *type_name);

/* Takes a message of such a type, and returns it or a masked copy. NULL if neither can be had. */
sample *secrets_mask_sample(sample *s);
