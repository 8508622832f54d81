/*
 * Work that outlasts its call, such as a watch or a long recording, and the alerts that it leaves
 * for the next result. Any thread.
 */
#pragma once

#include "observe/robot.h"

typedef struct jobs jobs;

/* The first argument is the job's own state. */
typedef struct job_kind {
    const char *name; /* in the plural */
    size_t most;      /* at once */
    /* Does the work, on a thread of its own. Cancelling c must end it soon. */
    void (*run)(void *state, call *c);
    /* Brings the work to a proper end, without waiting. NULL if cancelling does. */
    void (*stop)(void *state);
    /* Adds members that describe the job, while it runs or after. */
    void (*describe)(void *state, buf *out);
    void (*free)(void *state);
    /* Whether jobs_stop means this job by a name. NULL if it means all. */
    bool (*has_name)(const void *state, const char *name);
} job_kind;

/* An empty set, or NULL. It starts no thread. */
jobs *jobs_new(void);

/* Cancels every job, waits for it, and frees the set. Accepts NULL. */
void jobs_free(jobs *all);

/* ERR_LIMIT if no further job of that kind can start. */
status jobs_check_room(jobs *all, const job_kind *kind, error *err);

/* Starts a job, and gives its id. It takes `state`, which a failure frees. */
status jobs_start(jobs *all, const job_kind *kind, robot *r, void *state, uint64_t *id, error *err);

/* Adds an array under the kind's name, with the robot's running jobs, unless there is none. */
void jobs_list(jobs *all, const job_kind *kind, const robot *r, buf *out);

/*
 * Ends the robot's running jobs of that kind and name, waits for that, and adds
 * them as the array `key`. They leave no alert. Gives how many there were.
 */
size_t jobs_stop(jobs *all, const job_kind *kind, const robot *r, const char *name, call *c,
                 const char *key, buf *out);

/* From a job's `run`, once: leaves the members of an alert, to which the job's id and robot are
 * added. */
void jobs_alert(jobs *all, const void *state, span members);

/* Adds the alerts that no result has carried yet as `alerts`: one, and more within `room`. */
void jobs_take_alerts(jobs *all, size_t room, buf *out);
