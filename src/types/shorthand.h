/* Private to types/. The short ways in which people give a rotation, a duration or a constant. */
#pragma once

#include "types/encoder.h"

/*
 * For a Quaternion's object: if that gives angles, sets *v to the quaternion, whose text is put in
 * `json`. With options.unit_rotations, ERR_INPUT for one that is far from unit length.
 */
status shorthand_quaternion(encoder *e, const place *at, value *v, buf *json);

/* Reads a number of seconds that a Duration can hold. False for anything else. */
bool shorthand_duration(encoder *e, value v, nanos *out);

/* If *v names a constant of the type that has the field, sets it to that constant's value. */
status shorthand_constant(encoder *e, const place *at, value *v);
