/* What reading and setting parameters share. */
#pragma once

#include "robot/parameters.h"

/* The numbers of rcl_interfaces/msg/ParameterType. */
enum {
    PARAMETER_NOT_SET,
    PARAMETER_BOOL,
    PARAMETER_INTEGER,
    PARAMETER_DOUBLE,
    PARAMETER_STRING,
    PARAMETER_BYTES,
    PARAMETER_BOOLS,
    PARAMETER_INTEGERS,
    PARAMETER_DOUBLES,
    PARAMETER_STRINGS,
};

/* The member of a ParameterValue that holds a type's value, or NULL. */
const char *parameter_field(int64_t type);

/* Calls `<node>/<service>` with these parameters' names. The caller frees *response. */
status parameters_ask(robot *r, call *c, const char *node, const char *service,
                      const char *type_name, const parameter *items, size_t count, nanos deadline,
                      sample **response, value *root, error *err);
