#include "mcp/workers.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

typedef struct worker {
    struct worker *next;
    workers *pool;
    pthread_t thread;
    sem_t assigned;
    void (*job)(void *argument); /* NULL tells the thread to end */
    void *argument;
} worker;

struct workers {
    pthread_mutex_t lock;
    pthread_cond_t rested;
    worker *idle; /* the latest first, since its stack is still in the cache */
    size_t busy_count;
};

workers *workers_new(void)
{
    workers *pool = calloc(1, sizeof *pool);
    if (pool) {
        pthread_mutex_init(&pool->lock, NULL);
        pthread_cond_init(&pool->rested, NULL);
    }
    return pool;
}

static void *work(void *argument)
{
    worker *self = argument;
    for (;;) {
        while (sem_wait(&self->assigned) != 0)
            continue;
        if (!self->job)
            return NULL;
        self->job(self->argument);

        workers *pool = self->pool;
        pthread_mutex_lock(&pool->lock);
        self->next = pool->idle;
        pool->idle = self;
        if (--pool->busy_count == 0)
            pthread_cond_signal(&pool->rested);
        pthread_mutex_unlock(&pool->lock);
    }
}

static worker *hire(workers *pool)
{
    worker *w = calloc(1, sizeof *w);
    if (!w)
        return NULL;
    w->pool = pool;
    sem_init(&w->assigned, 0, 0);
    if (pthread_create(&w->thread, NULL, work, w) != 0) {
        free(w);
        return NULL;
    }
    return w;
}

static void dismiss(worker *w)
{
    w->job = NULL;
    sem_post(&w->assigned);
    pthread_join(w->thread, NULL);
    sem_destroy(&w->assigned);
    free(w);
}

static worker *take_idle(workers *pool)
{
    worker *w = pool->idle;
    pool->idle = w->next;
    return w;
}

bool workers_run(workers *pool, void (*job)(void *argument), void *argument)
{
    pthread_mutex_lock(&pool->lock);
    worker *w = pool->idle ? take_idle(pool) : hire(pool);
    pool->busy_count += w != NULL;
    pthread_mutex_unlock(&pool->lock);
    if (!w)
        return false;
    w->job = job;
    w->argument = argument;
    sem_post(&w->assigned);
    return true;
}

void workers_free(workers *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    while (pool->busy_count)
        pthread_cond_wait(&pool->rested, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    while (pool->idle)
        dismiss(take_idle(pool));
    pthread_cond_destroy(&pool->rested);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
