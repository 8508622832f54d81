#include "tools/max_wait.h"

#include <math.h>

/* How many of a wait's units make a second, or 0. Names decide, so that no tool can forget. */
static double units_per_second(const tool_call *t, const tool_arg *arg)
{
    if (arg->no_wait)
        return 0;
    if (strcmp(arg->name, "duration") == 0) /* that of a write is how long it acts */
        return t->tool->flags & TOOL_WRITES ? 0 : 1;
    if (strcmp(arg->name, "timeout") == 0 || strcmp(arg->name, "duration_secs") == 0)
        return 1;
    return strcmp(arg->name, "timeout_ms") == 0 ? 1000 : 0;
}

status max_wait_begin(tool_call *t, error *err)
{
    const settings *s = t->fleet->settings;
    if (s->one_call || s->max_wait == 0)
        return OK;
    double acting = t->tool->flags & TOOL_WRITES ? arg_number(t, "duration") : 0;
    if (acting > s->max_wait)
        return error_set(err, ERR_LIMIT,
                         "a duration of %g s is longer than rosgate's max_wait of %g s, so nothing "
                         "was sent. Split it into shorter calls",
                         acting, s->max_wait);
    nanos limit = clock_after(s->max_wait);
    call_set_limit(t->call, limit, limit - (nanos)(acting * 1e9));
    return OK;
}

double max_wait_apply(const tool_call *t, const tool_arg *arg, double number)
{
    double units = units_per_second(t, arg), most = t->fleet->settings->max_wait;
    if (units == 0 || call_limit(t->call) == NEVER)
        return number;
    double allowed = fmax((most - floor(t->queued)) * units, fmax(arg->min, WAIT_MIN));
    if (number <= allowed)
        return number;
    call_note_shortened(t->call);
    return allowed;
}

void max_wait_report(tool_call *t)
{
    double most = t->fleet->settings->max_wait;
    /* A tool may keep a little of its time for explaining a silence. */
    if (!call_was_shortened(t->call) || clock_after(most / 10) < call_limit(t->call))
        return;
    jw_printf(t->out, "max_wait_reached",
              "The wait ended after %g s, before the client would give up. %s The operator can "
              "raise max_wait.",
              most,
              t->tool->flags & TOOL_WRITES
                  ? "What was sent may still be running, so check on it and do not send it again."
                  : "Call again to go on.");
}
