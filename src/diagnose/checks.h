/* The checks, one family a file. Each turns observations into findings, with no I/O. Where one
 * takes the log, that is oldest first. */
#pragma once

#include "diagnose/observations.h"
#include "diagnose/report.h"

/* Runs the families that suit the focus, and folds the report. */
void check_all(observations *o, report *r);

/* Ends of a topic that differ in type or QoS, and names that nearly meet. */
void check_wiring(const observations *o, const log_line *const *log, size_t lines, report *r);

/* Sensors that are missing, silent, slow or stale. */
void check_sensors(const observations *o, report *r);

/* /clock, use_sim_time, and a robot's clock that is not ours. */
void check_time(const observations *o, report *r);

/* Duplicate names, and lifecycle nodes that are not active. */
void check_nodes(const observations *o, report *r);

/* The controllers and hardware of ros2_control. */
void check_controllers(const observations *o, report *r);

/* TF that is split, cyclic, contested or stale, and sensor frames outside it. */
void check_frames(const observations *o, report *r);

/* What the robot says of itself on /diagnostics and /rosout. */
void check_reports(const observations *o, const log_line *const *log, size_t lines, report *r);

/* Follows velocity commands to the wheels. */
void check_motion(const observations *o, const log_line *const *log, size_t lines, report *r);

/* The same where no subscribers are known: compares the commands with one another and odometry. */
void check_motion_by_names(const observations *o, report *r);

/* Gaps and failed goals inside a span of the past, and what its source cannot show. */
void check_past(const observations *o, report *r);

/* Names a time of a source of the past, such as "at 12.5 s", in a form that tools take. */
const char *seen_when(const observations *o, report *r, nanos time);

/* The latest goal, and with focus `goal` its timeline. */
void check_goal(const observations *o, const log_line *const *log, size_t lines, report *r);

/* Why the named topic has no data, or why a subscriber lacks it. */
void check_topic(const observations *o, report *r);

/* Joint states against the URDF. */
void check_arm(const observations *o, report *r);
