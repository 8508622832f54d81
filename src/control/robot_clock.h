/*
 * The clock by which a command's receiver judges its stamp: /clock where that runs, else ours plus
 * the offset seen in the stamps of the base's own odometry. Any thread.
 */
#pragma once

#include "observe/inbox.h"

typedef enum time_source { TIME_OURS, TIME_STAMPS, TIME_CLOCK } time_source;

/* What was last seen of it. */
typedef struct clock_reading {
    time_source source;
    nanos value;    /* the latest /clock, or what to add to our wall clock */
    nanos measured; /* when, on the monotonic clock; 0 for never */
} clock_reading;

/* The fields are private. */
typedef struct robot_clock {
    robot *robot;
    const char *topic;
    pthread_mutex_t lock;
    clock_reading reading;
} robot_clock;

/* Prepares the clock of the base behind a command topic, whose name must outlive it. */
void robot_clock_init(robot_clock *clock, robot *r, const char *command_topic);

/*
 * Reads the clock, unless that was just done; a robot that does not show its time gets ours. If
 * /clock runs, *feed keeps the reading current until it is freed. Otherwise it is NULL.
 */
status robot_clock_follow(robot_clock *clock, call *c, nanos deadline, inbox **feed, error *err);

/* Subscribes to /clock in the same way, without waiting for it. On failure *feed is NULL. */
void robot_clock_keep(robot_clock *clock, call *c, nanos deadline, inbox **feed);

/* The robot's time as it was last read. Never waits. */
nanos robot_clock_now(robot_clock *clock);

/* The same for a stop that cannot wait: a /clock that has not been heard is taken to have run on.
 */
nanos robot_clock_guess(robot_clock *clock);

/* Gets the reading, and sets it from another process's. */
clock_reading robot_clock_get(robot_clock *clock);
void robot_clock_set(robot_clock *clock, clock_reading reading);
