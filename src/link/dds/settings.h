/* The settings of the DDS link as people write them, in ROS's own forms. No I/O. */
#pragma once

#include "link/dds/protocol.h"
#include "link/link.h"

enum { DDS_DOMAIN_MAX = 232 };

typedef enum dds_range { RANGE_SUBNET, RANGE_LOCALHOST, RANGE_OFF } dds_range;

typedef struct dds_host {
    char name[256];
    uint16_t port, place; /* a Discovery Server's; its place in the list is its id */
} dds_host;

typedef struct dds_hosts {
    dds_host items[DDS_PEERS_MAX / 2 - 1];
    size_t count;
} dds_hosts;

/* Each accepts NULL, and fails with ERR_INPUT and a text that follows the setting's name. */

/* As ROS_AUTOMATIC_DISCOVERY_RANGE, in any case. */
status dds_range_read(const char *text, dds_range *out, error *err);

/* As ROS_STATIC_PEERS, or with `servers` as ROS_DISCOVERY_SERVER: hosts with ; or , between. */
status dds_hosts_read(const char *text, bool servers, dds_hosts *out, error *err);

/* Checks all of them, and the domain. The error names the flag and its variable. */
status dds_settings_check(const link_settings *s, error *err);
