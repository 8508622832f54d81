/*
 * Runs a robot's obligations. One thread owns their timers. Each obligation that is not done has a
 * worker thread, which does what the state machine asks and reports back with one event.
 */
#pragma once

#include "control/control.h"
#include "control/obligation.h"

typedef struct duty duty;

/* How one kind of thing is ended. Unless a slot says otherwise, it runs without the lock. */
typedef struct duty_kind {
    /* Sends the stop once. `c` is cancelled when the answer no longer matters. */
    obligation_event (*send)(duty *d, call *c, error *err);
    /* Watches until there is something to report, or `c` is cancelled. */
    obligation_event (*watch)(duty *d, call *c, obligation_phase phase, error *err);
    /* The obligation is done. May be NULL. */
    void (*finish)(duty *d);
    /*
     * Under the lock: writes the members from which the watchdog can send the stop. False if it is
     * not the watchdog's to send.
     */
    bool (*describe)(const duty *d, buf *out);
    /* In the watchdog, without the lock: finds or makes the duty of such a description, or NULL. */
    duty *(*adopt)(control *k, value description);
    /* In the watchdog: does all the waiting that a first stop would. May be NULL. */
    void (*prepare)(duty *d, call *c);
    const char *name;
    bool holds; /* a command of this kind is always in force for a short time only */
} duty_kind;

/* An obligation with its work. The first member of a kind's own record; under control.lock. */
struct duty {
    const duty_kind *kind;
    control *control;
    const char *name; /* of the topic or the action */
    obligation state;
    error failure;    /* what the last piece of work had to complain of */
    waitlist changed; /* for its worker, and whoever follows this duty alone */
    bool has_worker;  /* while it has, the record must stay */
    call *work;       /* the rest is private */
    LIST_ENTRY(duty) in_supervisor;
    bool listed;
};

typedef struct supervisor {
    LIST_HEAD(, duty) duties; /* those that are not done, or still have a worker */
    call background;          /* cancelled at the end */
    size_t threads;
    bool has_timer;
} supervisor;

/* Under the lock: applies an event, and starts or ends the work that it calls for. */
void duty_post(duty *d, obligation_event event);

/* The same for EVENT_STARTED. It fails, and the command must not leave, if no thread can end it. */
status duty_start(duty *d, nanos until, error *err);

/* Not under the lock: whether an event would change the phase. A watch goes on until one does. */
bool duty_would_heed(duty *d, obligation_event event);

/* Under the lock: why the stop is not known to have arrived, or NULL if there is no such doubt. */
const char *duty_why_owed(const duty *d);

/* Under the lock: runs job on a thread that supervisor_end waits for. False if there is none. */
bool supervisor_spawn(control *k, void (*job)(void *context), void *context);

/* Waits until no stop is owed. */
void supervisor_drain(control *k, call *c, nanos deadline);

/*
 * Lets a stop that the link failed to take go before a new write. Gives up after a second, and
 * fails with ERR_TIMEOUT if the write's own deadline comes sooner.
 */
status supervisor_let_stops_pass(control *k, call *c, nanos deadline, error *err);

/* Ends the threads, whatever is still owed, and waits for them. */
void supervisor_end(control *k);

/* Whether the connection is at fault, rather than the write. */
static inline bool link_failed(status rc)
{
    return rc == ERR_TIMEOUT || rc == ERR_UNREACHABLE || rc == ERR_LINK_LOST;
}

/* Whether a failure leaves it open that the robot got the write. */
static inline bool may_have_arrived(status rc)
{
    return rc == ERR_TIMEOUT || rc == ERR_CANCELLED || rc == ERR_LINK_LOST;
}

/* An event that needs no time. */
static inline obligation_event event_of(obligation_event_kind kind)
{
    return (obligation_event){kind, 0};
}
