/* Driving a base to a pose near it, as a stream whose commands a pilot gives. Any thread. */
#pragma once

#include "control/publish.h"

typedef struct move_request {
    displacement target;
    double speed;           /* m/s, or rad/s for a turn alone; 0 for a gentle one */
    const char *topic;      /* NULL to find it */
    const char *odom_topic; /* likewise */
} move_request;

/* What happened, as far as it got, also after a failure. */
typedef struct move_report {
    publish_report drive;
    pilot pilot;
} move_report;

/* Finds the topic, passes the move through the gate, and drives it. */
status control_move(control *k, call *c, const move_request *request, move_report *report,
                    error *err);
