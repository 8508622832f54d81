/* What zero.c, which sends a zero, shares with zero_watch.c, which looks for its effect. */
#pragma once

#include "control/command_topic.h"

/* As duty_kind.watch. */
obligation_event zero_watch(duty *d, call *c, obligation_phase phase, error *err);

/* Notes that the link has failed under our motion, so the robot's nodes may have lost theirs too.
 */
void zero_note_disturbance(command_topic *t, const error *how);

/* A copy of the topic's record of its motion. */
struct motion_record zero_get_motion(command_topic *t);
