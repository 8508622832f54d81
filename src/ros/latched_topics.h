/* What a topic's name says about its latched messages, where no QoS is shown. No I/O. */
#pragma once

#include <stdbool.h>

/* Whether its last message holds until the next, on most robots. */
bool topic_is_usually_latched(const char *name);

/* Whether many publishers latch it, so that no message of its history replaces another. */
bool topic_keeps_many(const char *name);
