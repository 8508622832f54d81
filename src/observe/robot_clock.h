/* The robot's time: /clock where that runs, else ours plus the offset seen in its stamps. */
#pragma once

#include "observe/inbox.h"

typedef enum time_source { TIME_OURS, TIME_STAMPS, TIME_CLOCK } time_source;

/* What is known of it. The fields are private. */
typedef struct robot_time {
    pthread_mutex_t lock;
    time_source source;
    nanos value;    /* the latest /clock, or what to add to our wall clock */
    nanos measured; /* when, on the monotonic clock; 0 for never */
} robot_time;

/*
 * Finds out the robot's time, unless that was just done; a robot that does not show it gets ours.
 * If /clock runs, *feed keeps robot_time_now current until it is freed. Otherwise it is NULL.
 */
status robot_time_follow(robot *r, call *c, nanos deadline, inbox **feed, error *err);

/* The robot's time as far as it is known, and its source unless that is NULL. Never waits. */
nanos robot_time_now(robot *r, time_source *source);
