/* The keys of the configuration file that say what a robot may be told to do. */
#pragma once

#include "cli/yaml_file.h"
#include "observe/settings.h"

/* The keys, each list ending with NULL. */
extern const char *const policy_keys[], *const limit_keys[];

/*
 * Reads the policy in a checked mapping over the inherited one in *p. Read-only, `deny` and
 * `confirm` can only gain from this; the other keys replace what is inherited.
 */
status config_read_policy(entry section, policy *p);
