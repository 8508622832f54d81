/* What reading and setting parameters share. */
#pragma once

#include "observe/parameters.h"
#include "types/parameter_value.h"

/* Calls `<node>/<service>` with these parameters' names. The caller frees *response. */
status parameters_ask(data_source from, call *c, const char *node, const char *service,
                      const char *type_name, const parameter *items, size_t count, nanos deadline,
                      sample **response, value *root, error *err);
