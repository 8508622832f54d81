/* Stopping a robot as far as a client can, and seeing whether it did stop. Any thread. */
#pragma once

#include "observe/robot.h"
#include "ros/rest.h"

typedef enum stop_step_kind {
    STEP_ZERO,      /* a zero on a topic */
    STEP_CANCEL,    /* the cancel of all of an action's goals */
    STEP_OWN_GOAL,  /* the cancel of a goal of ours */
    STEP_SPARED,    /* an action in stop_exclude */
    STEP_FORBIDDEN, /* a topic or an action that the policy keeps us from */
    STEP_SEARCH,    /* finding the topics or the actions; listed only if that failed */
    STEP_COMMANDER, /* a topic on which a velocity came after the zero */
    STEP_RUNNING,   /* an action that still has goals */
} stop_step_kind;

typedef struct stop_step {
    stop_step_kind kind;
    const char *name;
    const char *outcome; /* may be NULL */
    bool failed;         /* then `outcome` says why */
} stop_step;

typedef struct rest_report {
    const char *topic; /* NULL if the robot has none */
    rest state;
    double speed; /* the latest: the base's in m/s, or the fastest joint's */
    double turning;
} rest_report;

/* Start from {0}, and end with stop_report_free. */
typedef struct stop_report {
    size_t streams_ended;
    buf steps; /* of stop_step */
    rest_report base, joints;
    bool unwatched; /* there was more to watch than the limit allows */
    arena memory;
} stop_report;

/* Takes every step, whichever of them fail, and then watches. Cancellation ends only the watching.
 */
status robot_stop(robot *r, call *c, stop_report *report, error *err);

/* Adds a step, copying its texts. */
void stop_report_add(stop_report *report, stop_step step);

void stop_report_free(stop_report *report);

/* The watching, which robot_stop does itself. topics may be NULL. */
void stop_watch(robot *r, call *c, const graph *topics, stop_report *report);
