#include "sim/room.h"

#include <math.h>

static const box inside = {.low = {-3, -2.5}, .high = {5, 2.5}};

static const box boxes[ROOM_BOXES] = {
    {{-3.1, -2.6}, {5.1, -2.5}, 2.4, {226, 220, 205}}, /* the four walls */
    {{-3.1, 2.5}, {5.1, 2.6}, 2.4, {226, 220, 205}},
    {{-3.1, -2.5}, {-3, 2.5}, 2.4, {205, 222, 200}},
    {{5, -2.5}, {5.1, 2.5}, 2.4, {196, 212, 230}},
    {{2, -2.5}, {2.1, -0.2}, 2.4, {222, 208, 170}},  /* a partition */
    {{2.8, 0.9}, {3.4, 1.5}, 0.6, {205, 55, 45}},    /* a red crate */
    {{4.5, -0.6}, {5, 0.5}, 1.6, {45, 95, 195}},     /* a blue cabinet */
    {{-2.2, 1.1}, {-1.4, 1.7}, 0.45, {55, 160, 80}}, /* a green bench */
};

static bool meet(const box *b, point from, point direction, ray_hit *hit)
{
    /* A direction of exactly zero divides to the infinities, which is what the test needs. */
    double x1 = (b->low.x - from.x) / direction.x, x2 = (b->high.x - from.x) / direction.x;
    double y1 = (b->low.y - from.y) / direction.y, y2 = (b->high.y - from.y) / direction.y;
    *hit = (ray_hit){.box = b,
                     .near = fmax(fmin(x1, x2), fmin(y1, y2)),
                     .far = fmin(fmax(x1, x2), fmax(y1, y2)),
                     .faces_x = fmin(x1, x2) > fmin(y1, y2)};
    return hit->near > 0 && hit->near <= hit->far;
}

size_t room_trace(point from, point direction, ray_hit hits[ROOM_BOXES])
{
    size_t count = 0;
    for (size_t i = 0; i < ROOM_BOXES; i++) {
        ray_hit hit;
        if (!meet(&boxes[i], from, direction, &hit))
            continue;
        size_t at = count++;
        for (; at > 0 && hits[at - 1].near > hit.near; at--)
            hits[at] = hits[at - 1];
        hits[at] = hit;
    }
    return count;
}

static double distance_to(const box *b, point at)
{
    point nearest = {fmin(fmax(at.x, b->low.x), b->high.x), fmin(fmax(at.y, b->low.y), b->high.y)};
    return point_distance(at, nearest);
}

static double distance_to_boxes(point at)
{
    double least = INFINITY;
    for (size_t i = 0; i < ROOM_BOXES; i++)
        least = fmin(least, distance_to(&boxes[i], at));
    return least;
}

double room_clearance(point at)
{
    return distance_to(&inside, at) == 0 ? distance_to_boxes(at) : 0;
}

bool room_is_solid(point at)
{
    return distance_to_boxes(at) == 0;
}

point room_cell_centre(int column, int row)
{
    return (point){ROOM_LEFT + (column + 0.5) * ROOM_CELL, ROOM_BOTTOM + (row + 0.5) * ROOM_CELL};
}

double point_distance(point a, point b)
{
    return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}
