/* An action server that runs one goal at a time. */
#pragma once

#include "ros/action.h"
#include "sim/server.h"

enum { GOALS_KEPT = 16, RESULT_WAITERS = 8 };

typedef struct sim_goal {
    goal_id id;
    goal_status state; /* GOAL_UNKNOWN for an unused slot */
    nanos accepted;
    char result[192]; /* its members, as JSON */
    request *waiters[RESULT_WAITERS];
} sim_goal;

/* Gets a goal. To accept it, it ends the one that is running and calls action_begin. */
typedef void goal_handler(void *context, goal_id id, value goal);

typedef struct sim_action {
    server *server;
    goal_handler *take;
    void *context;
    endpoint *feedback, *states;
    sim_goal goals[GOALS_KEPT];
    size_t goal_count;
    sim_goal *running; /* or NULL. Its owner ends it once its state is GOAL_CANCELING. */
} sim_action;

/* Declares the action, which must stay where it is. */
void action_start(sim_action *a, server_node *node, const char *name, const char *type,
                  goal_handler *take, void *context);

/* Makes a goal the running one. */
void action_begin(sim_action *a, goal_id id);

/* Ends the running goal, with a result whose members are formatted as JSON. */
void action_finish(sim_action *a, goal_status end, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Opens the running goal's feedback in the server's draft, and sends it. */
buf *action_draft_feedback(sim_action *a);
void action_send_feedback(sim_action *a, buf *draft);

/* Writes a Time or a Duration. */
void action_write_time(buf *out, const char *key, nanos time);
