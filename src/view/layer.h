/* One topic's part in a scene. */
#pragma once

#include "link/sample.h"
#include "view/grid.h"

/* In the order in which they are drawn. */
typedef enum layer_kind {
    LAYER_MAP,
    LAYER_COSTMAP,
    LAYER_CLOUD,
    LAYER_SCAN,
    LAYER_PATH,
    LAYER_FOOTPRINT,
    LAYER_POSE,
    LAYER_ODOMETRY,
    LAYER_KINDS, /* also: a type that cannot be drawn */
} layer_kind;

/* Start from {0}, with kind and topic set. */
typedef struct layer {
    layer_kind kind;
    const char *topic;
    const char *problem; /* why it is not in the picture, or NULL */
    sample *sample;      /* the latest, or NULL */
    value root;
    char frame[ROS_NAME_MAX];
    nanos stamp;
    /* layer_place fills in the rest, in the scene's frame. */
    bool placed;
    grid grid;
    spot anchor; /* points are floats from here, which keeps UTM coordinates exact */
    buf points;
    transform pose; /* a path's last, a pose itself, or a sensor's */
    nanos tf_gap;
    size_t too_close; /* beams that met something nearer than the sensor can measure (REP 117) */
} layer;

typedef struct layer_point {
    float x, y, z;
} layer_point;

/* What a topic would be drawn as. */
layer_kind layer_kind_of(const char *topic, const char *type_name);

/* "map", "scan" and so on. */
const char *layer_kind_text(layer_kind kind);

/* Whether a layer is a scan or a cloud. */
bool layer_is_sensor(const layer *l);

/* Makes s the layer's message, and takes ownership of it even on failure. */
status layer_take(layer *l, sample *s, error *err);

/* Reads the message into the scene's frame. ERR_DATA says, in a sentence, what is wrong with it. */
status layer_place(layer *l, transform to_scene, error *err);

/* The points of a placed layer. A grid has none. */
static inline size_t layer_count(const layer *l)
{
    return l->points.size / sizeof(layer_point);
}

static inline spot layer_spot(const layer *l, size_t index)
{
    const layer_point *p = (const layer_point *)l->points.data + index;
    return (spot){l->anchor.x + p->x, l->anchor.y + p->y};
}

static inline double layer_height(const layer *l, size_t index)
{
    return ((const layer_point *)l->points.data)[index].z;
}

/* Frees the contents. */
void layer_free(layer *l);
