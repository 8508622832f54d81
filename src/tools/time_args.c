#include "tools/time_args.h"

#include "base/time_text.h"
#include "ros/robot_time.h"

#include <math.h>

/* A time that was rounded to milliseconds still names the start or the end. */
#define ROUNDING MILLISECOND

bool time_args_given(const tool_call *t)
{
    return arg_given(t, "at") || arg_given(t, "from") || arg_given(t, "to");
}

static const char *time_text(data_source source, nanos time, char text[TIME_TEXT_SIZE])
{
    time_extent held = source_extent(source);
    /* Some bags begin at 0 and go on in wall time, and so many seconds would read as an epoch time.
     */
    if (held.fixed)
        return time_write_seconds(
            stamp_kind_of(time - held.start) == STAMP_WALL ? time : time - held.start, text);
    /* Two clocks never convert exactly, so this is rounded up: as `at`, it includes its message. */
    nanos wall = source_wall_time(source, time) + MILLISECOND / 10;
    return time_write_seconds(wall - wall % MILLISECOND + MILLISECOND, text);
}

void tool_add_time(tool_call *t, const char *key, nanos time)
{
    char text[TIME_TEXT_SIZE];
    jw_raw(t->out, key, span_of(time_text(t->source, time, text)));
}

/* Sets *out to an argument in the source's time, if it was given. `side` is where slack goes. */
static void read_time(const tool_call *t, const char *name, int side, nanos *out)
{
    typed_time typed;
    if (!arg_given(t, name) || !time_read(arg_span(t, name), &typed))
        return;
    time_extent held = source_extent(t->source);
    nanos origin = typed.origin == FROM_START ? held.start
                   : typed.origin == FROM_END ? held.end
                                              : held.end - source_wall_time(t->source, held.end);
    if (__builtin_add_overflow(origin, typed.offset + side * typed.slack, out))
        *out = NEVER;
}

static status check_origins(const tool_call *t, error *err)
{
    static const char *const names[] = {"at", "from", "to"};
    for (size_t i = 0; i < COUNT(names) && !source_extent(t->source).fixed; i++) {
        typed_time typed;
        if (arg_given(t, names[i]) && time_read(arg_span(t, names[i]), &typed) &&
            typed.origin == FROM_START && typed.offset)
            return error_set(err, ERR_INPUT,
                             "%s: %s would count from a recording's start, and this is a live "
                             "robot. Seconds before now are negative",
                             names[i], arg_text(t, names[i]));
    }
    if (arg_given(t, "at") && arg_given(t, "to"))
        return error_set(err, ERR_INPUT, "give `at` or `to`, not both");
    return OK;
}

static status refuse_span(const tool_call *t, error *err)
{
    time_extent held = source_extent(t->source);
    char texts[3][TIME_TEXT_SIZE];
    return error_set(err, ERR_NOT_FOUND,
                     "that time is missing from %s, which holds %s s, from %s to %s. Nothing is "
                     "known of what happened outside that span",
                     held.fixed ? "the bag" : "the history",
                     time_write_seconds(held.end - held.start, texts[0]),
                     time_write_iso(source_wall_time(t->source, held.start), texts[1]),
                     time_write_iso(source_wall_time(t->source, held.end), texts[2]));
}

static void add_missing(tool_call *t, nanos from, nanos to, time_extent held)
{
    buf parts = {0};
    if (from < held.start - ROUNDING)
        buf_printf(&parts, "first %.3f s", clock_seconds(held.start) - clock_seconds(from));
    if (to - ROUNDING > held.end)
        buf_printf(&parts, "%slast %.3f s", parts.size ? " and the " : "",
                   clock_seconds(to) - clock_seconds(held.end));
    if (parts.size)
        buf_printf(
            &t->missing,
            "The %s of the span that was asked for are not in %s, so nothing is known of them.",
            buf_text(&parts), held.fixed ? "the bag" : "the history");
    buf_free(&parts);
}

status time_args_apply(tool_call *t, error *err)
{
    status rc = check_origins(t, err);
    if (rc)
        return rc;
    time_extent held = source_extent(t->source);
    nanos from = held.start, to = held.end;
    read_time(t, "from", -1, &from);
    read_time(t, "to", 1, &to);
    read_time(t, "at", 1, &to);
    bool has_from = arg_given(t, "from"), has_to = arg_given(t, "to") || arg_given(t, "at");
    if (has_from && has_to && from > to)
        return error_set(err, ERR_INPUT, "`from` is %.3f s later than the span's end",
                         clock_seconds(from) - clock_seconds(to));
    if (from - ROUNDING > held.end || to < held.start - ROUNDING ||
        (arg_given(t, "at") && to - ROUNDING > held.end))
        return refuse_span(t, err);
    /* With one end of the span, a `duration` gives the other. It is no wait, so nothing cuts it. */
    double length = json_number_value(json_object_get(t->args, "duration"));
    if (length > 0 && has_from != has_to)
        *(has_from ? &to : &from) = has_from
                                        ? from + clock_earlier(llround(length * 1e9), NEVER - from)
                                        : to - llround(length * 1e9);
    t->window = t->source.ops->window(t->source.state, 0);
    t->window.from = clock_earlier(from > held.start ? from : held.start, held.end);
    t->window.to = clock_earlier(to > held.start ? to : held.start, held.end);
    if (t->tool->flags & TOOL_SPAN)
        tool_add_time(t, "from", t->window.from);
    tool_add_time(t, t->tool->flags & TOOL_AT ? "at" : "to", t->window.to);
    add_missing(t, from, to, held);
    return OK;
}
