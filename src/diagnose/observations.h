/* All that one diagnosis saw of a robot. plan.c says what to look at, and record.c fills it in. */
#pragma once

#include "base/map.h"
#include "diagnose/roles.h"
#include "observe/action_status.h"
#include "observe/logbook.h"
#include "observe/tf_feed.h"
#include "ros/travel.h"

typedef enum focus { FOCUS_HEALTH, FOCUS_MOTION, FOCUS_GOAL, FOCUS_TOPIC, FOCUS_ARM } focus;

/* Why a topic is listened to. */
typedef enum watch_role {
    WATCH_NAMED,
    WATCH_SENSOR,
    WATCH_COMMAND,
    WATCH_MONITOR, /* the state of a collision monitor */
    WATCH_TF,
    WATCH_TF_STATIC,
    WATCH_CLOCK,
    WATCH_LOG,
    WATCH_DIAGNOSTICS,
    WATCH_MODEL,
    WATCH_GOALS,
    WATCH_FEEDBACK,
    WATCH_ROLES,
} watch_role;

/* A stamp on the robot's clock, and when it came, in the source's time. */
typedef struct sighting {
    nanos stamp, received;
} sighting;

typedef struct interval {
    nanos from, to;
} interval;

typedef struct goal_change {
    goal_id id;
    goal_status status;
    nanos received;
} goal_change;

/* One topic that was listened to. */
typedef struct watch {
    const char *name, *type;
    watch_role role;
    const graph_entry *entry; /* for goals and feedback, the action; NULL if not in the graph */
    size_t enough;            /* stop listening after this many messages; 0 for never */
    const char *failure;      /* why it could not be listened to, or NULL */
    nanos since, until;       /* as in source_topic */
    size_t count, latched;    /* history is counted apart */
    sighting first, last;     /* a stamp is 0 where there was none */
    sighting freshest;        /* the one that was delayed least */
    const char *frame;
    size_t moving, switches; /* messages with a speed; changes between those and zeros */
    nanos first_moving, last_moving;
    double linear, angular; /* the highest speeds */
    travel journey;
    bool moved;         /* at some time, the journey was not at rest */
    sample *latest;     /* of a monitor, a model or feedback */
    tf_buffer *tf;      /* shared by a namespace's tf and tf_static */
    buf goals, changes; /* of listed_goal and goal_change */
    interval gap;       /* the longest between two messages */
    buf motion;         /* of interval: when a command asked for it, or odometry showed it */
    char zone[64];      /* the one of a monitor that was triggered last, and when */
    nanos zone_since, zone_until;
    bool stopped;
    size_t stops; /* how often it stopped the robot */
} watch;

typedef enum query_kind {
    QUERY_CONTROLLERS,
    QUERY_HARDWARE,
    QUERY_STATE,
    QUERY_SIM_TIME
} query_kind;

/* One read-only service call. */
typedef struct query {
    query_kind kind;
    const char *node, *service;
    sample *response; /* NULL if none came */
    value answer;
    status failure;
} query;

typedef struct joint_reading {
    const char *name, *topic;
    bool has_position;
    double position;
} joint_reading;

enum { LEVEL_OK, LEVEL_WARN, LEVEL_ERROR, LEVEL_STALE };

typedef struct component_status {
    const char *name;
    int level; /* as in diagnostic_msgs/DiagnosticStatus */
    char message[160];
    nanos received;
} component_status;

/* The robot's time, worked out from what was heard. */
typedef struct timebase {
    bool known;
    const watch *clock; /* set if the stamps follow a running /clock */
    double rate;        /* the robot's seconds in one of ours */
    nanos offset;       /* without `clock`: its stamps less our wall clock */
    nanos wall_offset;  /* the same for its wall clock, which stamps the log */
} timebase;

/* Start from {0} and set the first four. */
typedef struct observations {
    focus focus;
    const char *name; /* what the caller named, or NULL */
    graph *graph;     /* owned; its `parts` may be 0 */
    link_info link;

    map scope;   /* the topics and nodes that the focus is about, unless it is about all */
    map ends;    /* from a node's name to a buf of its topics' graph_end pointers */
    span space;  /* the namespace whose actions are heard */
    bool drives; /* the focus is about the velocity chain */
    watch *watches;
    query *queries;
    size_t watch_count, query_count;
    size_t left_out; /* topics and calls past the limits */

    time_extent held; /* of a source of the past */
    nanos start, end; /* of the window */
    nanos wall;       /* the wall clock less the source's time */
    sighting sent;    /* a publisher's wall clock, where the link shows it */
    sighting logged;  /* the log line that was delayed least */
    size_t dropped;
    logbook log;
    map joints, components; /* of joint_reading and component_status */
    timebase time;

    const watch *goals; /* the action whose latest goal matters, or NULL */
    goal_report goal;
    type_registry *types; /* for the names of error codes; may be NULL */
    arena memory;
} observations;

/* Frees the contents. */
void seen_free(observations *o);

/* Whether a topic or a node is part of what was asked about. */
bool seen_in_scope(const observations *o, const char *name);

/* The ends that a node has on topics. */
const graph_end *const *seen_ends(const observations *o, const char *node, size_t *count);

/* The watch on a topic, or NULL. */
const watch *seen_watch(const observations *o, const char *topic);

/* The next watch in a role that was listened to, after `previous` or from the first; or NULL. */
const watch *seen_next(const observations *o, watch_role role, const watch *previous);

/* Whether a topic carries velocity commands, as opposed to a measured velocity. */
bool seen_is_command(const observations *o, const graph_entry *topic);

/* Whether a node publishes or takes velocity commands. */
bool seen_in_chain(const observations *o, const char *node);

/* Whether a log line is from a node. */
bool seen_logged_by(const log_line *line, const char *node);

/* The node that wrote a log line, or the logger's own name if it is a library's. */
const char *seen_node_of_line(const observations *o, const log_line *line);

/* For how many seconds a topic was listened to. */
double seen_seconds(const observations *o, const watch *w);

/* A topic's messages a second; 0 if fewer than two came. */
double seen_rate(const watch *w);

/* The robot's time at a moment of the source's. */
nanos seen_robot_time(const observations *o, nanos moment);

/* By how many seconds a stamp was behind the robot's time when it came. */
double seen_lag(const observations *o, sighting s);

/* When a goal was accepted, on the wall clock that stamps the robot's log. */
nanos seen_log_time(const observations *o, nanos accepted);

/* The latest goal of an action, or NULL. */
const listed_goal *seen_latest_goal(const watch *w);
