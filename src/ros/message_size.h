/* Which messages are large, judged before any has come. */
#pragma once

#include "types/type.h"

/*
 * Whether messages of a type, named in full, can run to megabytes: images, clouds, maps, and any
 * type whose definition holds an unbounded array of bytes. `type` is NULL if there is no
 * definition.
 */
bool message_is_large(const char *type_name, const ros_type *type);
