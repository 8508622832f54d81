/* What the two files of move_joints share. */
#pragma once

#include "control/gate.h"
#include "control/move_joints.h"

typedef struct moving {
    control *control;
    call *call;
    const joints_request *request;
    joints_report *report;
    graph *graph;
    managed_list controllers;
    arm arms[MOVE_CONTROLLERS_MAX]; /* in step with the report's parts */
} moving;

/* Finds each joint's controller, target and time, and checks them. It sends nothing. */
status joints_plan(moving *m, error *err);
