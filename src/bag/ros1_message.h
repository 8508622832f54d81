/* Private to bag/. Turns ROS 1's definitions and messages into ROS 2's, which all else reads. */
#pragma once

#include "types/type.h"

/* Appends the ROS 2 form of the definition of `type_name`, with the types that it uses. */
void ros1_translate_definition(buf *out, const char *type_name, span text);

/* Appends a serialized message as CDR. False if the bytes are not exactly one such message. */
bool ros1_to_cdr(buf *out, const ros_type *type, span bytes);
