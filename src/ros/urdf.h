/* The joints of a URDF that can move. No I/O. */
#pragma once

#include "base/buf.h"

typedef struct urdf_joint {
    span name;
    bool prismatic, mimics, limited;
    double lower, upper;
} urdf_joint;

/* Appends a urdf_joint for each revolute, continuous and prismatic joint. False if it is no URDF.
 */
bool urdf_read_joints(span xml, buf *joints);
