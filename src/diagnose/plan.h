/* Decides from the graph what a diagnosis listens to and asks. No I/O. */
#pragma once

#include "diagnose/observations.h"

enum { WATCHES_IN_A_ROLE = 32, QUERIES_MAX = 256 };

/* The first step of plan_observations. */
status find_scope(observations *o, error *err);

/* Whether some check reads a parameter. */
bool plan_wants_setting(const observations *o, const char *name);

/* Fills in the scope, the watches and the queries. ERR_NOT_FOUND if o->name is not in the graph. */
status plan_observations(observations *o, error *err);
