/* The steady publishing of a message that has passed the gate, and all that ends it. */
#pragma once

#include "control/command_topic.h"
#include "control/publish.h"

/* Runs the stream for request->duration at most. A velocity ends with a zero in every case. */
status stream_run(command_lease *lease, write_request *w, ros_link *link,
                  const publish_request *request, publish_report *report, error *err);

/*
 * The obstacle stop for a single velocity: shortens report->hold so that the zero comes in time, or
 * sets report->end if there is no room to send it at all.
 */
status stream_fit_hold(write_request *w, const publish_request *request, publish_report *report,
                       error *err);
