/* The link to a rosbridge WebSocket server. */
#pragma once

#include "link/link.h"

#define ROSBRIDGE_DEFAULT_URL "ws://localhost:9090"

/* A link to settings->rosbridge, not yet connected. ERR_INPUT for a bad URL. */
status rosbridge_link_new(const link_settings *settings, type_registry *types, ros_link **out,
                          error *err);
