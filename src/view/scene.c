#include "view/scene.h"

#include "base/text.h"
#include "ros/odometry.h"

#include <math.h>

/* A transform this close to a scan's stamp will do, and one this far off is not worth awaiting. */
#define GAP_HARMLESS (50 * MILLISECOND)
#define GAP_HOPELESS (300 * MILLISECOND)

#define MAP_REACH_M 10.0

/* The first layer of a kind that has a message and a frame, or NULL. */
static const layer *find_layer(const scene *s, layer_kind kind)
{
    for (const layer *l = s->layers; l < s->layers + s->count; l++)
        if (l->kind == kind && l->sample && *l->frame)
            return l;
    return NULL;
}

bool scene_has_topic(const scene *s, const char *topic)
{
    for (size_t i = 0; i < s->count; i++)
        if (strcmp(s->layers[i].topic, topic) == 0)
            return true;
    return false;
}

static const tf_frame *find_base(const scene *s)
{
    static const char *const usual[] = {"base_link", "base_footprint"}; /* REP 105 and 120 */
    for (size_t i = 0; i < COUNT(usual); i++)
        if (tf_find(&s->tf, usual[i]))
            return tf_find(&s->tf, usual[i]);
    const layer *odom = find_layer(s, LAYER_ODOMETRY);
    char child[ROS_NAME_MAX];
    value_text(value_get(odom ? odom->root : (value){0}, "child_frame_id"), child, sizeof child);
    const tf_frame *base = tf_find(&s->tf, child);
    for (size_t i = 0; !base && i < COUNT(usual); i++) {
        for (size_t j = 0; j < tf_count(&s->tf); j++) {
            if (!text_ends(tf_at(&s->tf, j)->name, usual[i]))
                continue;
            if (base) /* several robots share this TF, and nothing says which is ours */
                return NULL;
            base = tf_at(&s->tf, j);
        }
    }
    return base;
}

/* The frame in which a robot without a map moves: its odometry's, or else the root. */
static const char *ground_frame(const tf_frame *base)
{
    const tf_frame *root = tf_root(base);
    for (const tf_frame *f = base; root && f != root; f = f->parent)
        if (text_ends(f->name, "odom"))
            return f->name;
    return root ? root->name : base->name;
}

static status locate(const scene *s, const char *frame, const layer *l, tf_answer *out, error *err)
{
    if (!*l->frame)
        return error_set(err, ERR_DATA, "its header.frame_id is empty.");
    return tf_lookup(&s->tf, frame, l->frame, layer_is_sensor(l) ? l->stamp : TF_LATEST, out, err);
}

static const char *choose_frame(const scene *s, const tf_frame *base)
{
    if (s->asked_frame)
        return s->asked_frame;
    const layer *first = NULL;
    for (layer_kind kind = 0; !first && kind < LAYER_KINDS; kind++)
        first = find_layer(s, kind);
    if (first && first->kind <= LAYER_COSTMAP)
        return first->frame;
    const layer *path = find_layer(s, LAYER_PATH);
    const char *frame = path ? path->frame : base ? ground_frame(base) : NULL;
    tf_answer answer;
    error ignored;
    /* What a sensor sees says more, even on its own, than an empty frame would. */
    if (first && (!frame || (layer_is_sensor(first) && locate(s, frame, first, &answer, &ignored))))
        return first->frame;
    return frame;
}

bool scene_is_whole(const scene *s)
{
    const tf_frame *base = find_base(s);
    const char *frame = choose_frame(s, base);
    tf_answer answer;
    error ignored;
    if (!base || tf_lookup(&s->tf, frame, base->name, TF_LATEST, &answer, &ignored))
        return false;
    /* Static transforms come first. A frame chosen from them alone may yet get a parent. */
    if (answer.is_static && !s->asked_frame && !find_layer(s, LAYER_MAP))
        return false;
    for (const layer *l = s->layers; l < s->layers + s->count; l++) {
        if (!l->sample || !*l->frame || l->kind == LAYER_ODOMETRY)
            continue;
        if (locate(s, frame, l, &answer, &ignored))
            return false;
        /* Waiting brings a later transform, or a later scan; a cloud is taken only once. */
        nanos gap = l->kind == LAYER_SCAN && answer.gap > 0 ? answer.gap : -answer.gap;
        if (layer_is_sensor(l) && gap > GAP_HARMLESS && gap < GAP_HOPELESS)
            return false;
    }
    return true;
}

/* Lets odometry stand in for a transform that TF lacks. Returns its topic if it does. */
static const char *adopt_odometry(scene *s)
{
    const layer *l = find_layer(s, LAYER_ODOMETRY);
    const tf_frame *base = find_base(s);
    odometry o;
    if (!l || !odometry_read(l->root, &o) || (base && tf_root(base) == tf_find(&s->tf, l->frame)))
        return NULL;
    char child[ROS_NAME_MAX];
    if (!*value_text(value_get(l->root, "child_frame_id"), child, sizeof child))
        text_copy(child, sizeof child, span_of(base ? base->name : "base_link"));
    const tf_frame *known = tf_find(&s->tf, child);
    if (known && known->parent)
        return NULL;
    tf_add(&s->tf, l->frame, child, transform_on_ground(o.x, o.y, o.yaw), l->stamp, false,
           l->sample->received);
    return l->topic;
}

static void place_robot(scene *s, const tf_frame *base)
{
    error why;
    if (!base) {
        s->why_no_robot =
            tf_count(&s->tf) ? "TF has no single base_link or base_footprint, and no odometry came."
                             : "No transform was heard on /tf or /tf_static, and no odometry came.";
        return;
    }
    s->base = base->name;
    s->has_robot = tf_lookup(&s->tf, s->frame, s->base, TF_LATEST, &s->pose, &why) == OK;
    if (s->has_robot) {
        s->pose_frame = s->frame;
        return;
    }
    s->why_no_robot =
        arena_printf(&s->memory, "The robot cannot be placed in '%s': %s", s->frame, why.text);
    if (base->parent &&
        tf_lookup(&s->tf, ground_frame(base), s->base, TF_LATEST, &s->pose, &why) == OK)
        s->pose_frame = ground_frame(base);
}

static status place_layer(scene *s, layer *l, error *err)
{
    tf_answer answer;
    error why;
    status rc = locate(s, s->frame, l, &answer, &why);
    if (rc) {
        l->problem =
            arena_printf(&s->memory, "It cannot be placed in '%s': %s", s->frame, why.text);
        return OK;
    }
    l->tf_gap = answer.gap;
    rc = layer_place(l, answer.transform, &why);
    l->problem = rc ? arena_copy(&s->memory, span_of(why.text)) : NULL;
    return rc == ERR_SYSTEM ? error_memory(err) : OK;
}

static void offer_obstacle(scene *s, const layer *l, transform from, spot at)
{
    double dx = at.x - from.translation[0], dy = at.y - from.translation[1];
    if (s->nearest.layer && hypot(dx, dy) >= s->nearest.distance)
        return;
    s->nearest = (obstacle){l, at, hypot(dx, dy),
                            remainder(atan2(dy, dx) - transform_heading(from), 2 * M_PI),
                            s->has_robot ? s->base : l->frame};
}

static void search_sensor(scene *s, const layer *l)
{
    transform from = s->has_robot ? s->pose.transform : l->pose;
    double least = INFINITY;
    size_t best = 0;
    for (size_t i = 0; i < layer_count(l); i++) {
        spot at = layer_spot(l, i);
        double dx = at.x - from.translation[0], dy = at.y - from.translation[1];
        if (dx * dx + dy * dy < least && scene_in_the_way(s, l, i)) {
            least = dx * dx + dy * dy;
            best = i;
        }
    }
    if (least < INFINITY)
        offer_obstacle(s, l, from, layer_spot(l, best));
}

/* Sensors tell what is there now. Grids are asked only when they see nothing. */
static void find_nearest(scene *s)
{
    /* Without the robot, nothing tells a cloud's floor from an obstacle. */
    for (const layer *l = s->layers; l < s->layers + s->count; l++)
        if (l->placed && (l->kind == LAYER_SCAN || (l->kind == LAYER_CLOUD && s->has_robot)))
            search_sensor(s, l);
    if (s->nearest.layer || !s->has_robot)
        return;
    spot here = {s->pose.transform.translation[0], s->pose.transform.translation[1]}, at;
    for (const layer *l = s->layers; l < s->layers + s->count; l++)
        if (l->placed && l->kind <= LAYER_COSTMAP &&
            grid_nearest(&l->grid, here, MAP_REACH_M,
                         l->kind == LAYER_MAP ? GRID_OCCUPIED : GRID_LETHAL, &at))
            offer_obstacle(s, l, s->pose.transform, at);
}

status scene_place(scene *s, error *err)
{
    const char *stand_in = adopt_odometry(s);
    s->pose_from = stand_in ? stand_in : "/tf";
    const tf_frame *base = find_base(s);
    s->frame = choose_frame(s, base);
    place_robot(s, base);
    bool anything = s->has_robot;
    for (layer *l = s->layers; l < s->layers + s->count; l++) {
        if (l->sample && !s->frame)
            l->problem = "Its header.frame_id is empty.";
        else if (l->sample && place_layer(s, l, err))
            return err->code;
        anything |= l->placed;
    }
    if (!anything)
        s->frame = NULL;
    find_nearest(s);
    return s->memory.failed ? error_memory(err) : OK;
}

void scene_free(scene *s)
{
    for (size_t i = 0; i < s->count; i++)
        layer_free(&s->layers[i]);
    buf_free(&s->track);
    tf_free(&s->tf);
    arena_free(&s->memory);
}
