/* Finds the topics of a scene, and listens until it has what is worth waiting for. */
#pragma once

#include "tools/tool.h"
#include "view/scene.h"

/*
 * Fills in the layers and TF of s, from the tool's `topics` and `timeout`. A layer with no message
 * gets a `problem`, unless its topic is one that is usually idle. The caller releases *g.
 */
status scene_gather(tool_call *t, scene *s, graph **g, error *err);
