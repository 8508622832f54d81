/* What a person would read off a scan, a cloud, a grid, an image or a pose. */
#pragma once

#include "types/value.h"

/* Writes a short object under key, or nothing for any other message. It goes by the fields. */
void summary_write(buf *out, const char *key, value root);
