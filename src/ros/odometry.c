#include "ros/odometry.h"

#include "base/text.h"
#include "ros/transform.h"

#include <math.h>

bool odometry_is_type(const char *type_name)
{
    return strcmp(type_name, "nav_msgs/msg/Odometry") == 0 ||
           strcmp(type_name, "turtlesim/msg/Pose") == 0 ||
           strcmp(type_name, "turtlesim_msgs/msg/Pose") == 0;
}

static size_t namespace_size(const char *name)
{
    return (size_t)(strrchr(name, '/') - name) + 1;
}

/* Higher is better; 0 for a topic in a namespace to the side, which is another robot's. */
static int closeness(const char *topic, const char *command_topic)
{
    size_t its = namespace_size(topic), ours = namespace_size(command_topic);
    size_t shared = its < ours ? its : ours;
    if (strncmp(topic, command_topic, shared) != 0)
        return 0;
    return (int)shared * 4 + (its <= ours ? 2 : 0) + text_ends(topic, "/odom");
}

bool odometry_goes_with(const char *topic, const char *command_topic)
{
    return closeness(topic, command_topic) > 0;
}

const char *odometry_choose(const char *const *topics, size_t count, const char *command_topic)
{
    const char *best = NULL;
    int best_score = 0;
    bool ambiguous = false;
    for (size_t i = 0; i < count; i++) {
        int score = closeness(topics[i], command_topic);
        if (score > best_score) {
            best = topics[i];
            best_score = score;
            ambiguous = false;
        } else if (best && score == best_score) {
            size_t size = namespace_size(best);
            ambiguous |= namespace_size(topics[i]) != size || strncmp(topics[i], best, size) != 0;
        }
    }
    return ambiguous ? NULL : best;
}

const graph_entry *odometry_find(const graph *g, const char *command_topic)
{
    buf names = {0};
    for (size_t i = 0; i < g->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &g->entries[NAME_TOPIC][i];
        if (odometry_is_type(topic->type) && (topic->providers || !(g->parts & GRAPH_ENDS)))
            buf_add(&names, (const void *)&topic->name, sizeof topic->name);
    }
    const char *name =
        odometry_choose((const char *const *)names.data, names.size / sizeof name, command_topic);
    buf_free(&names);
    return name ? graph_find(g, NAME_TOPIC, name) : NULL;
}

static double number_at(value root, const char *path)
{
    return value_number(value_get(root, path));
}

static double length_at(value root, const char *path)
{
    double v[3];
    value_axes(value_get(root, path), v, 3);
    return hypot(hypot(v[0], v[1]), v[2]);
}

bool odometry_read(value root, odometry *out)
{
    value pose = value_get(root, "pose.pose");
    if (pose.kind == VALUE_NONE) {
        *out = (odometry){.x = number_at(root, "x"),
                          .y = number_at(root, "y"),
                          .yaw = number_at(root, "theta"),
                          .linear = fabs(number_at(root, "linear_velocity")),
                          .angular = fabs(number_at(root, "angular_velocity"))};
    } else {
        transform t = transform_read(pose);
        value twist = value_get(root, "twist.twist");
        double x = t.rotation[0], y = t.rotation[1], z = t.rotation[2], w = t.rotation[3];
        *out = (odometry){.x = t.translation[0],
                          .y = t.translation[1],
                          .z = t.translation[2],
                          .yaw = atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z),
                          .linear = length_at(twist, "linear"),
                          .angular = length_at(twist, "angular"),
                          .stamp = value_time(value_get(root, "header.stamp"))};
    }
    return isfinite(out->x + out->y + out->z + out->yaw);
}
