/* What zero.c, which sends a zero, shares with hold.c and with zero_watch.c, which looks for its
 * effect. */
#pragma once

#include "control/command_topic.h"

/* The slots of a duty_kind. */
obligation_event zero_send(duty *d, call *c, error *err);
obligation_event zero_watch(duty *d, call *c, obligation_phase phase, error *err);
bool zero_describe(const duty *d, buf *out);
duty *zero_adopt(control *k, value description);
void zero_prepare(duty *d, call *c);

/* Subscribes an inbox to the states of the joints that the topic moves. */
status zero_watch_joints(command_topic *t, inbox *in, call *c, int tag, error *err);

/* Notes that the link has failed under our motion, so the robot's nodes may have lost theirs too.
 */
void zero_note_disturbance(command_topic *t, const error *how);

/* A copy of the topic's record of its motion. */
struct motion_record zero_get_motion(command_topic *t);
