/* The steady publishing of a message that has passed the gate, and all that ends it. */
#pragma once

#include "control/motion.h"
#include "control/publish.h"

/*
 * Runs the stream for request->duration at most, if the link answers by the deadline. A velocity
 * ends with a zero in every case.
 */
status stream_run(turn *t, call *c, outgoing *o, const publish_request *request, nanos deadline,
                  publish_report *report, error *err);
