/*
 * Private to types/. The definitions in builtin/, one file a package. Each follows a line such as
 * `> sensor_msgs/msg/Range`. The first of a name is Jazzy's, where Jazzy has one; a later one names
 * the distributions in which it replaces the first: `> sensor_msgs/msg/Range humble`.
 */
#pragma once

#include "base/buf.h"

typedef enum distro { JAZZY, KILTED, LYRICAL, HUMBLE, DISTRO_COUNT } distro;

/* The distribution whose types are nearest to those of `name`, which may be NULL. */
distro distro_named(const char *name);

/* Gives the text of a message, service or action. False if it is not built in. */
bool builtin_find(const char *name, distro wanted, span *text);

/* Steps through the names, each once. Start from {0}; false at the end. */
bool builtin_next(span *name);
