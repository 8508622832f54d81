/* A parsed condition. Private to condition_parse.c and condition.c. */
#pragma once

#include "types/condition.h"

typedef enum function { FN_NONE, FN_MIN, FN_MAX, FN_MEAN, FN_ABS, FN_LEN } function;

/* One side of a comparison: a literal, a path, or a function of a path. */
typedef struct operand {
    const char *text;
    value literal; /* VALUE_NONE unless it is one */
    function function;
    field_path path;
} operand;

/* A comparison is the set of outcomes for which it holds. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, CONTAINS = 8 };

struct condition {
    enum { NODE_OR, NODE_AND, NODE_NOT, NODE_COMPARE } kind;
    const condition *left, *right;
    operand sides[2];
    unsigned relation;
};
