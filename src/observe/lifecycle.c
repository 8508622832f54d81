#include "observe/lifecycle.h"

#include "observe/services.h"

#include <stdio.h>

#define STATE_TYPE "lifecycle_msgs/srv/GetState"

bool lifecycle_is_offered(const graph *g, const char *node)
{
    char name[ROS_NAME_MAX + 16];
    snprintf(name, sizeof name, "%s/get_state", node);
    const graph_entry *service = graph_find(g, NAME_SERVICE, name);
    return service && (!*service->type || strcmp(service->type, STATE_TYPE) == 0);
}

status lifecycle_read(robot *r, call *c, const char *node, nanos deadline,
                      char state[STATE_TEXT_SIZE], error *err)
{
    char name[ROS_NAME_MAX + 16];
    sample *response = NULL;
    value root = {0};
    snprintf(name, sizeof name, "%s/get_state", node);
    status rc = robot_ask(r, c, name, STATE_TYPE, "{}", deadline, &response, err);
    if (rc == OK)
        rc = sample_open(response, &root, err);
    value_text(value_get(root, "current_state.label"), state, STATE_TEXT_SIZE);
    sample_free(response);
    return rc;
}
