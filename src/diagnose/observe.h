/* The one part of a diagnosis that touches the robot. It only reads. */
#pragma once

#include "diagnose/observations.h"

/*
 * Reads the graph, then listens for `seconds` while it asks its questions. o->focus and o->name
 * are set. The caller passes o to seen_free in any case.
 */
status observe_robot(robot *r, call *c, double seconds, observations *o, error *err);
