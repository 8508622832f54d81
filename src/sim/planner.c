#include "sim/planner.h"

#include <math.h>
#include <stdlib.h>

#define MARGIN (ROBOT_RADIUS + 0.15)
enum { CELLS = ROOM_COLUMNS * ROOM_ROWS, UNSEEN = -1 };

bool planner_is_free(point at)
{
    return room_clearance(at) >= MARGIN;
}

static int cell_of(point at)
{
    return (int)((at.y - ROOM_BOTTOM) / ROOM_CELL) * ROOM_COLUMNS +
           (int)((at.x - ROOM_LEFT) / ROOM_CELL);
}

static point centre_of(int cell)
{
    return room_cell_centre(cell % ROOM_COLUMNS, cell / ROOM_COLUMNS);
}

static bool can_drive(point from, point to)
{
    double needed = fmin(MARGIN - ROOM_CELL, room_clearance(from));
    int steps = (int)(point_distance(from, to) / ROOM_CELL) + 1;
    for (int i = 1; i <= steps; i++) {
        double part = (double)i / steps;
        point at = {from.x + (to.x - from.x) * part, from.y + (to.y - from.y) * part};
        if (room_clearance(at) < needed)
            return false;
    }
    return true;
}

/*
 * Spreads out from the goal, so that `toward` leads to it from every cell that was reached. Inside
 * the margin the wave only runs toward the boxes, so a robot that stands there is led out.
 */
static void spread(int goal, int *toward, int *queue)
{
    static const int steps[] = {1, -1, ROOM_COLUMNS, -ROOM_COLUMNS};
    for (int i = 0; i < CELLS; i++)
        toward[i] = UNSEEN;
    toward[goal] = queue[0] = goal;
    for (int head = 0, tail = 1; head < tail; head++) {
        double here = room_clearance(centre_of(queue[head]));
        for (size_t i = 0; i < 4; i++) {
            int cell = queue[head] + steps[i]; /* the walls keep this inside the grid */
            if (toward[cell] != UNSEEN)
                continue;
            double there = room_clearance(centre_of(cell));
            if (there > ROBOT_RADIUS / 2 && (there >= MARGIN || there < here)) {
                toward[cell] = queue[head];
                queue[tail++] = cell;
            }
        }
    }
}

bool planner_find(point from, point to, route *out)
{
    int *toward = planner_is_free(to) ? calloc(2 * (size_t)CELLS, sizeof *toward) : NULL;
    if (!toward)
        return false;
    spread(cell_of(to), toward, toward + CELLS);
    int cell = cell_of(from);
    out->count = 0;
    while (toward[cell] != UNSEEN && !can_drive(from, to) && out->count < ROUTE_MAX - 1) {
        do
            cell = toward[cell];
        while (toward[cell] != cell && can_drive(from, centre_of(toward[cell])));
        from = out->corners[out->count++] = centre_of(cell);
    }
    out->corners[out->count++] = to;
    free(toward);
    return can_drive(from, to);
}
