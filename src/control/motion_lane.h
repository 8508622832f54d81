/* What motion.c, zeros.c and zero_watch.c share. */
#pragma once

#include "control/motion.h"
#include "observe/internal.h"

/* One topic with one type. All of it is under writes.lock, but for what is marked otherwise. */
struct lane {
    struct lane *next;
    robot *robot;        /* fixed */
    resolved_name topic; /* fixed */
    bool velocity;       /* fixed */
    size_t users;
    ticket holder, newest;
    ticket streaming; /* the latest turn that waited to send again */
    bool sending;     /* someone is inside publish, and alone may touch `zero` and `clock` */
    bool used, moved;
    buf zero; /* as JSON; it has passed the encoder */
    inbox *clock;
    bool owed, keeper;
    bool settles; /* the holder's message is a zero that makes ours needless */
    nanos due;    /* of the next attempt */
    nanos first_due;
    nanos connection;        /* link_info.connected_since when the command left */
    int subscribers;         /* as last counted beside a command; 0 if they never were */
    uint64_t version;        /* grows with each change to the debt */
    error failure;           /* of the last attempt */
    nanos proven, proven_on; /* when, and on which connection, the zero got through; else 0 */
    bool watched;            /* for subscribers that rejoin, until watch_ends */
    nanos watch_ends;
    nanos repeat_due; /* of one more zero, for a node that hung; 0 if none is to come */
};

static inline writes *lane_writes(const lane *l)
{
    return &l->robot->writes;
}

/* Tells one connection of the robot's link from the next. Not under the lock. */
nanos connection_stamp(robot *r);

/* Under the lock: owes a zero at `due`; brings one that is owed forward to now; clears `sending`.
 */
void zero_owe(lane *l, nanos due);
void zero_make_due(lane *l);
void lane_end_sending(lane *l);

/* Under the lock: the link has taken the zero on that connection, and the debt is paid. */
void zero_paid(lane *l, nanos connection);

/*
 * Makes the zero for a command, and tries it on the encoder. With `owed`, it takes in the zero that
 * the lane has, and *covered tells whether the command names all the joints of that one.
 */
status zero_prepare(lane *l, call *c, value command, bool owed, bool *covered, error *err);

/* After an outage: owes the zero again to each subscriber that joins soon. Not under the lock. */
void zero_watch(lane *l);

/* Starts the keeper, unless it runs. Not under the lock; `sending` or `owed` keeps it running. */
status zero_start_keeper(lane *l, error *err);
