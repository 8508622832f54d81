#include "link/native/endpoint.h"

#include "base/text.h"

#include <stdlib.h>

const action_part action_parts[ACTION_PARTS] = {
    [PART_GOAL] = {"/_action/send_goal", END_SERVER, "_SendGoal"},
    [PART_RESULT] = {"/_action/get_result", END_SERVER, "_GetResult"},
    [PART_FEEDBACK] = {"/_action/feedback", END_PUBLISHER, "_FeedbackMessage"},
    [PART_CANCEL] = {"/_action/cancel_goal", END_SERVER, "action_msgs/srv/CancelGoal"},
    [PART_STATUS] = {"/_action/status", END_PUBLISHER, "action_msgs/msg/GoalStatusArray"},
};

typedef struct texts {
    const char **items[7];
} texts;

static texts texts_of(ros_endpoint *e)
{
    return (texts){
        {&e->process, &e->node, &e->name, &e->type, &e->hash, &e->request_hash, &e->response_hash}};
}

ros_endpoint *endpoint_new(const ros_endpoint *model)
{
    ros_endpoint draft = *model;
    texts all = texts_of(&draft);
    size_t size = sizeof draft;
    for (size_t i = 0; i < COUNT(all.items); i++) {
        if (!*all.items[i])
            *all.items[i] = "";
        size += strlen(*all.items[i]) + 1;
    }
    ros_endpoint *e = malloc(size);
    if (!e)
        return NULL;
    char *at = (char *)(e + 1);
    for (size_t i = 0; i < COUNT(all.items); i++) {
        const char *text = *all.items[i];
        *all.items[i] = at;
        at = stpcpy(at, text) + 1;
    }
    *e = draft;
    return e;
}

ros_endpoint endpoint_copy(arena *memory, const ros_endpoint *model)
{
    ros_endpoint copy = *model;
    texts all = texts_of(&copy);
    for (size_t i = 0; i < COUNT(all.items); i++)
        *all.items[i] = **all.items[i] ? arena_copy(memory, span_of(*all.items[i])) : "";
    return copy;
}

void endpoint_add_to_graph(graph *g, const ros_endpoint *e, const char *name, const char *node)
{
    const action_part *goal = &action_parts[PART_GOAL];
    char action[ROS_NAME_MAX], type[ROS_NAME_MAX];
    graph_end end = {.kind = endpoint_is_topic(e) ? NAME_TOPIC : NAME_SERVICE,
                     .name = name,
                     .type = e->type,
                     .hash = e->hash,
                     .node = node,
                     .provides = e->kind == END_PUBLISHER || e->kind == END_SERVER,
                     .qos = e->qos};
    if (end.kind == NAME_SERVICE && text_ends(name, goal->suffix) &&
        text_ends(e->type, goal->type)) {
        text_copy(action, sizeof action, (span){name, strlen(name) - strlen(goal->suffix)});
        text_copy(type, sizeof type, (span){e->type, strlen(e->type) - strlen(goal->type)});
        end.kind = NAME_ACTION;
        end.name = action;
        end.type = type;
    }
    if (*end.name && !strstr(end.name, "/_action/"))
        graph_add_end(g, end);
}
