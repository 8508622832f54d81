/*
 * One namespace of a ROS 2 system as a robot of its own: below /bot1, the topic /bot1/cmd_vel is
 * /cmd_vel, and nothing outside can be written. /tf, /tf_static, /clock, /map and /rosout are read
 * from outside unless the namespace has its own; a shared /rosout shows only this robot's lines.
 */
#pragma once

#include "link/link.h"

/* Replaces *link with one that owns it. `space` is canonical, and borrowed for the link's life. */
status namespaced_link_wrap(ros_link **link, const char *space, error *err);
