/*
 * What a robot's topics do not show: its graph, parameters, lifecycle and controller states, and
 * the results of goals. A recording keeps it as one JSON document; see docs/recordings.md.
 */
#pragma once

#include "observe/source.h"

#define STATE_ATTACHMENT "rosgate/state.json"

/* Gives the result of a goal that rosgate sent, which some links cannot ask the robot for. */
typedef struct own_goals {
    void (*result)(void *context, call *c, goal_report *report);
    void *context;
} own_goals;

/*
 * Asks the robot, and appends the document, with secrets masked. `ended` has the id and the action
 * of each goal whose result is wanted, and the caller frees those reports. Only reads.
 */
status state_capture(robot *r, call *c, goal_report *ended, size_t count, own_goals own, buf *out,
                     error *err);

/* The rest reads an opened document. This one sets what the link could show, and nothing else. */
void state_read_link(value state, link_info *info);

/* Adds the nodes and the ends to a graph, and gives the parts to finish it with. */
unsigned state_read_graph(value state, graph *g);

/* As source_ops.ask. */
status state_answer(value state, const char *service, const char *json, sample **response,
                    error *err);

/* As source_ops.goal_result. */
void state_goal_result(value state, type_registry *types, goal_report *report);
