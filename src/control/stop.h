/* Stopping a robot as far as a client can, and seeing whether it did stop. Any thread. */
#pragma once

#include "control/control.h"
#include "ros/rest.h"

typedef enum stop_step_kind {
    STEP_ZERO,      /* a zero on a topic */
    STEP_HOLD,      /* a hold on a topic of trajectories */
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
    rest_verdict seen;
} rest_report;

/* Start from {0}, and end with stop_report_free. */
typedef struct stop_report {
    size_t streams_ended;
    buf steps; /* of stop_step */
    rest_report base, joints;
    rest at_rest;   /* the robot as a whole */
    bool unwatched; /* there was more to watch than the limit allows */
    arena memory;
} stop_report;

/* Takes every step, whichever of them fail, and then watches. Cancelling ends only the watching. */
status control_stop(control *k, call *c, stop_report *report, error *err);

/* Frees the contents of a report. */
void stop_report_free(stop_report *report);
