/* The robot's log. */
#include "observe/logbook.h"
#include "tools/reading.h"

static void add_lines(tool_call *t, logbook *book, nanos now)
{
    size_t count;
    const log_line *const *lines = logbook_lines(book, &count);
    result_open_history(t, "logs");
    for (size_t i = 0; i < count; i++) {
        const log_line *line = lines[i];
        jw_object(t->out, NULL);
        if (tool_reads_past(t))
            tool_add_time(t, "time", line->last_received);
        else
            jw_rounded(t->out, "age_s", clock_seconds(now - line->last), 3);
        jw_string(t->out, "level", log_level_text(line->level));
        jw_string(t->out, "node", line->logger);
        jw_string(t->out, "message", line->text);
        if (line->count > 1) {
            jw_uint(t->out, "count", line->count);
            if (tool_reads_past(t))
                tool_add_time(t, "first_time", line->first_received);
            else
                jw_rounded(t->out, "first_age_s", clock_seconds(now - line->first), 3);
        }
        jw_end_object(t->out);
    }
    jw_end_array(t->out);
    if (book->forgotten)
        jw_uint(t->out, "forgotten", book->forgotten);
}

static status read_log(tool_call *t, listener *l, error *err)
{
    logbook book = {.least_level = log_least_level(arg_text(t, "level")),
                    .node = arg_text(t, "node"),
                    .match = arg_text(t, "match")};
    status rc = OK;
    sample *s = NULL;
    size_t undecodable = 0;
    while (rc == OK && (rc = listener_next(l, &s, err)) == OK) {
        value log;
        if (listener_decode(l, s, &log, err) == OK)
            rc = logbook_add(&book, log, s->received, err);
        else
            undecodable++;
        sample_free(s);
    }
    tool_end_listening(t, l);
    size_t received = l->outcomes->received;
    const char *hint = listener_hint(l, 0);
    add_lines(t, &book, listener_wall_now(l));
    jw_uint(t->out, "received", received);
    if (undecodable)
        jw_uint(t->out, "undecodable", undecodable);
    jw_rounded(t->out, "duration_s", clock_seconds(l->window.to - l->window.from), 3);
    if (rc == ERR_TIMEOUT && hint)
        jw_string(t->out, "hint",
                  tool_reads_past(t) ? "Nothing was logged in that span."
                  : l->topics->resolved.missing
                      ? hint
                      : "Nothing was logged. A node keeps its lines for about 10 s, "
                        "so repeat the fault while this listens.");
    else if (rc == ERR_TIMEOUT && !book.lines.count && received > undecodable)
        jw_string(t->out, "hint", "Lines came, but none passed `level`, `node` and `match`.");
    logbook_free(&book);
    return rc == ERR_TIMEOUT ? OK : rc;
}

static status get_logs(tool_call *t, error *err)
{
    listener l = {0};
    name_query query = {.name = "/rosout", .type_name = "rcl_interfaces/msg/Log"};
    status rc = tool_resolve_topic(t, tool_window(t, "duration"), query, &l, err);
    if (rc == OK) {
        l.topics->span_only = true;
        rc = listener_open_one(&l, (feed_options){.any_order = true}, err);
    }
    if (rc == OK)
        rc = read_log(t, &l, err);
    listener_close(&l);
    return rc;
}

static const tool_arg log_args[] = {
    {"level", ARG_WORD, .description = "The least severe to show", .choices = log_level_names},
    {"node", ARG_WORD, .description = "Part of a node's name, or a * pattern"},
    {"match", ARG_WORD, .description = "Part of the text, or a * pattern"},
    {"duration", ARG_NUMBER, .description = "Seconds to listen", .fallback = 2, .min = WAIT_MIN,
     .max = 60, .clamp = true},
    {0},
};

const tool log_tools[] = {
    {"get_logs", "Read the log",
     "Reads /rosout: the recent history and what is logged meanwhile. Repeats are counted, and the "
     "newest line is last.",
     TOOL_MAX_BYTES | TOOL_BAG | TOOL_SPAN, log_args, get_logs},
    {0},
};
