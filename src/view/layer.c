#include "view/layer.h"

#include "base/text.h"
#include "observe/tf_feed.h"
#include "ros/cloud.h"
#include "ros/odometry.h"
#include "types/scan_limits.h"

#include <math.h>

enum { POINTS_MAX = 4000000 };

layer_kind layer_kind_of(const char *topic, const char *type_name)
{
    static const struct {
        const char *type_name;
        layer_kind kind;
    } kinds[] = {
        {"sensor_msgs/msg/PointCloud2", LAYER_CLOUD},
        {"sensor_msgs/msg/LaserScan", LAYER_SCAN},
        {"nav_msgs/msg/Path", LAYER_PATH},
        {"geometry_msgs/msg/PolygonStamped", LAYER_FOOTPRINT},
        {"geometry_msgs/msg/PoseStamped", LAYER_POSE},
        {"geometry_msgs/msg/PoseWithCovarianceStamped", LAYER_POSE},
    };
    if (strcmp(type_name, "nav_msgs/msg/OccupancyGrid") == 0)
        return strstr(topic, "costmap") ? LAYER_COSTMAP : LAYER_MAP;
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (strcmp(type_name, kinds[i].type_name) == 0)
            return kinds[i].kind;
    return odometry_is_type(type_name) ? LAYER_ODOMETRY : LAYER_KINDS;
}

const char *layer_kind_text(layer_kind kind)
{
    static const char *const names[] = {"map",       "costmap", "cloud",    "scan",   "path",
                                        "footprint", "pose",    "odometry", "unknown"};
    return names[kind];
}

bool layer_is_sensor(const layer *l)
{
    return l->kind == LAYER_SCAN || l->kind == LAYER_CLOUD;
}

status layer_take(layer *l, sample *s, error *err)
{
    value root;
    status rc = sample_open(s, &root, err);
    if (rc) {
        sample_free(s);
        return rc;
    }
    sample_free(l->sample);
    l->sample = s;
    l->root = root;
    char frame[ROS_NAME_MAX] = "world"; /* turtlesim's pose has no header */
    value header = value_get(root, "header");
    if (header.kind != VALUE_NONE)
        value_text(value_get(header, "frame_id"), frame, sizeof frame);
    text_copy(l->frame, sizeof l->frame, span_of(tf_plain_name(frame)));
    l->stamp = value_time(value_get(header, "stamp"));
    return OK;
}

/* Leaves out a point that is not finite, or is further off than any map reaches. */
static inline void add_point(layer *l, const transform *to_scene, const double point[3])
{
    double p[3];
    transform_point(to_scene, point, p);
    if (!(fabs(p[0]) + fabs(p[1]) + fabs(p[2]) < 1e8))
        return;
    if (!l->points.size)
        l->anchor = (spot){p[0], p[1]};
    layer_point kept = {(float)(p[0] - l->anchor.x), (float)(p[1] - l->anchor.y), (float)p[2]};
    buf_add(&l->points, &kept, sizeof kept);
}

static double number_at(value v, const char *path)
{
    return value_number(value_get(v, path));
}

static void read_scan(layer *l, const transform *to_scene)
{
    double first = number_at(l->root, "angle_min"), step = number_at(l->root, "angle_increment");
    scan_limits limits;
    scan_limits_read(l->root, &limits);
    value ranges = value_slice(value_get(l->root, "ranges"), 0, POINTS_MAX);
    for (value_walk w = value_items(ranges); value_next(&w);) {
        double range = value_number(w.item), angle = first + (double)w.index * step;
        l->too_close += range == -INFINITY;
        if (isfinite(range) && !scan_is_out_of_range(limits, range))
            add_point(l, to_scene, (double[]){range * cos(angle), range * sin(angle), 0});
    }
}

static status read_cloud(layer *l, const transform *to_scene, error *err)
{
    cloud c;
    status rc = cloud_open(l->root, &c, err);
    if (rc)
        rc = error_set(err, rc, "It cannot be read: %s.", err->text);
    else if (c.count > POINTS_MAX)
        rc = error_set(err, ERR_DATA, "It has %zu points; the limit is %d.", c.count, POINTS_MAX);
    else
        buf_reserve(&l->points, c.count * sizeof(layer_point));
    for (size_t i = 0; rc == OK && i < c.count; i++) {
        double point[3];
        if (cloud_point(&c, i, point))
            add_point(l, to_scene, point);
    }
    cloud_close(&c);
    return rc;
}

static void add_pose(layer *l, const transform *to_scene, transform pose)
{
    size_t before = l->points.size;
    add_point(l, to_scene, pose.translation);
    if (l->points.size > before)
        l->pose = transform_join(*to_scene, transform_normalized(pose));
}

static status read_path(layer *l, const transform *to_scene, error *err)
{
    for (value_walk w = value_items(value_get(l->root, "poses")); value_next(&w);)
        add_pose(l, to_scene, transform_read(value_get(w.item, "pose")));
    return l->points.size ? OK : error_set(err, ERR_DATA, "The path is empty.");
}

static status read_polygon(layer *l, const transform *to_scene, error *err)
{
    for (value_walk w = value_items(value_get(l->root, "polygon.points")); value_next(&w);)
        add_point(
            l, to_scene,
            (double[]){number_at(w.item, "x"), number_at(w.item, "y"), number_at(w.item, "z")});
    return l->points.size ? OK : error_set(err, ERR_DATA, "The polygon is empty.");
}

static status read_pose(layer *l, const transform *to_scene, error *err)
{
    odometry o;
    if (odometry_read(l->root, &o))
        add_pose(l, to_scene, transform_on_ground(o.x, o.y, o.yaw));
    else
        add_pose(l, to_scene, transform_read(value_get(l->root, "pose")));
    return l->points.size ? OK : error_set(err, ERR_DATA, "The pose is not finite.");
}

static status read_layer(layer *l, const transform *to_scene, error *err)
{
    status rc = OK;
    switch (l->kind) {
    case LAYER_MAP:
    case LAYER_COSTMAP:
        rc = grid_open(l->root, &l->grid, err);
        l->grid.origin = transform_join(*to_scene, l->grid.origin);
        return rc;
    case LAYER_CLOUD:
        return read_cloud(l, to_scene, err);
    case LAYER_SCAN:
        read_scan(l, to_scene);
        return OK;
    case LAYER_PATH:
        return read_path(l, to_scene, err);
    case LAYER_FOOTPRINT:
        return read_polygon(l, to_scene, err);
    default:
        return read_pose(l, to_scene, err);
    }
}

status layer_place(layer *l, transform to_scene, error *err)
{
    l->pose = to_scene;
    status rc = read_layer(l, &to_scene, err);
    if (l->points.failed)
        rc = error_memory(err);
    l->placed = rc == OK;
    return rc;
}

void layer_free(layer *l)
{
    sample_free(l->sample);
    buf_free(&l->grid.scratch);
    buf_free(&l->points);
}
