/* What every ROS 2 node offers: a log, parameters and type descriptions. */
#pragma once

#include "sim/server.h"

typedef enum log_level { LEVEL_INFO = 20, LEVEL_WARN = 30, LEVEL_ERROR = 40 } log_level;

/* The numbers are those of rcl_interfaces/msg/ParameterType. */
typedef enum setting_type { SETTING_BOOL = 1, SETTING_DOUBLE = 3, SETTING_STRING = 4 } setting_type;

/* One parameter. */
typedef struct node_setting {
    const char *name, *description;
    setting_type type;
    bool read_only;
    double number, max; /* a double lies between 0 and max; a bool is 0 or 1 */
    char text[64];
} node_setting;

enum { NODE_SETTINGS_MAX = 4 };

typedef struct sim_node {
    server_node ros;
    endpoint *rosout;
    node_setting settings[NODE_SETTINGS_MAX]; /* the first is use_sim_time */
    size_t setting_count;
    bool configured, active; /* of a lifecycle node, which does its work only while active */
} sim_node;

/* Announces a node, which must stay where it is. */
void node_start(sim_node *n, server *s, int domain, const char *name);

/* Adds a parameter, and returns where its present value is. */
const node_setting *node_add_setting(sim_node *n, node_setting setting);

/* Makes it a lifecycle node, which is active. */
void node_add_lifecycle(sim_node *n);

/* Publishes a line on /rosout. It uses the server's draft. */
void node_log(sim_node *n, log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
