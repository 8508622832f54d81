/* The robot and its surroundings in one picture, with the numbers that go with it. */
#include "tools/reading.h"
#include "view/map_fit.h"
#include "view/scene_sources.h"
#include "view/track.h"

#include <math.h>

/* A localizer dates its transform ahead by about a second, which is no fault. */
#define GAP_WORTH_TELLING (1500 * MILLISECOND)

enum { OTHERS_SHOWN = 10 };

static void write_place(buf *out, transform pose)
{
    jw_rounded(out, "x", pose.translation[0], 3);
    jw_rounded(out, "y", pose.translation[1], 3);
    jw_rounded(out, "yaw", transform_heading(pose), 4);
    jw_rounded(out, "yaw_deg", transform_heading(pose) * 180 / M_PI, 1);
}

static void write_gap(buf *out, nanos gap)
{
    if (gap > GAP_WORTH_TELLING || gap < -GAP_WORTH_TELLING)
        jw_rounded(out, "tf_off_by_s", clock_seconds(gap), 3);
}

static void write_pose(buf *out, const scene *s)
{
    if (!s->pose_frame) {
        jw_null(out, "pose");
        return;
    }
    jw_object(out, "pose");
    write_place(out, s->pose.transform);
    jw_string(out, "frame", s->pose_frame);
    jw_string(out, "of", s->base);
    jw_string(out, "from", s->pose_from);
    jw_rounded(out, "age_s", s->pose.is_static ? NAN : clock_seconds(s->now - s->pose.received), 3);
    write_gap(out, s->pose.gap);
    jw_end_object(out);
}

static void write_nearest(buf *out, const obstacle *o)
{
    if (!o->layer) {
        jw_null(out, "nearest_obstacle");
        return;
    }
    jw_object(out, "nearest_obstacle");
    jw_rounded(out, "distance", o->distance, 3);
    jw_rounded(out, "bearing_deg", o->bearing * 180 / M_PI, 1);
    jw_string(out, "from", o->seen_from);
    jw_rounded(out, "x", o->at.x, 3);
    jw_rounded(out, "y", o->at.y, 3);
    jw_string(out, "topic", o->layer->topic);
    jw_end_object(out);
}

/* Of several scans the best counts, since a second lidar may look at the floor. */
static void write_localization(buf *out, const scene *s)
{
    const layer *ground = NULL, *best = NULL;
    pose_spread doubt = {NAN, NAN};
    double share = NAN;
    for (const layer *l = s->layers; !ground && l < s->layers + s->count; l++)
        ground = l->placed && l->kind == LAYER_MAP ? l : NULL;
    for (const layer *l = s->layers; ground && l < s->layers + s->count; l++) {
        double own = l->placed && l->kind == LAYER_SCAN ? map_fit_share(ground, l) : NAN;
        if (!isnan(own) && !(own <= share)) {
            share = own;
            best = l;
        }
        if (l->sample && l->kind == LAYER_POSE && isnan(doubt.position))
            doubt = map_fit_spread(l->root);
    }
    if (best || !isnan(doubt.position))
        map_fit_write(out, best ? best->topic : NULL, share, doubt);
}

static void write_layer(buf *out, const layer *l, nanos wall)
{
    jw_object(out, NULL);
    jw_string(out, "topic", l->topic);
    jw_string(out, "kind", layer_kind_text(l->kind));
    jw_rounded(out, "age_s", birth_age(message_birth(l->root, l->sample->sent), wall), 3);
    if (l->sample->latched)
        jw_bool(out, "latched", true);
    if (layer_is_sensor(l))
        jw_uint(out, "points", layer_count(l));
    if (l->kind == LAYER_PATH || l->kind == LAYER_POSE) {
        jw_object(out, l->kind == LAYER_PATH ? "end" : "pose");
        write_place(out, l->pose);
        jw_end_object(out);
    }
    write_gap(out, l->tf_gap);
    jw_end_object(out);
}

static void write_layers(buf *out, const scene *s)
{
    jw_array(out, "layers");
    for (const layer *l = s->layers; l < s->layers + s->count; l++)
        if (l->placed && l->kind != LAYER_ODOMETRY)
            write_layer(out, l, s->wall);
    jw_end_array(out);
    jw_array(out, "not_shown");
    for (const layer *l = s->layers; l < s->layers + s->count; l++) {
        if (l->placed || (l->kind == LAYER_ODOMETRY && (s->has_robot || !l->problem)))
            continue;
        jw_object(out, NULL);
        jw_string(out, "topic", l->topic);
        jw_string(out, "reason",
                  l->problem ? l->problem : "Idle. Name it in `topics` to wait for it.");
        jw_end_object(out);
    }
    jw_end_array(out);
}

static void write_others(buf *out, const scene *s, const graph *g)
{
    size_t shown = 0;
    for (size_t i = 0; i < g->counts[NAME_TOPIC] && shown < OTHERS_SHOWN; i++) {
        const graph_entry *e = &g->entries[NAME_TOPIC][i];
        if (layer_kind_of(e->name, e->type) > LAYER_PATH || scene_has_topic(s, e->name))
            continue;
        if (!shown++)
            jw_array(out, "other_topics");
        jw_string(out, NULL, e->name);
    }
    if (shown)
        jw_end_array(out);
}

static void write_notes(buf *out, const scene *s)
{
    bool mapped = false;
    const layer *touching = NULL;
    for (const layer *l = s->layers; l < s->layers + s->count; l++) {
        mapped |= l->placed && l->kind <= LAYER_COSTMAP;
        touching = l->too_close ? l : touching;
    }
    if (mapped && s->has_robot && !touching)
        return;
    jw_array(out, "notes");
    if (touching)
        jw_printf(
            out, NULL,
            "%s met something too close to measure, with %zu of its beams. It is not drawn, and "
            "may be nearer than nearest_obstacle.",
            touching->topic, touching->too_close);
    if (!s->frame)
        jw_string(out, NULL, "There is no picture, since nothing could be placed.");
    else if (!mapped)
        jw_string(out, NULL, "No map is shown, so a blank area is not known to be free.");
    if (!s->has_robot)
        jw_string(out, NULL, s->why_no_robot);
    jw_end_array(out);
}

/* Lets a reader turn any pixel of the picture into metres. */
static void write_view(buf *out, const scene *s)
{
    const axis axes[] = {s->x, s->y};
    jw_object(out, "view");
    for (size_t i = 0; i < COUNT(axes); i++) {
        jw_array(out, i ? "y" : "x");
        jw_rounded(out, NULL, axes[i].low, 3);
        jw_rounded(out, NULL, axes[i].high, 3);
        jw_end_array(out);
        jw_array(out, i ? "y_pixels" : "x_pixels");
        jw_int(out, NULL, (int64_t)axes[i].from);
        jw_int(out, NULL, (int64_t)axes[i].to);
        jw_end_array(out);
    }
    jw_end_object(out);
}

static status view_scene(tool_call *t, error *err)
{
    scene *s = arena_alloc(&t->memory, 1, sizeof *s);
    size_t count = arg_count(t, "topics");
    const char **topics = arena_alloc(&t->memory, count + 1, sizeof *topics);
    if (!s || !topics)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        topics[i] = arg_item(t, "topics", i);
    scene_request request = {tool_source(t), tool_window(t, "timeout"), topics, count};
    bool past = tool_reads_past(t);
    if (past)
        request.window.from =
            t->window.to -
            clock_earlier(TF_LOOK_BACK, t->window.to - source_extent(t->source).start);
    s->asked_frame = arg_given(t, "frame") ? tf_plain_name(arg_text(t, "frame")) : NULL;
    s->radius = arg_number(t, "radius");
    graph *g = NULL;
    buf png = {0};
    status rc = scene_gather(&request, t->call, s, &g, err);
    if (rc == OK)
        rc = scene_place(s, err);
    if (rc == OK && past)
        rc = track_gather(t->source, t->call, t->window, s, err);
    if (rc == OK && s->frame)
        rc = scene_draw(s, &png, err);
    if (rc)
        goto done;
    jw_string(t->out, "frame", s->frame);
    write_pose(t->out, s);
    if (s->track.size)
        jw_rounded(t->out, "track_length", s->track_length, 2);
    write_nearest(t->out, &s->nearest);
    write_localization(t->out, s);
    write_layers(t->out, s);
    write_others(t->out, s, g);
    write_notes(t->out, s);
    if (s->frame) {
        write_view(t->out, s);
        result_take_image(t, &png, "image/png");
    }
done:
    buf_free(&png);
    scene_free(s);
    graph_release(g);
    return rc;
}

static const tool_arg scene_args[] = {
    {"frame", ARG_WORD, .description = "TF frame of the axes; default: the map's"},
    {"radius", ARG_NUMBER, "Metres to show around the robot; default: all", .min = 0.1,
     .max = 10000},
    {"topics", ARG_NAMES,
     .description = "Add a cloud, costmap or pose, or pick a map, scan or path"},
    {"timeout", ARG_NUMBER, "Seconds to wait", .fallback = 5, .min = WAIT_MIN, .max = 60,
     .clamp = true},
    {0},
};

const tool scene_tools[] = {
    {"view_scene", "View the scene",
     "Draws the robot from above with its map, scans, path and goal, on axes in metres. Gives its "
     "pose and the nearest obstacle, measured from the robot's origin and not from its edge. With "
     "a past time, it also draws the track driven.",
     TOOL_BAG | TOOL_AT | TOOL_SPAN, scene_args, view_scene},
    {0},
};
