#include "control/fleet.h"

#include "base/text.h"
#include "observe/history.h"

#include <stdlib.h>

#define WIND_DOWN_TIME SECOND

static status fill(fleet *f, error *err)
{
    const settings *s = f->settings;
    f->types = registry_new();
    f->zenoh = f->types ? zenoh_pool_new(f->types) : NULL;
    f->recordings = recordings_new(f->types);
    f->jobs = jobs_new();
    f->robots = calloc(s->robot_count, sizeof(robot *));
    f->controls = calloc(s->robot_count, sizeof(control *));
    if (!f->zenoh || !f->recordings || !f->jobs || !f->robots || !f->controls)
        return error_memory(err);
    for (const char *const *directory = s->type_directories; directory && *directory; directory++) {
        status rc = registry_add_directory(f->types, *directory, err);
        if (rc)
            return rc;
    }
    for (; f->count < s->robot_count; f->count++) {
        const robot_settings *one = &s->robots[f->count];
        status rc = robot_new(one, f->types, f->zenoh, &f->robots[f->count], err);
        if (rc)
            return one->name ? error_set(err, rc, "robot %s: %s", one->name, err->text) : rc;
        bool remembers =
            s->history.seconds > 0 && (!s->one_call || s->history.in_shell) && !s->is_watchdog;
        if ((remembers && history_attach(f->robots[f->count], &s->history, err)) ||
            !(f->controls[f->count] = control_new(f->robots[f->count], s, f->types))) {
            robot_free(f->robots[f->count]);
            return error_memory(err);
        }
    }
    return OK;
}

status fleet_new(const settings *s, fleet **out, error *err)
{
    fleet *f = calloc(1, sizeof *f);
    if (!f)
        return error_memory(err);
    f->settings = s;
    status rc = fill(f, err);
    if (rc) {
        fleet_free(f);
        return rc;
    }
    *out = f;
    return OK;
}

void fleet_free(fleet *f)
{
    if (!f)
        return;
    for (size_t i = 0; i < f->count; i++)
        control_close(f->controls[i]);
    jobs_free(f->jobs);
    for (size_t i = 0; i < f->count; i++) {
        robot_free(f->robots[i]);
        control_free(f->controls[i]);
    }
    free(f->controls);
    free(f->robots);
    /* The demo's router is in this process, and aborts it if it closes while a session opens. */
    if (f->zenoh && f->settings->no_watchdog)
        zenoh_pool_close(f->zenoh, clock_now() + LOOKUP_TIME);
    zenoh_pool_free(f->zenoh);
    recordings_free(f->recordings);
    registry_free(f->types);
    free(f);
}

status fleet_find(const fleet *f, const char *name, robot **out, error *err)
{
    nearest near = {.wanted = name};
    for (size_t i = 0; i < f->count; i++) {
        const char *candidate = f->settings->robots[i].name;
        if (candidate && strcmp(candidate, name) == 0) {
            *out = f->robots[i];
            return OK;
        }
        if (candidate)
            nearest_offer(&near, candidate);
    }
    char hint[256];
    return error_set(err, ERR_INPUT,
                     "there is no robot named '%.80s'.%s get_connection_status lists them all",
                     name, nearest_hint(&near, hint, sizeof hint));
}

control *fleet_control(const fleet *f, const robot *r)
{
    for (size_t i = 0; i < f->count; i++)
        if (f->robots[i] == r)
            return f->controls[i];
    return NULL;
}

void fleet_wind_down(fleet *f, bool cancel_goals)
{
    nanos began = clock_now();
    for (size_t i = 0; i < f->count; i++)
        control_wind_down(f->controls[i], cancel_goals);
    /* Each zero and cancel has its own thread, so waiting in turn delays none of them. */
    call waiting;
    call_init(&waiting, NULL, NULL);
    for (size_t i = 0; i < f->count; i++)
        control_report_exit(f->controls[i], &waiting, began, began + WIND_DOWN_TIME);
    call_destroy(&waiting);
}

status fleet_wait_for_zeros(fleet *f, call *c, error *err)
{
    status rc = OK;
    for (size_t i = 0; rc == OK && i < f->count; i++)
        rc = control_wait_for_zeros(f->controls[i], c, err);
    return rc;
}
