/* Finds the topics of a scene, and listens until it has what is worth waiting for. */
#pragma once

#include "view/scene.h"

typedef struct scene_request {
    data_source source;
    time_window window;
    const char *const *topics; /* those that the caller named */
    size_t topic_count;
} scene_request;

/*
 * Fills in the layers, TF and times of s. A layer with no message gets a `problem`, unless its
 * topic is one that is usually idle. The caller releases *g.
 */
status scene_gather(const scene_request *request, call *c, scene *s, graph **g, error *err);
