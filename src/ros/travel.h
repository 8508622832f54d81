/*
 * How far a base has gone, and whether it still goes, from one odometry topic. No I/O.
 *
 * Odometry can be reset, and two nodes can publish it on one topic. So each reading joins the track
 * whose last pose the base could have left in the time between them. A reading that fits no track
 * starts another, and the jump to it is not distance.
 */
#pragma once

#include "ros/odometry.h"
#include "ros/rest.h"

enum { TRACKS_MAX = 4 };

/* The fields are private. */
typedef struct track {
    odometry last, leg_start, stride_start;
    nanos heard, changed, leg_began, stride_began;
    double to_leg, distance, angle;
    rest_verdict verdict;
    nanos judged;
} track;

/* Start from {0}, and set the first group if the base's command is known. */
typedef struct travel {
    double commanded_linear, commanded_angular;

    size_t readings;
    double distance; /* along the path; of two publishers, by the one that shows more */
    double angle;    /* anticlockwise, past full turns too */
    size_t jumps;
    size_t jumps_in_a_row;
    odometry last;
    track tracks[TRACKS_MAX]; /* the rest is private; the track heard last comes first */
    size_t track_count;
    odometry before; /* the first track's reading before its last */
} travel;

/* Takes in one reading. `received` may be on any steady clock. */
void travel_add(travel *t, odometry now, nanos received);

/* Whether the base is at rest at `now`, by readings that came after `since`. */
rest_verdict travel_judge(const travel *t, nanos since, nanos now);
