/* The nodes, publishers, subscribers, servers and clients that a middleware announces. No I/O. */
#pragma once

#include "ros/graph.h"

typedef enum end_kind {
    END_PUBLISHER,
    END_SUBSCRIBER,
    END_SERVER,
    END_CLIENT,
    END_ACTION_SERVER, /* these two are never in a directory, which holds an action's five parts */
    END_ACTION_CLIENT,
    END_NODE,
} end_kind;

/* In a directory no text is NULL: one that is unknown or does not apply is "". */
typedef struct ros_endpoint {
    end_kind kind;
    int domain;
    const char *process; /* a Zenoh id, or a DDS participant's */
    uint64_t node_id;    /* tells apart a process's nodes that have one name */
    uint64_t entity_id;  /* within the process */
    const char *node;    /* in full: /namespace/name */
    const char *name;    /* canonical; "" for a node */
    const char *type;    /* in full: pkg/msg/T, pkg/srv/S or pkg/action/A_SendGoal */
    const char *hash;    /* of that type; DDS shows none for a service, and Humble none at all */
    const char *request_hash, *response_hash; /* what DDS shows for a service instead */
    qos qos;
    unsigned traits; /* the transport's own */
    uint64_t serial; /* set by the directory: from 1, and higher for later endpoints */
} ros_endpoint;

/* Copies of endpoints, oldest first. */
typedef struct endpoint_list {
    ros_endpoint *items;
    size_t count;
} endpoint_list;

/* A copy with its texts in one heap block, or NULL. NULL texts become "". The caller frees it. */
ros_endpoint *endpoint_new(const ros_endpoint *model);

/* A copy whose texts are in memory. The caller checks memory->failed. */
ros_endpoint endpoint_copy(arena *memory, const ros_endpoint *model);

static inline bool endpoint_is_topic(const ros_endpoint *e)
{
    return e->kind == END_PUBLISHER || e->kind == END_SUBSCRIBER;
}

/* One of the five endpoints that make up an action. */
typedef struct action_part {
    const char *suffix; /* of its name */
    end_kind kind;      /* on the server's side */
    const char *type;   /* in full, or, from `_` on, what follows the action's type */
} action_part;

enum { PART_GOAL, PART_RESULT, PART_FEEDBACK, PART_CANCEL, PART_STATUS, ACTION_PARTS };
extern const action_part action_parts[ACTION_PARTS];

/* Adds an endpoint to a graph under `name`, or its action, or nothing if it is hidden. */
void endpoint_add_to_graph(graph *g, const ros_endpoint *e, const char *name, const char *node);
