/* Private to types/. The state of one encoding, and how it writes or refuses a single value. */
#pragma once

#include "types/encode.h"

/* One step of the path to the value in hand. The steps live on the stack. */
typedef struct place {
    const struct place *parent; /* NULL at the root */
    const ros_field *field;     /* NULL at the root */
    size_t item;                /* counted from 1; 0 for the field as a whole */
} place;

typedef struct encoder {
    buf *out;
    size_t start; /* of the message in out, after any CDR header */
    bool cdr;
    const ros_type *root;
    encode_options options;
    nanos now;
    bool has_now;
    buf members; /* a stack: for each open object, the value given for each field */
    buf scratch; /* for the string or bytes in hand */
    error *err;
} encoder;

/* Appends a path such as `poses[2].position.x`; nothing for the root. */
void place_write(buf *text, const place *at);

/* Puts the place before the text that e->err already has, and returns code. */
status encoder_fail(const encoder *e, const place *at, status code);

/* Fails with ERR_INPUT: the place "must be `wanted`, not v". */
status encoder_refuse(const encoder *e, const place *at, const char *wanted, value v);

/* What a string holds, if that is JSON; any other value as it is. It may point into scratch. */
value encoder_unwrap(value v, buf *scratch);

/* Writes four aligned bytes of CDR. */
void encoder_put_word(encoder *e, uint32_t word);

/* Checks and writes one number, bool or string. VALUE_NONE is zero, false or empty. */
status encoder_put_primitive(encoder *e, const place *at, value v);
