/* The room: boxes on a floor, in the map frame. Metres and radians. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ROOM_LEFT (-3.2)
#define ROOM_BOTTOM (-2.7)
#define ROOM_CELL 0.05
#define ROBOT_RADIUS 0.2
enum { ROOM_COLUMNS = 168, ROOM_ROWS = 108 };

typedef struct point {
    double x, y;
} point;

typedef struct place {
    point at;
    double yaw;
} place;

typedef struct box {
    point low, high;
    double height;
    uint8_t colour[3];
} box;

typedef struct ray_hit {
    const box *box;
    double near, far; /* where the ray enters and leaves it, in lengths of its direction */
    bool faces_x;     /* it enters through a side that is at right angles to x */
} ray_hit;

enum { ROOM_BOXES = 8 };

/* The boxes that a ray meets, nearest first, and how many. */
size_t room_trace(point from, point direction, ray_hit hits[ROOM_BOXES]);

/* The distance to the nearest box; 0 inside one, and outside the room. */
double room_clearance(point at);

/* The centre of a cell of the map. */
point room_cell_centre(int column, int row);

/* Whether a box covers that point. */
bool room_is_solid(point at);

/* The distance between two points. */
double point_distance(point a, point b);
