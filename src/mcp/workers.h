/* Gives each job a thread at once, and keeps the threads for later jobs. Any thread. */
#pragma once

#include <stdbool.h>

typedef struct workers workers;

/* A pool with no threads yet, or NULL. */
workers *workers_new(void);

/* Starts job(argument). False if no thread could be had. */
bool workers_run(workers *pool, void (*job)(void *argument), void *argument);

/* Waits for the jobs and frees the pool. Accepts NULL. */
void workers_free(workers *pool);
