/* What the robot's camera sees. */
#pragma once

#include "sim/room.h"

enum { CAMERA_WIDTH = 640, CAMERA_HEIGHT = 480, CAMERA_BYTES = CAMERA_WIDTH * CAMERA_HEIGHT * 3 };
#define CAMERA_ABOVE_FLOOR 0.7

/* Fills CAMERA_BYTES of rgb8 pixels. */
void render_room(place camera, uint8_t *pixels);
