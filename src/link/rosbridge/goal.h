/*
 * Goals, each on a connection of its own. The bridge makes up the goal's real id and never reveals
 * it, and on stock Humble its own cancel operation is not read until the goal has ended. So we
 * watch the action's status topic for the goal that appears when we send ours, and cancel by that
 * id. Where two appear together, neither is taken for ours.
 */
#pragma once

#include "link/rosbridge/bridge.h"

enum { ID_TEXT = 48 };

/* Under the goals' lock, but for the members up to `sink`, which never change. */
typedef struct bridge_goal {
    struct bridge_goal *older;
    bridge *bridge;
    goal_id id;
    char action[ROS_NAME_MAX];
    const ros_type *type;
    goal_sink sink;
    int users;                 /* calls that are working on it */
    ws_connection *connection; /* NULL before it is sent, and once it has ended or is lost */
    subscription *watch;       /* of the status topic */
    map others;                /* the ids of the goals seen there */

    nanos sent;       /* 0 before that */
    nanos settled;    /* from then on, a new goal is someone else's */
    bool has_status;  /* the status topic has spoken */
    unsigned matches; /* goals that appeared before `settled`; `real` is the first */
    goal_id real;
    goal_status real_status;
    bool late;     /* it appeared too late to be taken for ours without feedback */
    bool renamed;  /* the caller knows it by `real` */
    bool fed_back; /* so it was accepted */
    bool doubted;  /* another goal appeared before that was proven */

    bool owed;      /* send_goal returns OK, so sink.finished is due */
    bool abandoned; /* send_goal has failed, so the sink is not ours to call */
    bool over;      /* the bridge will say no more about it */
    error why;      /* then, unless it gave a result */
} bridge_goal;

/* The id of the bridge's operation, which some releases share between all their clients. */
const char *goal_operation_id(const goal_id *id, char text[ID_TEXT]);

/* Whether `real` can be taken for our goal. Under the lock. */
bool goal_is_identified(const bridge_goal *g);

/* Waits for a change, or until `time`. Only reaching the deadline is a failure. Under the lock. */
status goal_pause_until(bridge *b, call *c, nanos time, nanos deadline, error *err);

/* Waits until it is settled which goal is ours, if any. Under the lock. */
status goal_await_settled(bridge_goal *g, call *c, nanos deadline, error *err);
