/* Messages in the YAML that the `ros2` command takes, such as {linear: {x: 0.1}}. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Appends the text as JSON, which it may be already. ERR_INPUT says where it is malformed. */
status yaml_message_read(span text, buf *json, error *err);
