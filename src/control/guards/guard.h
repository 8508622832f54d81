/* A guard knows one kind of command that moves a robot: what is too much, and how it is ended. No
 * I/O. */
#pragma once

#include "link/link.h"
#include "observe/settings.h"
#include "ros/velocity.h"

typedef struct guard {
    /* Whether the topic's commands are of this kind. */
    bool (*matches)(const resolved_name *topic);
    /* What a command asks for. */
    speeds (*read)(const resolved_name *topic, value command);
    /* ERR_REFUSED, with the limit and the next step, for a command that must not be sent. */
    status (*check)(const robot_settings *s, const resolved_name *topic, value command, error *err);
    /*
     * Appends, as JSON with no stamp, the message that ends `command` and whatever the stop
     * `earlier` was to end. Either may be VALUE_NONE. True if `earlier` covers more than `command`
     * does.
     */
    bool (*write_stop)(buf *out, const resolved_name *topic, value command, value earlier);
} guard;

/* Twists, Ackermann drives and joint jogs. */
extern const guard velocity_guard;

/* The guard of a topic, or NULL. */
const guard *guard_find(const resolved_name *topic);
