/* A robot and its surroundings, from above. No I/O. */
#pragma once

#include "base/arena.h"
#include "observe/tf_feed.h"
#include "view/layer.h"

enum { SCENE_LAYERS_MAX = 24 };

/* In a cloud, what lies between these heights above the robot's base is in its way. */
#define SCENE_FLOOR_M 0.1
#define SCENE_CEILING_M 2.0

typedef struct obstacle {
    const layer *layer; /* NULL if none was seen */
    spot at;
    double distance, bearing; /* from `seen_from`, anticlockwise from its heading */
    const char *seen_from;    /* the robot's frame, or the sensor's if the robot is not placed */
} obstacle;

/* Start from {0}, and fill `layers` and `tf`. */
typedef struct scene {
    layer layers[SCENE_LAYERS_MAX];
    size_t count;
    tf_buffer tf;
    nanos now, wall;         /* when it was gathered, in the source's time and on the wall clock */
    const char *asked_frame; /* NULL to let the scene choose */
    double radius;           /* around the robot; 0 to show everything */
    /* scene_place fills in the rest. */
    const char *frame;                  /* NULL if there is nothing to draw */
    const char *base;                   /* the robot's frame, or NULL */
    const char *pose_from, *pose_frame; /* NULL if no pose is known */
    tf_answer pose;
    bool has_robot;           /* the pose is in the scene's frame */
    const char *why_no_robot; /* if not */
    obstacle nearest;
    buf track; /* set by track_gather: spots, with NaN for a jump */
    double track_length;
    axis x, y; /* set by scene_draw */
    arena memory;
} scene;

/* Whether the topic is one of the layers. */
bool scene_has_topic(const scene *s, const char *topic);

/* Whether the robot and every layer that has a message can be placed well with what TF has. */
bool scene_is_whole(const scene *s);

/* Chooses the frame and puts everything into it. What cannot be placed gets its `problem`. */
status scene_place(scene *s, error *err);

/* Whether a point of a placed sensor could be in the robot's way. */
static inline bool scene_in_the_way(const scene *s, const layer *l, size_t index)
{
    double height = layer_height(l, index) - s->pose.transform.translation[2];
    bool between = (height >= SCENE_FLOOR_M) & (height <= SCENE_CEILING_M);
    return l->kind == LAYER_SCAN || !s->has_robot || between;
}

/* Appends the PNG of a scene that has a frame. */
status scene_draw(scene *s, buf *png, error *err);

/* Frees the contents. */
void scene_free(scene *s);
