#include "control/base_odometry.h"

#include "base/text.h"

#include <stdio.h>

enum { CANDIDATES_MAX = 64 };

typedef struct search {
    robot *robot;
    call *call;
    nanos deadline;
    const char *names[CANDIDATES_MAX];
    bool unpublished[CANDIDATES_MAX];
} search;

bool base_topic_is_unpublished(robot *r, call *c, const char *name, nanos deadline)
{
    graph *g = NULL;
    error unknown;
    if (robot_graph(r, c, GRAPH_TOPICS | GRAPH_ENDS, name, deadline, &g, &unknown))
        return false;
    const graph_entry *topic = graph_find(g, NAME_TOPIC, name);
    bool unpublished = (g->parts & GRAPH_ENDS) && (!topic || !topic->providers);
    graph_release(g);
    return unpublished;
}

static void ask_publishers(void *context, size_t index)
{
    search *s = context;
    s->unpublished[index] =
        base_topic_is_unpublished(s->robot, s->call, s->names[index], s->deadline);
}

void base_find_odometry(robot *r, call *c, const graph *topics, const char *command_topic,
                        nanos deadline, char out[ROS_NAME_MAX])
{
    search s = {r, c, .deadline = deadline};
    size_t count = 0, live = 0;
    for (size_t i = 0; i < topics->counts[NAME_TOPIC] && count < CANDIDATES_MAX; i++) {
        const graph_entry *topic = &topics->entries[NAME_TOPIC][i];
        if (odometry_is_type(topic->type) && odometry_goes_with(topic->name, command_topic))
            s.names[count++] = topic->name;
    }
    if (count > 1)
        run_side_by_side(count, 8, ask_publishers, &s);
    for (size_t i = 0; i < count; i++)
        if (!s.unpublished[i])
            s.names[live++] = s.names[i];
    const char *found = odometry_choose(s.names, live, command_topic);
    text_copy(out, ROS_NAME_MAX, span_of(found ? found : ""));
}

status base_resolve_odometry(robot *r, call *c, const char *command_topic, nanos deadline,
                             resolved_name *out, error *err)
{
    char name[ROS_NAME_MAX + 8];
    name_query query = {NAME_TOPIC, .name = name};
    graph *g = NULL;
    status rc = robot_graph(r, c, GRAPH_TOPICS, NULL, deadline, &g, err);
    if (ends_the_call(rc))
        return rc;
    if (g) {
        base_find_odometry(r, c, g, command_topic, deadline, name);
        const graph_entry *found = graph_find(g, NAME_TOPIC, name);
        query = (name_query){NAME_TOPIC, name, found ? found->type : NULL, .graph = g};
    } else {
        /* With no graph to search, the usual name is the only candidate. */
        int space = (int)(strrchr(command_topic, '/') - command_topic);
        snprintf(name, sizeof name, "%.*s/odom", space, command_topic);
        query.type_name = "nav_msgs/msg/Odometry";
    }
    rc = name[0]
             ? robot_resolve(r, c, query, deadline, out, err)
             : error_set(err, ERR_NOT_FOUND,
                         "no one odometry topic goes with %s. Name it in odom_topic, or publish "
                         "with a duration alone",
                         command_topic);
    graph_release(g);
    return rc;
}
