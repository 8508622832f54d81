/* What rosgate does for its robots before it exits. */
#include "control/gate.h"
#include "control/motion.h"
#include "observe/internal.h"

#include <stdio.h>

#define WIND_DOWN_TIME SECOND
/* How long past its time fleet_wait_for_zeros waits for a zero that the link does not take. */
#define ZERO_GRACE (5 * SECOND)

/* With the client gone, stderr is the only place left to say what was and was not stopped. */
static void tell_cancel(void *context, const cancel_report *report)
{
    (void)context;
    char id[GOAL_ID_TEXT_SIZE];
    goal_id_write(report->id, id);
    if (report->failure || report->outcome == CANCEL_REFUSED)
        fprintf(stderr, "rosgate: goal %s of %s may still be running: %s\n", id, report->action,
                report->failure ? report->failure : "its server refused the cancel");
    else if (report->outcome == CANCEL_ACCEPTED || report->outcome == CANCEL_SENT)
        fprintf(stderr, "rosgate: cancelled goal %s of %s on exit\n", id, report->action);
}

static void see_delivered(robot *r, call *c, nanos began)
{
    nanos deadline = began + WIND_DOWN_TIME;
    error err;
    if (motion_drain(r, c, deadline, NULL, NULL, &err))
        fprintf(stderr, "rosgate: the robot may still be moving: %s\n", err.text);
    goals_drain(r, c, began, deadline, tell_cancel, NULL);
}

void fleet_wind_down(fleet *f, bool cancel_goals)
{
    nanos began = clock_now();
    for (size_t i = 0; i < f->count; i++) {
        robot *r = f->robots[i];
        r->writes.closing = true;
        motion_halt(r);
        if (cancel_goals && r->settings->policy.cancel_on_exit)
            goals_halt(r, false, "rosgate's exit");
    }
    /* Each zero and cancel has its own thread, so waiting in turn delays none of them. */
    call waiting;
    call_init(&waiting, NULL, NULL);
    for (size_t i = 0; i < f->count; i++)
        see_delivered(f->robots[i], &waiting, began);
    call_destroy(&waiting);
}

status fleet_wait_for_zeros(fleet *f, call *c, error *err)
{
    status rc = OK;
    for (size_t i = 0; rc == OK && i < f->count; i++) {
        rc = call_wait_until(c, motion_last_due(f->robots[i]), err);
        if (rc == OK)
            rc = motion_drain(f->robots[i], c, clock_now() + ZERO_GRACE, NULL, NULL, err);
    }
    return rc;
}
