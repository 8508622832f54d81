/*
 * A published trajectory is in force until it has run, and then nothing is owed. Before that, its
 * stop is a hold, which travels as a zero does.
 */
#include "control/round_trip.h"
#include "control/zero.h"

#define LOOK_PERIOD (50 * MILLISECOND)
#define SUBSCRIBE_PERIOD (500 * MILLISECOND)
/* So long after a trajectory's end, a hold could only cut into someone else's motion. */
#define TOO_LATE (5 * SECOND)

/* Under the lock. A driver may go straight to the hold's point, so that follows the arm. */
static void move_hold(command_topic *t, const arm *seen)
{
    buf json = {0};
    value earlier;
    error unreadable;
    if (value_open_json(buf_span(&t->zero), &earlier, &unreadable))
        return;
    t->guard->write_stop(&json, (guarded_command){&t->name, .arm = seen}, earlier);
    buf_free(json.failed ? &json : &t->zero);
    if (json.size)
        t->zero = json;
}

/* The end is posted under the lock, since a newer trajectory may take the topic at any time. */
static void look(command_topic *t, call *c, arm *seen)
{
    pthread_mutex_lock(&t->duty.control->lock);
    seen->time = clock_now();
    if (!call_cancelled(c)) {
        move_hold(t, seen);
        /* Speed scaling and simulated time make a trajectory last longer than it says. */
        bool moving = joints_judge(&seen->motion, t->joints.names, seen->time).state == REST_MOVING;
        if (seen->time >= t->joints.ends && moving)
            t->joints.ends = seen->time;
        else if (seen->time >= t->joints.ends)
            duty_post(&t->duty, event_of(EVENT_OVER));
    }
    pthread_mutex_unlock(&t->duty.control->lock);
}

static status read_until(inbox *in, call *c, nanos time, arm *seen, error *err)
{
    status rc;
    value root;
    for (sample *s; (rc = inbox_next(in, c, time, &s, err)) == OK; sample_free(s))
        if (!s->latched && sample_open(s, &root, err) == OK)
            joint_motion_add(&seen->motion, root, s->received);
    return rc == ERR_TIMEOUT ? OK : rc;
}

/* A lost link does not end a trajectory, any more than it ends a goal. */
static obligation_event watch_hold(duty *d, call *c, obligation_phase phase, error *err)
{
    command_topic *t = (command_topic *)d;
    if (phase != PHASE_IN_FORCE || d->control->all->is_watchdog)
        return zero_watch(d, c, phase, err);
    arm seen = {0};
    error unheard; /* then the time alone tells when it has run */
    while (!call_cancelled(c)) {
        inbox *in = inbox_new(d->control->robot);
        status rc = in ? zero_watch_joints(t, in, c, 0, &unheard) : ERR_SYSTEM;
        while (rc == OK &&
               (rc = read_until(in, c, clock_now() + LOOK_PERIOD, &seen, &unheard)) == OK)
            look(t, c, &seen);
        inbox_free(in);
        look(t, c, &seen);
        call_wait_until(c, clock_now() + SUBSCRIBE_PERIOD, &unheard);
    }
    arm_free(&seen);
    return event_of(EVENT_TICK);
}

static obligation_event send_hold(duty *d, call *c, error *err)
{
    const command_topic *t = (command_topic *)d;
    pthread_mutex_lock(&d->control->lock);
    bool too_late = d->failure.code && clock_now() > t->joints.ends + TOO_LATE;
    pthread_mutex_unlock(&d->control->lock);
    if (!too_late)
        return zero_send(d, c, err);
    error_set(err, ERR_NOT_FOUND,
              "the trajectory had run to its end before the hold could be delivered");
    return event_of(EVENT_OVER);
}

const duty_kind hold_duty = {.name = "hold",
                             .send = send_hold,
                             .watch = watch_hold,
                             .describe = zero_describe,
                             .adopt = zero_adopt,
                             .prepare = zero_prepare};
