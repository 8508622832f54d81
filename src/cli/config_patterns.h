/* The patterns of a policy, as people type them. One that could guard nothing is refused. */
#pragma once

#include "cli/yaml_file.h"
#include "observe/settings.h"

enum { PATTERNS_MAX = 1000 };

/* Adds the value of `allow`, `deny` or `confirm`: one list for all kinds, or a list for each. */
status config_add_rules(entry rules, patterns by_kind[WRITE_KINDS]);

/* Reads the value of `stop_exclude`, in place of what *out held. */
status config_read_spared(entry list, patterns *out);

/* Reads the key of an entry under `topics`. */
status config_read_topic_pattern(entry topic, const char **out);
