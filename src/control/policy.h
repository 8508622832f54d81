/* What a configured policy says about a name. No I/O. */
#pragma once

#include "observe/settings.h"

/* The key of a kind under `allow`, `deny` and `confirm`: "topics" and so on. */
const char *write_kind_key(write_kind kind);

/* "topic", "service", "action", "parameter" or "zenoh key". */
const char *write_kind_text(write_kind kind);

/*
 * The first pattern that matches, or NULL. A pattern may leave out a ROS name's first slash, and
 * may include the robot's namespace.
 */
const char *patterns_find(const robot_settings *s, const patterns *list, const char *name);

/*
 * The limits that hold on a topic: those of the first entry that matches, where a later one can
 * lower a limit that it leaves out. *pattern is the last entry to set a speed, the first, or NULL.
 */
speed_limits policy_limits(const robot_settings *s, const char *topic, const char **pattern);

/* Whether stop_robot leaves an action's goals alone. type_name may be "". */
bool policy_spares(const robot_settings *s, const char *action, const char *type_name);

/* Calls visit for each pattern that matches nothing in a graph, with the key that it is under. */
void policy_visit_idle(const robot_settings *s, const graph *g,
                       void (*visit)(void *context, const char *key, const char *pattern),
                       void *context);
