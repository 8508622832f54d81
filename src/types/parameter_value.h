/* rcl_interfaces/msg/ParameterValue, which is a union by convention only. */
#pragma once

#include <stdint.h>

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
