/* The steps of a service call, for the files of robot/. Whoever writes passes the gate first. */
#pragma once

#include "control/admit.h"
#include "control/gate.h"
#include "observe/outgoing.h"

/* Whether a name is one of an action's hidden services or topics, and if so that action's name. */
bool name_split_action(const char *name, char action[ROS_NAME_MAX]);
