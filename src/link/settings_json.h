/* A link's settings as JSON, for another process that must reach the same robot. */
#pragma once

#include "link/link.h"

/* Writes them as an object. */
void link_settings_write(buf *out, const char *key, const link_settings *s);

/* Reads them back. The texts are in `memory`, which the caller checks for failure. */
link_settings link_settings_read(value object, arena *memory);

/* Write and read a list of texts that ends with NULL. A list that is NULL comes back empty. */
void json_write_texts(buf *out, const char *key, const char *const *list);
const char *const *json_read_texts(value list, arena *memory);

/* A string, or NULL for anything else. */
const char *json_read_text(value text, arena *memory);
