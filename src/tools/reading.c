#include "tools/reading.h"

#include "tools/bag_access.h"

static status run_on_past(tool_call *t, data_source past, error *err)
{
    t->source = past;
    t->source.missing = &t->missing;
    t->window = past.ops->window(past.state, 0);
    status rc = t->tool->flags & (TOOL_AT | TOOL_SPAN) ? time_args_apply(t, err) : OK;
    rc = rc ? rc : t->tool->run(t, err);
    if (t->missing.size)
        jw_span(t->out, "missing", buf_span(&t->missing));
    buf_free(&t->missing);
    return rc;
}

status tool_run_on_robot(tool_call *t, error *err)
{
    t->source = source_live(t->robot);
    if ((t->tool->flags & (TOOL_AT | TOOL_SPAN)) && time_args_given(t))
        return error_set(err, ERR_NOT_FOUND,
                         "that time is missing: rosgate holds none of this robot's past. Leave the "
                         "time out for the present, or name a recording as `bag`");
    return t->tool->run(t, err);
}

static status run_on_recording(tool_call *t, error *err)
{
    status rc =
        (t->tool->flags & (TOOL_AT | TOOL_SPAN)) && bag_get_info(t->recording->bag)->empty
            ? error_set(err, ERR_NOT_FOUND, "the bag holds no message, so every time is missing")
            : run_on_past(t, source_recording(t->recording), err);
    bag_add_damage(t);
    return rc;
}

status tool_run_on_bag(tool_call *t, error *err)
{
    unsigned flags = t->tool->flags;
    if (flags & TOOL_INSTANT) { /* it touches no robot */
        t->robot = t->fleet->robots[0];
        t->control = t->fleet->controls[0];
        return t->tool->run(t, err);
    }
    if (!(flags & TOOL_BAG))
        return error_set(err, flags & TOOL_WRITES ? ERR_READONLY : ERR_UNSUPPORTED,
                         "%s needs a live robot, and rosgate was started with --bag",
                         t->tool->name);
    if (arg_given(t, "robot"))
        return error_set(err, ERR_INPUT, "give `robot` or `bag`, not both");
    const char *path;
    status rc = bag_access_path(t, &path, err);
    if (!rc && (flags & TOOL_FOLDERS) && bag_is_collection(path)) {
        t->folder = path;
        return t->tool->run(t, err);
    }
    if (rc || (rc = recordings_open(t->fleet->recordings, path, t->call, &t->recording, err)))
        return rc;
    rc = run_on_recording(t, err);
    recordings_release(t->fleet->recordings, t->recording);
    return rc;
}

bool tool_reads_past(const tool_call *t)
{
    return t->source.ops->extent;
}

data_source tool_source(const tool_call *t)
{
    return t->source;
}

time_window tool_window(const tool_call *t, const char *seconds)
{
    return tool_reads_past(t) ? t->window
                              : t->source.ops->window(t->source.state, arg_number(t, seconds));
}

status tool_resolve_topic(tool_call *t, time_window window, name_query query, listener *l,
                          error *err)
{
    status rc = listener_resolve_one(l, tool_source(t), t->call, window, query, &t->memory, err);
    /* On a live robot, it may yet appear. */
    if (rc == OK && l->topics->resolved.missing && tool_reads_past(t))
        rc = (*err = l->topics->resolved.why_no_type).code;
    return rc;
}

void tool_end_listening(tool_call *t, listener *l)
{
    listener_close(l);
    if (listener_dropped(l))
        jw_uint(t->out, "dropped", listener_dropped(l));
}
