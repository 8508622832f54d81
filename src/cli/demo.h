/* The demo robot on the command line: `rosgate sim` and --demo. */
#pragma once

#include "cli/options.h"
#include "observe/settings.h"
#include "sim/sim.h"

/* Starts the demo robot, and points s, which was just configured, at it and nothing else. */
status demo_start(const options *o, arena *memory, settings *s, sim **out, error *err);

/* Prints the robot's endpoint on stdout, and runs it until stop_fd is readable. */
status demo_run(const options *o, int stop_fd, error *err);
