/* The part of the graph that driving a base needs. Any thread. */
#pragma once

#include "observe/robot.h"

/*
 * Gives `topics` again, with the ends of its twists, scans, footprints and monitor states. Other
 * topics show none, since a bridge takes seconds to tell every end of Nav2. Release *out.
 */
status base_read_graph(robot *r, call *c, const graph *topics, nanos deadline, graph **out,
                       error *err);
