/* Turns messages into observations. No I/O. */
#pragma once

#include "diagnose/observations.h"

enum { JOINTS_MAX = 2000, COMPONENTS_MAX = 2000 };

/* Takes in one message of a watch, and takes ownership of it. */
void record_sample(observations *o, watch *w, sample *s);

/* Once listening is over: works out the robot's time, and which goal matters. */
void record_finish(observations *o);
