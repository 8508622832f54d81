/* A robot's own DDS network, joined directly. */
#pragma once

#include "link/link.h"

/* A link that has not joined yet, on settings that have passed dds_settings_check. */
status dds_link_new(const link_settings *settings, type_registry *types, ros_link **out,
                    error *err);
