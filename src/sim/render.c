#include "sim/render.h"

#include <math.h>

#define FOCAL_LENGTH 420.0
#define HORIZON (CAMERA_HEIGHT / 2.0)

static void paint(uint8_t *column, int row, const uint8_t colour[3], double light)
{
    for (int i = 0; i < 3; i++)
        column[(size_t)row * CAMERA_WIDTH * 3 + (size_t)i] = (uint8_t)(colour[i] * light);
}

static double light_at(double depth)
{
    return 1 / (1 + 0.04 * depth);
}

/* The row in which a point of that height and depth appears. */
static int row_of(double height, double depth)
{
    double row = HORIZON + (CAMERA_ABOVE_FLOOR - height) * FOCAL_LENGTH / depth;
    return (int)fmin(fmax(row, 0), CAMERA_HEIGHT);
}

static void paint_box(uint8_t *column, const ray_hit *hit)
{
    const box *b = hit->box;
    int top = row_of(b->height, hit->near), foot = row_of(0, hit->near);
    int skirting = row_of(0.06, hit->near);
    double light = light_at(hit->near) * (hit->faces_x ? 0.95 : 0.8);
    for (int row = row_of(b->height, hit->far); row < top; row++)
        paint(column, row, b->colour, 1);
    for (int row = top; row < foot; row++)
        paint(column, row, b->colour, row < skirting ? light : light * 0.6);
}

static void paint_column(uint8_t *column, point from, point direction)
{
    static const uint8_t ceiling[3] = {245, 245, 240};
    static const uint8_t tiles[2][3] = {{172, 168, 160}, {138, 135, 130}};
    for (int row = 0; row < CAMERA_HEIGHT / 2; row++)
        paint(column, row, ceiling, 1);
    for (int row = CAMERA_HEIGHT / 2; row < CAMERA_HEIGHT; row++) {
        double depth = CAMERA_ABOVE_FLOOR * FOCAL_LENGTH / (row + 0.5 - HORIZON);
        long tile =
            lrint((from.x + direction.x * depth) * 2) + lrint((from.y + direction.y * depth) * 2);
        paint(column, row, tiles[tile & 1], light_at(depth));
    }
    ray_hit hits[ROOM_BOXES];
    for (size_t i = room_trace(from, direction, hits); i-- > 0;)
        paint_box(column, &hits[i]);
}

void render_room(place camera, uint8_t *pixels)
{
    point ahead = {cos(camera.yaw), sin(camera.yaw)};
    for (int x = 0; x < CAMERA_WIDTH; x++) {
        double left = (CAMERA_WIDTH / 2.0 - x - 0.5) / FOCAL_LENGTH;
        point direction = {ahead.x - left * ahead.y, ahead.y + left * ahead.x};
        paint_column(pixels + (size_t)x * 3, camera.at, direction);
    }
}
