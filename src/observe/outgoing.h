/* A message on its way out: encoded, then read back, so that what is checked is what is sent. */
#pragma once

#include "observe/inbox.h"

/* Set the first group, call outgoing_encode, and end with outgoing_free. */
typedef struct outgoing {
    robot *robot;
    const ros_type *type; /* NULL sends JSON unchecked */
    message_format format;
    value input;
    bool stamp;   /* a header.stamp that was left out is the robot's time */
    bool at_once; /* use the robot's time as far as it is known, rather than wait to learn it */

    buf bytes;
    value content; /* the bytes, read back */
    bool timed;    /* the bytes hold the robot's time */
    inbox *clock;  /* keeps that time current; may be NULL */
    call *call;    /* the rest is private */
    nanos deadline;
} outgoing;

/* The format in which the robot's link, which is chosen by now, takes messages. */
message_format outgoing_format(robot *r);

/* Encodes the input; again for a fresh time. `t` says why, if there is no type and CDR needs one.
 */
status outgoing_encode(outgoing *o, call *c, const resolved_name *t, nanos deadline, error *err);

/* Makes sure that the robot's time is known and stays current. */
status outgoing_follow_time(outgoing *o, error *err);

/* What to show a person: the same for each repeat of a call, which a stamp is not. */
value outgoing_shown(const outgoing *o);

void outgoing_free(outgoing *o);
