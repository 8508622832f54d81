#include "ros/message_size.h"

enum { SEARCH_STEPS = 20000 }; /* a robot's type may use another many times over */

static bool holds_blob(const ros_type *type, int *steps)
{
    for (size_t i = 0; type && i < type->field_count && (*steps)++ < SEARCH_STEPS; i++) {
        const ros_field *field = &type->fields[i];
        if ((field->shape == ROS_SEQUENCE && ros_kind_size(field->kind) == 1) ||
            holds_blob(field->nested, steps))
            return true;
    }
    return false;
}

bool message_is_large(const char *type_name, const ros_type *type)
{
    static const char *const known[] = {
        "sensor_msgs/msg/Image",      "sensor_msgs/msg/CompressedImage",
        "sensor_msgs/msg/PointCloud", "sensor_msgs/msg/PointCloud2",
        "nav_msgs/msg/OccupancyGrid", "nav2_msgs/msg/Costmap",
    };
    for (size_t i = 0; i < COUNT(known); i++)
        if (strcmp(type_name, known[i]) == 0)
            return true;
    int steps = 0;
    return holds_blob(type, &steps);
}
