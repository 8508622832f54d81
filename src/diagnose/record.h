/* Turns messages into observations. No I/O. */
#pragma once

#include "diagnose/observations.h"

enum { JOINTS_MAX = 2000, COMPONENTS_MAX = 2000 };

/* Takes in one message of a watch, and takes ownership of it. */
void record_sample(observations *o, watch *w, sample *s);

/* Once listening is over: works out the robot's time, and which goal matters. */
void record_finish(observations *o);

/*
 * Takes a sample from before the window, and frees it. It tells when something moved or was said,
 * and nothing of rates, stamps or silence.
 */
void record_recalled(observations *o, watch *w, sample *s);
