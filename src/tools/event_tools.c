/* The timeline of what happened. */
#include "observe/events.h"
#include "observe/logbook.h"
#include "tools/reading.h"

enum { EVENTS_SHOWN = 50, EVENTS_WITH_ROOM = 4000, USUAL_EVENT_SIZE = 160 };

static void add_event(tool_call *t, const timeline_event *e)
{
    time_extent held = source_extent(t->source);
    jw_object(t->out, NULL);
    tool_add_time(t, "time", e->time);
    if (!held.fixed)
        jw_rounded(t->out, "ago_s", clock_seconds(held.end - e->time), 1);
    jw_string(t->out, "kind", e->kind);
    if (e->level > LOG_INFO)
        jw_string(t->out, "level", log_level_text(e->level));
    jw_string(t->out, "of", e->subject);
    jw_string(t->out, "text", e->text);
    if (e->count > 1) {
        jw_uint(t->out, "count", e->count);
        tool_add_time(t, "last", e->last);
    }
    jw_end_object(t->out);
}

/* The timeline knows best what to leave out, so it takes the budget before the result does. */
static size_t room_for_events(const tool_call *t)
{
    size_t fit = t->budget ? t->budget / USUAL_EVENT_SIZE + 1 : EVENTS_WITH_ROOM;
    size_t most = arg_given(t, "max_bytes") || !t->budget ? EVENTS_WITH_ROOM : EVENTS_SHOWN;
    return fit < most ? fit : most;
}

static status get_events(tool_call *t, error *err)
{
    timeline line = {.match = arg_text(t, "match")};
    buf unheld = {0};
    status rc = events_gather(t->source, t->call, t->window, &line, &unheld, err);
    if (rc == OK) {
        size_t count;
        const timeline_event *const *events = timeline_finish(&line, room_for_events(t), &count);
        result_open_history(t, "events");
        for (size_t i = 0; i < count; i++)
            add_event(t, events[i]);
        jw_end_array(t->out);
        if (unheld.size)
            buf_printf(&t->missing, "%sThese are not held for that span: %s.",
                       t->missing.size ? " " : "", buf_text(&unheld));
        if (line.left_out) {
            jw_uint(t->out, "left_out", line.left_out);
            jw_string(t->out, "hint",
                      "Routine and older events were left out. Narrow `from` and `to`, or give "
                      "`match` or `max_bytes`.");
        } else if (!source_extent(t->source).fixed && t->window.to - t->window.from < 5 * SECOND &&
                   t->window.from == source_extent(t->source).start) {
            jw_string(t->out, "hint",
                      "The history has only just begun, so earlier events are missing. diagnose "
                      "shows the present.");
        }
    }
    buf_free(&unheld);
    timeline_free(&line);
    return rc;
}

static const tool_arg event_args[] = {
    {"match", ARG_WORD, .description = "Part of a name or text, a * pattern, a kind or a level"},
    {0},
};

const tool event_tools[] = {
    {"get_events", "What happened",
     "Gives one timeline of the last ten minutes, or of a bag: logs, diagnostics, goals, motion, "
     "parameter and lifecycle changes, nodes that came and went, and rosgate's writes. Call it "
     "first to learn what happened; then give a `time` to other tools.",
     TOOL_MAX_BYTES | TOOL_BAG | TOOL_SPAN | TOOL_PAST, event_args, get_events},
    {0},
};
