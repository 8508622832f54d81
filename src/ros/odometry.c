#include "ros/odometry.h"

#include "base/text.h"

#include <math.h>

/* The path is summed in legs of this many metres, so that jitter on the spot is no distance. */
#define LEG 0.02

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

const graph_entry *odometry_find(const graph *g, const char *command_topic)
{
    const graph_entry *best = NULL;
    int best_score = 0;
    bool ambiguous = false;
    for (size_t i = 0; i < g->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &g->entries[NAME_TOPIC][i];
        int score = odometry_is_type(topic->type) ? closeness(topic->name, command_topic) : 0;
        if (score > best_score) {
            best = topic;
            best_score = score;
            ambiguous = false;
        } else if (best && score == best_score) {
            size_t size = namespace_size(best->name);
            ambiguous |=
                namespace_size(topic->name) != size || strncmp(topic->name, best->name, size) != 0;
        }
    }
    return ambiguous ? NULL : best;
}

static double number_at(value root, const char *path)
{
    return value_number(value_get(root, path));
}

static double length_at(value root, const char *path)
{
    value v = value_get(root, path);
    return hypot(hypot(number_at(v, "x"), number_at(v, "y")), number_at(v, "z"));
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
        value q = value_get(pose, "orientation");
        double x = number_at(q, "x"), y = number_at(q, "y"), z = number_at(q, "z");
        double w = number_at(q, "w");
        *out = (odometry){.x = number_at(pose, "position.x"),
                          .y = number_at(pose, "position.y"),
                          .z = number_at(pose, "position.z"),
                          .yaw = atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z),
                          .linear = length_at(root, "twist.twist.linear"),
                          .angular = length_at(root, "twist.twist.angular")};
    }
    return isfinite(out->x + out->y + out->z + out->yaw);
}

static double between(odometry a, odometry b)
{
    return hypot(hypot(a.x - b.x, a.y - b.y), a.z - b.z);
}

void travel_add(travel *t, odometry now)
{
    if (t->readings++ == 0)
        t->last = t->mark = now;
    double turned = remainder(now.yaw - t->last.yaw, 2 * M_PI), leg = between(t->mark, now);
    t->angle += turned;
    t->step = fmax(between(t->last, now), fabs(turned));
    t->distance = t->to_mark + leg;
    t->last = now;
    if (leg >= LEG) {
        t->mark = now;
        t->to_mark = t->distance;
    }
}
