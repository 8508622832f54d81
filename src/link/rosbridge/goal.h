/*
 * Goals, each on a connection of its own. The bridge makes up the goal's real id and never reveals
 * it, and on stock Humble its own cancel operation is not read until the goal has ended. So we
 * watch the action's status topic for the goal that appears when ours arrives, and cancel by that
 * id. Where two appear together, neither is taken for ours.
 *
 * A goal is on record only while it may be running, and for a moment after.
 */
#pragma once

#include "link/rosbridge/bridge.h"

enum { OPERATION_ID_SIZE = 48 };

/* Which of the goals on the status topic is ours. Start from {.settled = NEVER}. */
typedef struct goal_match {
    map seen;          /* the ids of all the goals there */
    bool has_list;     /* the status topic has spoken */
    nanos sent;        /* 0 before that */
    nanos arrived;     /* when the bridge was known to have all of it; 0 before that */
    nanos settled;     /* from then on, a new goal is someone else's */
    unsigned count;    /* of the goals that appeared before `settled` */
    goal_id real;      /* the first of them */
    nanos appeared;    /* when it did */
    goal_status state; /* and its latest status */
    bool accepted;     /* feedback or a result has come */
    bool doubted;      /* another goal appeared before that */
} goal_match;

/* goal_match.c, with no I/O. */

/* Notes that the bridge has the whole goal. */
void match_note_arrival(goal_match *m, nanos now);

/* Notes feedback or a result. */
void match_note_acceptance(goal_match *m, nanos now);

/*
 * Notes a GoalStatusArray. With `expected`, a new goal may well be another of ours, and casts no
 * doubt. Returns false if the list lacks the goal that is taken for ours.
 */
bool match_note_list(goal_match *m, value list, bool expected, nanos now);

/* Whether `real` can be taken for our goal, unless it is `doubted`. */
bool match_is_found(const goal_match *m, nanos now);

/* Under the goals' lock, but for the members up to `sink`, which never change. */
typedef struct bridge_goal {
    struct bridge_goal *older;
    bridge *bridge;
    goal_id id;
    char action[ROS_NAME_MAX];
    const ros_type *type;
    goal_sink sink;
    int users;                 /* threads that are working on it */
    ws_connection *connection; /* NULL once the goal is over */
    goal_match match;
    bool probed; /* a call was sent behind the goal, which only a bridge with threads answers */

    nanos heard;  /* the last sign of the goal from its server */
    nanos quiet;  /* how long a silence may last before the server is checked */
    bool latched; /* the bridge has shown that it replays this server's status */

    bool owed;      /* send_goal returns OK, so sink.finished is due */
    bool abandoned; /* send_goal has failed, so the sink is not ours to call */
    nanos over;     /* since when the bridge will say no more about it, or 0 */
    error why;      /* then, unless it gave a result */
} bridge_goal;

/* goal.c: following a goal. These are called under the lock. */

extern const ws_listener goal_listener;

/* The id of the bridge's operation, which some releases share between all their clients. */
const char *goal_operation_id(const goal_id *id, char text[OPERATION_ID_SIZE]);

/* Another of our goals on the action that has yet to be told from the rest, or NULL. */
const bridge_goal *goal_find_unsettled(const bridge_goal *g);

/* Takes a message of the status topic. */
void goal_note_list(bridge_goal *g, value list);

/* Ends a goal with a result, or else with g->why. */
void goal_finish(bridge_goal *g, goal_status end, sample *result);

/* Ends a goal for which the bridge gave no result, but those words. */
void goal_finish_failed(bridge_goal *g, const char *words);

/* Whether the goal is known not to be running. */
bool goal_has_ended(const bridge_goal *g);

/* goal_send.c, also under the lock. */

/* Subscribes to the action's status topic on that connection, or unsubscribes. */
status goal_watch_status(const bridge_goal *g, ws_connection *cn, bool wanted, error *err);

/* Whether the bridge handles operations behind the goal. The first call only starts to find out. */
bool goal_connection_is_free(bridge_goal *g);

/* Waits for a change, or until `time`. Only reaching the deadline is a failure. */
status goal_pause_until(bridge *b, call *c, nanos time, nanos deadline, error *err);

/* Waits until it is settled which goal is ours, if any. */
status goal_await_settled(bridge_goal *g, call *c, nanos deadline, error *err);

/* goal_monitor.c */

/* Starts the thread that ends and frees goals, unless it runs. Under the lock. */
status goals_start_monitor(bridge *b, error *err);
