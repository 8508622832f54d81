/* The steps of a service call, for the files of robot/. Whoever writes passes the gate first. */
#pragma once

#include "robot/admit.h"
#include "robot/gate.h"
#include "robot/outgoing.h"

/* Whether a name is one of an action's hidden services or topics, and if so that action's name. */
bool name_split_action(const char *name, char action[ROS_NAME_MAX]);

/* Looks up a service. ERR_NOT_FOUND names the nearest ones. */
status service_resolve(robot *r, call *c, service_call what, nanos deadline, target *t, error *err);

/* Encodes a request, which the caller passes to outgoing_free in any case. */
status service_encode(robot *r, call *c, const target *t, value input, nanos deadline,
                      outgoing *request, error *err);

/* Sends it and waits. The caller frees *response. */
status service_send(robot *r, call *c, const target *t, const outgoing *request, nanos deadline,
                    sample **response, error *err);
