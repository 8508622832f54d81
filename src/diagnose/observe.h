/* The one part of a diagnosis that touches the source. It only reads. */
#pragma once

#include "control/control.h"
#include "diagnose/observations.h"

/*
 * Reads the graph, then listens for as long as the window is while it asks its questions. o->focus
 * and o->name are set. `own` knows the goals that we sent, and may be NULL. The caller passes o to
 * seen_free in any case.
 */
status observe_robot(data_source source, control *own, call *c, time_window window, observations *o,
                     error *err);
