/* MoveIt's planning groups. No I/O. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct srdf_member {
    const char *group, *joint;
} srdf_member;

/*
 * Gives each joint of each group, in `memory`: those that it names, those of its links and chains,
 * and no passive ones. Fixed joints are among them. A group that is made of others has none of its
 * own. ERR_DATA if either text is not XML.
 */
status srdf_read_members(span srdf, span urdf, arena *memory, const srdf_member **members,
                         size_t *count, error *err);
