/* What the files of robot/ share. Nothing outside robot/ includes this. */
#pragma once

#include "base/map.h"
#include "control/goal_table.h"
#include "control/writes.h"
#include "observe/robot.h"
#include "observe/robot_clock.h"

struct robot {
    const robot_settings *settings;
    type_registry *types;
    link_settings defaults; /* the two addresses that are tried when none was configured */
    ros_link *links[2];
    _Atomic(ros_link *) link; /* one of `links`, once chosen */
    atomic_int pending_calls;
    pthread_mutex_t lock;
    struct feed *feeds; /* the open subscriptions, under `lock` */
    writes writes;
    goal_table goals;
    robot_time time;
};

/* The robot's link, chosen now if need be. It may not be connected. */
status robot_link(robot *r, call *c, nanos deadline, ros_link **out, error *err);

/* Writes " Did you mean ...?" for a target that is missing, or "", and returns `text`. */
const char *robot_hint(robot *r, call *c, const resolved_name *t, nanos deadline, char *text,
                       size_t size);

/* ERR_NOT_FOUND for a target that is missing, with the nearest names and then `next_step`. */
status robot_report_missing(robot *r, call *c, const resolved_name *t, nanos deadline,
                            const char *next_step, error *err);
