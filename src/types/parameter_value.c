#include "types/parameter_value.h"

#include "base/buf.h"

const char *parameter_field(int64_t type)
{
    static const char *const fields[] = {NULL,
                                         "bool_value",
                                         "integer_value",
                                         "double_value",
                                         "string_value",
                                         "byte_array_value",
                                         "bool_array_value",
                                         "integer_array_value",
                                         "double_array_value",
                                         "string_array_value"};
    return type >= 0 && type < (int64_t)COUNT(fields) ? fields[type] : NULL;
}
