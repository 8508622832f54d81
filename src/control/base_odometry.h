/* Finds the odometry of the base behind a command topic. Any thread. */
#pragma once

#include "observe/inbox.h"
#include "ros/odometry.h"

/* Whether a topic is known to have no publisher. */
bool base_topic_is_unpublished(robot *r, call *c, const char *name, nanos deadline);

/*
 * Writes its name to `out`, or "" if none or several could be it. `topics` is a graph with
 * GRAPH_TOPICS. A topic that nobody publishes is passed over, such as the /odom on which Nav2
 * waits.
 */
void base_find_odometry(robot *r, call *c, const graph *topics, const char *command_topic,
                        nanos deadline, char out[ROS_NAME_MAX]);

/* Reads the graph, finds the topic and looks it up. ERR_NOT_FOUND says what to do. */
status base_resolve_odometry(robot *r, call *c, const char *command_topic, nanos deadline,
                             resolved_name *out, error *err);
