/* Parameters, through each node's own services. Any thread. */
#pragma once

#include "observe/source.h"

typedef struct parameter {
    const char *name;
    int type;             /* as in rcl_interfaces/msg/ParameterType; 0 for one that is not set */
    const char *json;     /* its plain value, masked if it is a secret; NULL if it cannot be read */
    const char *unmasked; /* the same, only ever to be written back to the node */
} parameter;

/* A copy of a parameter, in `memory`. */
parameter parameter_copy(arena *memory, const parameter *p);

/* Lists a node's parameters by name alone, sorted. Everything is allocated in `memory`. */
status parameters_list(data_source from, call *c, const char *node, nanos deadline, arena *memory,
                       parameter **out, size_t *count, error *err);

/* Fills in the types and values of parameters that the node has listed. */
status parameters_read(data_source from, call *c, const char *node, nanos deadline, arena *memory,
                       parameter *items, size_t count, error *err);

/* Asks for the ParameterDescriptor of each of those, in their order. The caller frees *response. */
status parameters_describe(data_source from, call *c, const char *node, nanos deadline,
                           const parameter *items, size_t count, sample **response,
                           value *descriptors, error *err);

/*
 * Answers a request to a node's get_parameter_types from its other services, with 0 for an unknown
 * name. Asked itself about one, an rclpy node that allows undeclared parameters ends.
 */
status parameters_answer_types(robot *r, call *c, const char *service, value names, nanos deadline,
                               sample **response, error *err);
