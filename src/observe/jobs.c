#include "observe/jobs.h"

#include "base/json_writer.h"

#include <stdlib.h>

typedef struct job {
    struct job *next;
    jobs *all;
    const job_kind *kind;
    robot *robot;
    void *state;
    uint64_t id;
    call call;
    pthread_t thread;
    const call *stopper; /* the call that has ended it, until that has reported it */
    bool stopped, over;
    buf alert; /* the job stays listed until a result has carried this */
} job;

struct jobs {
    pthread_mutex_t lock;
    waitlist changed;
    job *first; /* the oldest */
    uint64_t last_id;
};

jobs *jobs_new(void)
{
    jobs *all = calloc(1, sizeof *all);
    if (all)
        pthread_mutex_init(&all->lock, NULL);
    return all;
}

static void job_free(job *j)
{
    j->kind->free(j->state);
    call_destroy(&j->call);
    buf_free(&j->alert);
    free(j);
}

void jobs_free(jobs *all)
{
    if (!all)
        return;
    for (job *j = all->first; j; j = j->next)
        call_cancel(&j->call);
    for (job *j = all->first; j; j = j->next)
        pthread_join(j->thread, NULL);
    for (job *j = all->first, *next; j; j = next) {
        next = j->next;
        job_free(j);
    }
    pthread_mutex_destroy(&all->lock);
    free(all);
}

/* Frees the jobs that have nothing left to say. The caller holds the lock, as in the next. */
static void sweep(jobs *all)
{
    for (job **at = &all->first, *j; (j = *at);) {
        if (j->over && !j->stopper && !j->alert.size) {
            *at = j->next;
            pthread_join(j->thread, NULL);
            job_free(j);
        } else {
            at = &j->next;
        }
    }
}

static status check_room(jobs *all, const job_kind *kind, error *err)
{
    size_t count = 0;
    sweep(all);
    for (const job *j = all->first; j; j = j->next)
        count += j->kind == kind && !j->over;
    return count < kind->most ? OK
                              : error_set(err, ERR_LIMIT,
                                          "%zu %s are running, which is the limit. "
                                          "get_connection_status lists them, and `stop` ends them",
                                          count, kind->name);
}

status jobs_check_room(jobs *all, const job_kind *kind, error *err)
{
    pthread_mutex_lock(&all->lock);
    status rc = check_room(all, kind, err);
    pthread_mutex_unlock(&all->lock);
    return rc;
}

static void *run_job(void *argument)
{
    job *j = argument;
    j->kind->run(j->state, &j->call);
    pthread_mutex_lock(&j->all->lock);
    j->over = true;
    waitlist_wake(&j->all->changed);
    pthread_mutex_unlock(&j->all->lock);
    return NULL;
}

status jobs_start(jobs *all, const job_kind *kind, robot *r, void *state, uint64_t *id, error *err)
{
    job *j = malloc(sizeof *j);
    if (!j) {
        kind->free(state);
        return error_memory(err);
    }
    *j = (job){.all = all, .kind = kind, .robot = r, .state = state};
    call_init(&j->call, NULL, NULL);
    call_set_background(&j->call);
    pthread_mutex_lock(&all->lock);
    status rc = check_room(all, kind, err);
    if (rc == OK && pthread_create(&j->thread, NULL, run_job, j) != 0)
        rc = error_set(err, ERR_SYSTEM, "rosgate could not start a thread");
    job **last = &all->first;
    while (*last)
        last = &(*last)->next;
    if (rc == OK) {
        *id = j->id = ++all->last_id;
        *last = j;
    }
    pthread_mutex_unlock(&all->lock);
    if (rc)
        job_free(j);
    return rc;
}

static void describe(const job *j, buf *out)
{
    jw_object(out, NULL);
    jw_uint(out, "id", j->id);
    j->kind->describe(j->state, out);
    jw_end_object(out);
}

void jobs_list(jobs *all, const job_kind *kind, const robot *r, buf *out)
{
    size_t count = 0;
    pthread_mutex_lock(&all->lock);
    for (const job *j = all->first; j; j = j->next) {
        if (j->kind != kind || j->robot != r || j->over || j->alert.size)
            continue;
        if (count++ == 0)
            jw_array(out, kind->name);
        describe(j, out);
    }
    pthread_mutex_unlock(&all->lock);
    if (count)
        jw_end_array(out);
}

size_t jobs_stop(jobs *all, const job_kind *kind, const robot *r, const char *name, call *c,
                 const char *key, buf *out)
{
    size_t count = 0;
    error cancelled;
    pthread_mutex_lock(&all->lock);
    for (job *j = all->first; j; j = j->next) {
        if (j->kind != kind || j->robot != r || j->over || j->stopped || j->alert.size ||
            (kind->has_name && !kind->has_name(j->state, name)))
            continue;
        j->stopper = c;
        j->stopped = true;
        if (kind->stop)
            kind->stop(j->state);
        else
            call_cancel(&j->call);
    }
    jw_array(out, key);
    for (job *j = all->first; j; j = j->next) {
        if (j->stopper != c)
            continue;
        while (!j->over && call_wait(c, &all->changed, &all->lock, call_limit(c), &cancelled) == OK)
            continue;
        describe(j, out);
        j->stopper = NULL;
        count++;
    }
    jw_end_array(out);
    pthread_mutex_unlock(&all->lock);
    return count;
}

void jobs_alert(jobs *all, const void *state, span members)
{
    pthread_mutex_lock(&all->lock);
    for (job *j = all->first; j; j = j->next) {
        if (j->state != state || j->stopper)
            continue;
        jw_object(&j->alert, NULL);
        jw_uint(&j->alert, "id", j->id);
        if (robot_get_settings(j->robot)->name)
            jw_string(&j->alert, "robot", robot_get_settings(j->robot)->name);
        jw_raw(&j->alert, NULL, members);
        jw_end_object(&j->alert);
    }
    pthread_mutex_unlock(&all->lock);
}

void jobs_take_alerts(jobs *all, size_t room, buf *out)
{
    size_t count = 0, start = out->size, waiting = 0;
    pthread_mutex_lock(&all->lock);
    for (job *j = all->first; j; j = j->next) {
        if (!j->alert.size)
            continue;
        /* One always goes, or a small budget would hold them back for ever. */
        if (count && out->size - start + j->alert.size > room) {
            waiting++;
            continue;
        }
        if (count++ == 0)
            jw_array(out, "alerts");
        jw_raw(out, NULL, j->alert.failed ? span_of("null") : buf_span(&j->alert));
        buf_free(&j->alert);
    }
    pthread_mutex_unlock(&all->lock);
    if (count)
        jw_end_array(out);
    if (waiting)
        jw_uint(out, "alerts_waiting", waiting);
}
