/* How ROS 2 spells its names, types and hashes on DDS. No I/O, and any text may come in. */
#pragma once

#include "link/dds/pipe.h"
#include "ros/graph.h"

#define DISCOVERY_TOPIC "ros_discovery_info"

typedef enum dds_role { ROLE_NONE, ROLE_MESSAGE, ROLE_REQUEST, ROLE_REPLY } dds_role;

/* A DDS topic in ROS's words. For a request or a reply, the name and type are the service's. */
typedef struct ros_topic {
    dds_role role;
    char name[ROS_NAME_MAX], type[ROS_NAME_MAX];
    char hash[ROS_HASH_SIZE]; /* of the message itself, or "" */
} ros_topic;

/* Reads what an end announces. The role is ROLE_NONE for all that ROS would not have made. */
void dds_name_read(dds_end_texts texts, ros_topic *out);

/*
 * Appends what an end of ours announces, as DDS_OPEN carries it; more USER_DATA may follow. With
 * ROLE_NONE, that is an end on DISCOVERY_TOPIC. False if DDS cannot spell so long a name.
 */
bool dds_name_write(buf *out, dds_role role, const char *name, const char *type, const char *hash);

/* Finds `key=value;` in USER_DATA. value may be NULL. */
bool dds_user_data_find(span user_data, const char *key, span *value);

/* What a sample on DISCOVERY_TOPIC says: the nodes of a participant, and the ends of each. */
typedef struct node_report {
    guid participant;
    buf nodes;  /* their full names, as `const char *` */
    buf owners; /* of end_owner */
    arena memory;
} node_report;

typedef struct end_owner {
    guid end;
    size_t node; /* an index in `nodes` */
} end_owner;

/* False if the sample is malformed. The caller frees *out in any case. */
bool node_report_read(span cdr, node_report *out);
void node_report_free(node_report *r);
