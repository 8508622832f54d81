#include "diagnose/roles.h"

#include "base/text.h"
#include "ros/message_size.h"

#include <stdio.h>

const char *name_leaf(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

span name_parent(const char *name)
{
    const char *slash = strrchr(name, '/');
    return (span){name, slash ? (size_t)(slash - name) : 0};
}

bool name_is_under(const char *name, span space)
{
    return strncmp(name, space.data, space.size) == 0 &&
           (name[space.size] == '/' || name[space.size] == '\0');
}

static bool holds_any(const char *text, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

bool name_is_order(const char *name)
{
    static const char *const words[] = {"cmd",      "command", "target",   "goal",
                                        "setpoint", "desired", "reference"};
    return holds_any(name, words, COUNT(words));
}

bool name_is_mission(const char *action)
{
    static const char *const words[] = {"navigate", "waypoints", "move_action"};
    return holds_any(name_leaf(action), words, COUNT(words));
}

bool name_is_step(const char *action)
{
    static const char *const words[] = {"_path", "trajectory", "drive_on_heading"};
    return name_is_recovery(action) || holds_any(name_leaf(action), words, COUNT(words));
}

bool name_is_recovery(const char *action)
{
    const char *leaf = name_leaf(action);
    return strcmp(leaf, "spin") == 0 || strcmp(leaf, "backup") == 0 || strcmp(leaf, "wait") == 0;
}

bool node_is_onlooker(const char *node)
{
    static const char *const words[] = {"rosbridge", "rosapi",   "rviz",         "rqt",
                                        "foxglove",  "ros2cli",  "rosbag2_rec",  "plotjuggler",
                                        "rosgate",   "rosboard", "zenoh_bridge", "web_video"};
    return holds_any(name_leaf(node), words, COUNT(words));
}

bool node_is_helper(const char *node)
{
    static const char *const words[] = {
        "transform_listener",
        "_rclcpp_node",
        "_private",
        "launch_ros",
        "moveit",
        "spawner",
        "static_transform",
        "interactive_marker",
        "parameter_bridge",
        "gz_bridge",
        "_client",
    };
    return node_is_onlooker(node) || name_is_hidden(node) ||
           holds_any(name_leaf(node), words, COUNT(words));
}

bool topic_is_sensor(const graph_entry *topic)
{
    static const char *const types[] = {
        SCAN_TYPE,
        JOINTS_TYPE,
        ODOMETRY_TYPE,
        "sensor_msgs/msg/Imu",
        "sensor_msgs/msg/NavSatFix",
        "sensor_msgs/msg/Range",
    };
    for (size_t i = 0; i < COUNT(types); i++)
        if (strcmp(topic->type, types[i]) == 0)
            return !name_is_order(topic->name);
    return false;
}

bool topic_is_bulky(const graph_entry *topic)
{
    return text_starts(topic->type, "sensor_msgs/") && message_is_large(topic->type, NULL);
}

size_t topic_takers(const graph_entry *topic)
{
    size_t count = 0;
    for (size_t i = 0; topic && i < topic->users; i++)
        count += !node_is_onlooker(topic->ends[topic->providers + i].node);
    return count;
}

bool topic_has_end(const graph_entry *topic, const char *node, bool provides)
{
    for (size_t i = 0; topic && *node && i < topic->providers + topic->users; i++)
        if (topic->ends[i].provides == provides && strcmp(topic->ends[i].node, node) == 0)
            return true;
    return false;
}

void name_list_add(name_list *list, const char *name)
{
    enum { NAMED = 3 };
    if (list->previous && strcmp(list->previous, name) == 0)
        return;
    list->previous = name;
    char *at = list->text + list->named_size;
    size_t room = sizeof list->text - list->named_size;
    if (++list->count > NAMED) {
        snprintf(at, room, " and %zu more", list->count - NAMED);
        return;
    }
    snprintf(at, room, "%s%.90s", list->count > 1 ? ", " : "", *name ? name : "a node");
    list->named_size = strlen(list->text);
}

name_list topic_publisher_list(const graph_entry *topic)
{
    name_list list = {0};
    for (size_t i = 0; topic && i < topic->providers; i++)
        name_list_add(&list, topic->ends[i].node);
    return list;
}

name_list topic_taker_list(const graph_entry *topic)
{
    name_list list = {0};
    for (size_t i = 0; topic && i < topic->users; i++)
        if (!node_is_onlooker(topic->ends[topic->providers + i].node))
            name_list_add(&list, topic->ends[topic->providers + i].node);
    return list;
}
