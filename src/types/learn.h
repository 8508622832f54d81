/* Private to types/. Turns what a robot says about its types into drafts. */
#pragma once

#include "types/type_set.h"
#include "types/value.h"

/* Adds the types of a GetTypeDescription response, and gives the name of the main one. */
status learn_description(type_set *set, value response, char name[ROS_NAME_MAX], error *err);

/* Adds message `name` and its dependencies from rosapi's full text. */
status learn_text(type_set *set, const char *name, span text, error *err);
