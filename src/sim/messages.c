/* The pieces that several of the demo robot's messages share. */
#include "sim/rover.h"

#include <math.h>

void rover_write_header(buf *out, const char *frame)
{
    jw_object(out, "header");
    jw_string(out, "stamp", "now");
    jw_string(out, "frame_id", frame);
    jw_end_object(out);
}

static void write_vector(buf *out, const char *key, point at, double z)
{
    jw_object(out, key);
    jw_rounded(out, "x", at.x, 4);
    jw_rounded(out, "y", at.y, 4);
    jw_rounded(out, "z", z, 4);
    jw_end_object(out);
}

static void write_rotation(buf *out, const char *key, double yaw)
{
    jw_object(out, key);
    jw_double(out, "z", sin(yaw / 2));
    jw_double(out, "w", cos(yaw / 2));
    jw_end_object(out);
}

void rover_write_pose(buf *out, const char *key, place p)
{
    jw_object(out, key);
    write_vector(out, "position", p.at, 0);
    write_rotation(out, "orientation", p.yaw);
    jw_end_object(out);
}

void rover_write_twist(buf *out, speed s)
{
    write_vector(out, "linear", (point){s.forward, 0}, 0);
    write_vector(out, "angular", (point){0, 0}, s.turn);
}

void rover_write_transform(buf *out, const char *parent, const char *child, place p, double height)
{
    jw_object(out, NULL);
    rover_write_header(out, parent);
    jw_string(out, "child_frame_id", child);
    jw_object(out, "transform");
    write_vector(out, "translation", p.at, height);
    write_rotation(out, "rotation", p.yaw);
    jw_end_object(out);
    jw_end_object(out);
}
