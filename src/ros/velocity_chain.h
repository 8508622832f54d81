/* The way that a base's velocity takes through smoothers, monitors and multiplexers. No I/O. */
#pragma once

#include "ros/graph.h"

enum { CHAIN_TOPICS_MAX = 64 };

/* Whether a graph's topics betray a collision monitor, so that their ends are worth asking for. */
bool chain_may_have_monitor(const graph *g);

/*
 * The rest need GRAPH_TOPICS and GRAPH_ENDS, and their results point into the graph.
 * This gives the topic on which a command enters ahead of the smoother and the collision monitor.
 * ERR_NOT_FOUND and ERR_INPUT say that there is none, or name the several.
 */
status chain_find_entry(const graph *g, const graph_entry **out, error *err);

/* The proper entry, if a command on `topic` would go past a collision monitor; else NULL. */
const graph_entry *chain_find_bypassed(const graph *g, const char *topic);

/* The topics to which nodes pass a command on, and how many there are. */
size_t chain_list_downstream(const graph *g, const char *topic, const char *out[CHAIN_TOPICS_MAX]);

/* Whether a sensor's topic lies nearer to another base's command topic than to this one's chain. */
bool chain_is_anothers(const graph *g, const char *topic, const char *sensor);
