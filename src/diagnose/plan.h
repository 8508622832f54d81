/* Decides from the graph what a diagnosis listens to and asks. No I/O. */
#pragma once

#include "diagnose/observations.h"

enum { WATCHES_IN_A_ROLE = 32, QUERIES_MAX = 256 };

/* Fills in the scope, the watches and the queries. ERR_NOT_FOUND if o->name is not in the graph. */
status plan_observations(observations *o, error *err);
