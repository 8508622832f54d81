/* The way that the robot has driven, for a scene of the past. */
#pragma once

#include "view/scene.h"

/* Fills s->track from the window's TF, or from the odometry that stands in for it. s is placed. */
status track_gather(data_source source, call *c, time_window window, scene *s, error *err);
