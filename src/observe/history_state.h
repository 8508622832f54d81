/* What the files of the history share. Nothing else includes this. */
#pragma once

#include "base/map.h"
#include "observe/coverage.h"
#include "observe/history.h"
#include "ros/travel.h"

#define MOTION_LINGER (5 * SECOND)
/* Diagnostics that have not changed are kept this often, so that any span shows their state. */
#define DIAGNOSTICS_PERIOD (5 * SECOND)

typedef enum held_role {
    HELD_NOTES,
    HELD_LOG,
    HELD_STATUS,
    HELD_EVENT, /* published only on a change */
    HELD_DIAGNOSTICS,
    HELD_NAMED, /* in the configuration */
    HELD_STATIC_TF,
    HELD_COMMAND, /* from here on, kept in full only around motion */
    HELD_ODOMETRY,
    HELD_TF,
    HELD_JOINTS,
    HELD_SCAN,
    HELD_PLAN,
    HELD_ROLES,
} held_role;

typedef struct held_message {
    sample sample; /* whose bytes follow; it is not charged to the budget of samples */
    char bytes[];
} held_message;

/* It lives as long as the history does. */
typedef struct held_topic {
    history *history;
    held_role role;
    bool named; /* in the configuration, and so kept whole at all times */
    char name[ROS_NAME_MAX];

    /* The history's lock guards these. */
    resolved_name resolved;
    buf messages;   /* of held_message pointers, in order of time; those before `first` are gone */
    size_t first;   /* an index into that */
    uint64_t taken; /* how many have been cut from its front, so that a reader keeps its place */
    size_t bytes, arrived; /* held; received since the last probe */
    buf spans;             /* of held_span */
    bool latched, has_goal;

    /* The keeper's thread has these, and the link's thread while the topic is subscribed to. */
    inbox *inbox;
    nanos period, subscribed, last_kept, retry;
    nanos absent; /* when the graph last lacked it */
    travel journey;
    joint_motion joints;
    map components;
} held_topic;

enum { HELD_TOPICS_MAX = 512 };

/* How far the history has backed off on a link that cannot carry it. */
typedef enum restraint { KEEP_ALL_TOPICS, KEEP_THINNED, KEEP_NO_MOTION, KEEP_GOALS_ONLY } restraint;

struct history {
    robot *robot;
    const history_settings *settings;
    call call; /* of its threads */

    /* No link operation runs under the lock, and nothing that takes longer than one copy. */
    pthread_mutex_t lock;
    waitlist changed;
    pthread_t thread;
    bool has_thread, running, ending, connected;
    size_t calls;
    nanos last_call, began, moving_until;
    nanos asked, kept, surveyed; /* when a call wanted all up to date; when each round last began */
    nanos proven;                /* all that came before this has been delivered */
    nanos round_trip;            /* the shortest on this connection */
    nanos nodes_changed;
    graph *graph; /* the last that was seen: names and types */
    held_topic *topics[HELD_TOPICS_MAX];
    size_t topic_count, bytes;
    map by_name;
    restraint restraint;
};

/* The earliest time that is held. The caller holds the lock. */
nanos history_start(const history *h, nanos now);

/* history_store.c. The caller holds the lock. */

/* The topic of that name, added if need be. NULL if there is no room. */
held_topic *held_topic_for(history *h, const char *name, const char *type_name, held_role role);

/* How many messages a topic holds, and one of them. */
size_t held_count(const held_topic *t);
const sample *held_at(const held_topic *t, size_t index);

/* Keeps a copy of a sample. If the budget is spent, the topic that takes most loses its oldest. */
void held_add(held_topic *t, const sample *s);

/* Whether one of the last few thousand messages has those very bytes. */
bool held_has(const held_topic *t, span bytes);

/* Forgets what came before that time, but for what is latched. NEVER forgets everything. */
void history_forget(history *h, nanos before);

/* Counts the histories that share the budget. No lock is needed. */
void history_count_running(int change);

/* Adds a note. */
void history_add_note(history *h, note what, nanos time);

/* history_topics.c */

/* Takes a new graph: notes what came and went, and adds the topics to keep. Under the lock. */
void history_take_graph(history *h, graph *g);

/* The filter of a held topic's feed, which keeps what is wanted and queues nothing. */
bool history_take_sample(void *topic, const sample *s);

/* history_keeper.c */

/* The history's thread. It ends when the history is closed, or long after the last call. */
void *history_keep(void *argument);

/* Whether the robot moves or has a goal, or did so a moment ago. The caller holds the lock. */
bool history_sees_motion(const history *h);
