/* A session's queues, and the tasks in them. */
#include "link/zenoh/connection.h"

#include <stdlib.h>

void task_init(task *t, zenoh_session *s, void (*run)(task *t), void (*destroy)(task *t))
{
    t->session = session_retain(s);
    t->run = run;
    t->destroy = destroy;
    t->references = 1;
    connection_lock(s->connection);
    LIST_INSERT_HEAD(&s->tasks, t, in_session);
    connection_unlock(s->connection);
}

task *task_retain(task *t)
{
    t->references++;
    return t;
}

void task_release(void *context)
{
    task *t = context;
    if (--t->references > 0)
        return;
    zenoh_session *s = t->session;
    connection_lock(s->connection);
    LIST_REMOVE(t, in_session);
    connection_unlock(s->connection);
    if (t->destroy)
        t->destroy(t);
    free(t);
    session_release(s);
}

void *session_serve_queue(void *argument)
{
    send_queue *q = argument;
    zenoh_session *s = q->session;
    zenoh_connection *cn = s->connection;
    connection_lock(cn);
    while (!s->lost.code || !TAILQ_EMPTY(&q->tasks)) {
        task *t = TAILQ_FIRST(&q->tasks);
        if (!t) {
            pthread_cond_wait(&q->has_work, &cn->directory.lock);
            continue;
        }
        TAILQ_REMOVE(&q->tasks, t, in_queue);
        t->queued_on = NULL;
        void (*run)(task *) = s->lost.code ? NULL : t->run;
        connection_unlock(cn);
        if (run)
            run(t);
        task_release(t);
        connection_lock(cn);
    }
    connection_unlock(cn);
    return NULL;
}

status task_post(task *t, queue_kind kind, error *err)
{
    zenoh_session *s = t->session;
    send_queue *q = &s->queues[kind];
    connection_lock(s->connection);
    status rc = session_report_loss(s, err);
    if (rc == OK && !q->started &&
        !(q->started = !pthread_create(&q->thread, NULL, session_serve_queue, q)))
        rc = error_set(err, ERR_SYSTEM, "rosgate could not start a thread");
    if (rc == OK && !t->queued_on) {
        t->queued_on = q;
        task_retain(t);
        TAILQ_INSERT_TAIL(&q->tasks, t, in_queue);
    }
    connection_unlock(s->connection);
    pthread_cond_signal(&q->has_work);
    return rc;
}

bool task_withdraw(task *t)
{
    connection_lock(t->session->connection);
    bool queued = t->queued_on != NULL;
    if (queued) {
        TAILQ_REMOVE(&t->queued_on->tasks, t, in_queue);
        t->queued_on = NULL;
        t->references--; /* the queue's; the caller has another */
    }
    connection_unlock(t->session->connection);
    return queued;
}

void task_finish(task *t)
{
    connection_lock(t->session->connection);
    t->done = true;
    waitlist_wake(&t->waiters);
    connection_unlock(t->session->connection);
}

status task_wait(task *t, call *c, nanos deadline, error *err)
{
    zenoh_session *s = t->session;
    zenoh_connection *cn = s->connection;
    status rc = OK;
    connection_lock(cn);
    while (rc == OK && !t->done && !s->lost.code)
        rc = call_wait(c, &t->waiters, &cn->directory.lock, deadline, err);
    rc = t->done ? OK : rc ? rc : session_report_loss(s, err);
    connection_unlock(cn);
    return rc == ERR_TIMEOUT ? connection_report_silence(cn, rc, err) : rc;
}
