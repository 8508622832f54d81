/*
 * The name under which this process appears as a ROS node. A link never counts the endpoints of
 * that node among the robot's, also where they belong to a lost session or to another process.
 */
#pragma once

enum { NODE_NAME_SIZE = 24 };

/* Such as "/rosgate_3fa2b4c1". It is random, and stays the same from the first call. Any thread. */
const char *link_node_name(void);

/* For a process that acts for another: takes its name. Call it before any link is made. */
void link_adopt_node_name(const char *name);
