/* The message types that command a speed, which are known by their names alone. No I/O. */
#pragma once

#include "types/value.h"

typedef struct speeds {
    double linear;  /* the vector's length, in m/s */
    double angular; /* the same in rad/s; for a JointJog, over all its joints */
    bool finite;    /* every number of the command is */
    bool moving;    /* some number that asks for motion is not zero */
} speeds;

/* A base's velocity in its own frame, in m/s and anticlockwise rad/s. */
typedef struct planar_velocity {
    double forward, left, turn;
} planar_velocity;

/* Whether a type, named in full, is Twist or TwistStamped. */
bool velocity_is_twist(const char *type_name);

/* A command's signed speeds. An Ackermann drive has only `forward`, and other types have none. */
planar_velocity velocity_on_plane(const char *type_name, value command);

/* Appends a Twist or a TwistStamped as JSON, with no stamp. */
void velocity_write_twist(buf *out, const char *type_name, planar_velocity v);

/* Whether a type, named in full, is Twist, TwistStamped, AckermannDrive(Stamped) or JointJog. */
bool velocity_is_type(const char *type_name);

/* The speeds of a message of such a type. */
speeds velocity_read(const char *type_name, value command);

/* Whether a message of some other type would also pass as a velocity command. */
bool velocity_resembles(value content);

/*
 * Appends, as JSON with no stamp, the zero that ends `command` and whatever the zero `earlier` was
 * to end. Either may be VALUE_NONE. True if `earlier` names joints that `command` leaves out.
 */
bool velocity_write_zero(buf *out, const char *type_name, value command, value earlier);
