/* Rates and statistics of several topics in one listening window. */
#include "observe/silence.h"
#include "tools/field_stats.h"
#include "tools/listener.h"

#include <math.h>

enum { TOPICS_MAX = 32, TOPICS_AT_ONCE = 8 };

/* Without `fields`, this often a message is opened, for its stamp. */
#define STAMP_PERIOD (50 * MILLISECOND)

typedef struct watch {
    struct survey *survey;
    const char *name;
    resolved_name topic;
    error failure;
    arena memory;
    const char *hint;
    atomic_bool decode_all, heard;
    /* The filter's, until the inbox has stopped. */
    arrivals arrivals;
    series intervals;
    nanos next_stamp;
    /* The reader's. */
    field_stats *fields;
    moments delay;
    const char *delay_from;
    size_t undecodable;
    error why_undecodable;
} watch;

typedef struct survey {
    tool_call *tool;
    field_list fields;
    inbox *inbox;
    watch *watches;
    size_t count;
    nanos began, deadline;
    double plotted; /* the duration, or 0 with no plot */
} survey;

static double time_of(const survey *all, const sample *s)
{
    return clock_seconds(s->received - all->began);
}

static bool is_in_window(const survey *all, const sample *s)
{
    return s->received >= all->began && s->received <= all->deadline;
}

static bool must_be_read(const watch *w, const sample *s)
{
    return is_in_window(w->survey, s) && (w->decode_all || s->received >= w->next_stamp);
}

static void count_sample(watch *w, const sample *s)
{
    if (!is_in_window(w->survey, s))
        return;
    if (w->intervals.duration > 0 && w->arrivals.count && !s->latched)
        series_trace(&w->intervals, time_of(w->survey, s),
                     clock_seconds(s->received - w->arrivals.last) * 1000);
    arrivals_add(&w->arrivals, s);
    if (!w->heard)
        w->heard = true;
}

static bool tally_sample(void *w, const sample *s)
{
    if (must_be_read(w, s))
        return false;
    count_sample(w, s);
    return true;
}

/* Counts each message on the link's thread, and passes on only those that must be read. */
static bool filter_sample(void *context, const sample *s)
{
    watch *w = context;
    count_sample(w, s);
    if (!must_be_read(w, s))
        return false;
    w->next_stamp = s->received + STAMP_PERIOD;
    return true;
}

/* A path need not fit every topic, but it must fit one. */
static status check_fields(survey *all, watch *w, value root, error *err)
{
    bool wanted = false;
    for (size_t i = 0; i < all->fields.count; i++) {
        status rc = OK;
        if (w->fields[i].state == FIELD_UNCHECKED && (w->topic.type || root.kind))
            rc = field_stats_check(&w->fields[i], w->topic.type, root, err);
        wanted |= w->fields[i].state != FIELD_ABSENT;
        size_t absent = 0;
        for (size_t j = 0; rc && j < all->count; j++)
            absent += all->watches[j].fields[i].state == FIELD_ABSENT;
        if (absent == all->count)
            return rc;
    }
    w->decode_all = wanted;
    return OK;
}

static void resolve_one(void *context, size_t index)
{
    survey *all = context;
    watch *w = &all->watches[index];
    name_query query = {.kind = NAME_TOPIC, .name = w->name, .define = all->fields.count};
    w->failure.code = robot_resolve(all->tool->robot, all->tool->call, query, all->deadline,
                                    &w->topic, &w->failure);
}

static void subscribe_one(void *context, size_t index)
{
    survey *all = context;
    watch *w = &all->watches[index];
    feed_options options = {
        .tag = (int)index, .filter = filter_sample, .tally = tally_sample, .context = w};
    if (!w->failure.code)
        w->failure.code = inbox_subscribe(all->inbox, all->tool->call, &w->topic, options,
                                          all->deadline, &w->failure);
}

static void explain_one(void *context, size_t index)
{
    survey *all = context;
    watch *w = &all->watches[index];
    if (!w->heard && !w->failure.code)
        w->hint = silence_hint(all->tool->robot, all->tool->call, w->name, w->topic.type_name,
                               all->deadline, &w->memory);
}

static status add_watch(survey *all, const char *name, error *err)
{
    for (size_t i = 0; i < all->count; i++)
        if (strcmp(all->watches[i].name, name) == 0)
            return OK;
    watch *w = &all->watches[all->count];
    w->survey = all;
    w->name = name;
    w->intervals.duration = all->fields.count ? 0 : all->plotted;
    w->fields = arena_alloc(&all->tool->memory, all->fields.count + 1, sizeof *w->fields);
    if (!w->fields)
        return error_memory(err);
    for (size_t i = 0; i < all->fields.count; i++)
        w->fields[i] = (field_stats){.path = &all->fields.paths[i], .duration = all->plotted};
    all->count++;
    return OK;
}

static status prepare(survey *all, error *err)
{
    tool_call *t = all->tool;
    size_t given = arg_count(t, "topics");
    if (!given || given > TOPICS_MAX)
        return error_set(err, given ? ERR_LIMIT : ERR_INPUT,
                         "`topics` takes 1 to %d names, and has %zu", TOPICS_MAX, given);
    all->watches = arena_alloc(&t->memory, given, sizeof *all->watches);
    all->inbox = inbox_new(t->robot);
    if (!all->watches || !all->inbox)
        return error_memory(err);
    status rc = fields_from_args(t, &all->fields, err);
    for (size_t i = 0; rc == OK && i < given; i++)
        rc = add_watch(all, arg_item(t, "topics", i), err);
    return rc;
}

/* One topic that fails is reported with the others. If all do, the call fails. */
static status start(survey *all, error *err)
{
    run_side_by_side(all->count, TOPICS_AT_ONCE, resolve_one, all);
    status rc = OK;
    for (size_t i = 0; rc == OK && i < all->count; i++)
        rc = check_fields(all, &all->watches[i], (value){0}, err);
    if (rc)
        return rc;
    run_side_by_side(all->count, TOPICS_AT_ONCE, subscribe_one, all);
    for (size_t i = 0; i < all->count; i++)
        if (!all->watches[i].failure.code)
            return OK;
    *err = all->watches[0].failure;
    return err->code;
}

static status read_sample(survey *all, const sample *s, error *err)
{
    watch *w = &all->watches[s->tag];
    value root = {0};
    bool opened = listener_open(&w->topic, s, &root, &w->why_undecodable) == OK;
    w->undecodable += !opened;
    birth born = listener_birth(s, root);
    if (born.time && !s->latched) {
        moments_add(&w->delay, clock_seconds(sample_wall_time(s) - born.time));
        w->delay_from = born.from;
    }
    status rc = opened ? check_fields(all, w, root, err) : OK;
    for (size_t i = 0; opened && i < all->fields.count; i++)
        if (w->fields[i].state == FIELD_FITS)
            field_stats_add(&w->fields[i], root, time_of(all, s));
    return rc;
}

/* A backlog is left unread when the window closes; each field's `count` shows what was read. */
static status read_until(survey *all, nanos time, error *err)
{
    status rc = OK;
    sample *s = NULL;
    while (rc == OK && (rc = inbox_next(all->inbox, all->tool->call, time, &s, err)) == OK) {
        rc = read_sample(all, s, err);
        sample_free(s);
        if (rc == OK && clock_now() > all->deadline + BACKLOG_TIME)
            break;
    }
    return rc == ERR_TIMEOUT ? OK : rc;
}

static void write_timing(buf *out, const watch *w, nanos end)
{
    const arrivals *a = &w->arrivals;
    double rate = arrivals_rate(a, end), size = (double)a->bytes / (double)a->count;
    jw_rounded(out, "rate_hz", rate, 2);
    if (!a->count)
        return;
    jw_rounded(out, "jitter_ms", arrivals_jitter(a) * 1000, 2);
    jw_rounded(out, "longest_gap_ms", clock_seconds(arrivals_longest_gap(a, end)) * 1000, 1);
    jw_rounded(out, "bytes_per_s", rate * size, 0);
    jw_rounded(out, "mean_bytes", size, 0);
    jw_rounded(out, "delay_ms", w->delay.count ? w->delay.mean * 1000 : NAN, 2);
    if (w->delay_from)
        jw_string(out, "delay_from", w->delay_from);
    if (arrivals_lost(a) < 0)
        jw_null(out, "lost");
    else
        jw_int(out, "lost", arrivals_lost(a));
}

static void write_watch(buf *out, const survey *all, const watch *w, nanos end)
{
    jw_string(out, "topic", w->name);
    if (w->failure.code) {
        jw_string(out, "error", w->failure.text);
        return;
    }
    jw_string(out, "type", *w->topic.type_name ? w->topic.type_name : NULL);
    jw_uint(out, "count", w->arrivals.count);
    if (w->arrivals.latched)
        jw_uint(out, "latched", w->arrivals.latched);
    write_timing(out, w, end);
    if (!w->heard && inbox_dropped(all->inbox))
        jw_string(out, "hint", "Its messages may be among those dropped. Measure it alone.");
    else if (!w->heard && w->hint)
        jw_string(out, "hint", w->hint);
    if (w->undecodable && w->decode_all)
        jw_printf(out, "undecodable", "%zu messages: %s", w->undecodable, w->why_undecodable.text);
    if (!w->decode_all)
        return;
    jw_object(out, "fields");
    for (size_t i = 0; i < all->fields.count; i++)
        if (w->fields[i].state != FIELD_ABSENT)
            field_stats_write(out, &w->fields[i]);
    jw_end_object(out);
}

static void write_survey(const survey *all, nanos end)
{
    buf *out = all->tool->out;
    jw_rounded(out, "duration_s", clock_seconds(end - all->began), 3);
    jw_array(out, "topics");
    for (size_t i = 0; i < all->count; i++) {
        jw_object(out, NULL);
        write_watch(out, all, &all->watches[i], end);
        jw_end_object(out);
    }
    jw_end_array(out);
    if (inbox_dropped(all->inbox))
        jw_uint(out, "dropped", inbox_dropped(all->inbox));
}

static void list_lines(const survey *all, buf *lines)
{
    arena *memory = &all->tool->memory;
    for (const watch *w = all->watches; w < all->watches + all->count; w++) {
        for (size_t i = 0; i < all->fields.count; i++)
            if (w->fields[i].state == FIELD_FITS)
                field_stats_plot(&w->fields[i], w->name, memory, lines);
        if (!all->fields.count && !w->failure.code) {
            plot_series line =
                series_plot(&w->intervals, arena_printf(memory, "%s interval (ms)", w->name));
            buf_add(lines, &line, sizeof line);
        }
    }
}

static status add_plot(const survey *all, error *err)
{
    tool_call *t = all->tool;
    buf lines = {0}, png = {0};
    list_lines(all, &lines);
    size_t count = lines.size / sizeof(plot_series);
    if (count > PLOT_SERIES_MAX) {
        jw_printf(t->out, "plot_note", "only the first %d of %zu lines are drawn", PLOT_SERIES_MAX,
                  count);
        count = PLOT_SERIES_MAX;
    }
    status rc = lines.failed || t->memory.failed ? error_memory(err) : OK;
    if (rc == OK && !count)
        jw_string(t->out, "plot_note", "there was nothing to draw");
    else if (rc == OK)
        rc = plot_draw((const plot_series *)lines.data, count, all->plotted, &png, err);
    if (rc == OK && count)
        result_take_image(t, &png, "image/png");
    buf_free(&lines);
    buf_free(&png);
    return rc;
}

static status listen_to_all(survey *all, error *err)
{
    status rc = read_until(all, listener_explain_time(all->deadline), err);
    size_t silent = 0;
    for (size_t i = 0; i < all->count; i++)
        silent += !all->watches[i].heard;
    if (rc == OK && silent)
        run_side_by_side(all->count, silent > 1 ? TOPICS_AT_ONCE : 1, explain_one, all);
    if (rc == OK)
        rc = read_until(all, all->deadline, err);
    nanos end = clock_earlier(clock_now(), all->deadline);
    inbox_stop(all->inbox);
    if (rc != ERR_INPUT)
        write_survey(all, end);
    return rc == OK && all->plotted > 0 ? add_plot(all, err) : rc;
}

static status get_topic_stats(tool_call *t, error *err)
{
    double duration = arg_number(t, "duration");
    survey all = {.tool = t,
                  .began = clock_now(),
                  .deadline = clock_after(duration),
                  .plotted = arg_bool(t, "plot") ? duration : 0};
    status rc = prepare(&all, err);
    if (rc == OK)
        rc = start(&all, err);
    if (rc == OK)
        rc = listen_to_all(&all, err);
    inbox_free(all.inbox);
    for (watch *w = all.watches; w && w < all.watches + all.count; w++) {
        for (size_t i = 0; i < all.fields.count; i++)
            field_stats_free(&w->fields[i]);
        series_free(&w->intervals);
        arena_free(&w->memory);
    }
    return rc;
}

static const tool_arg stats_args[] = {
    {"topics", ARG_NAMES, .description = "Up to 32", .required = true},
    {"duration", ARG_NUMBER, .description = "Seconds to listen", .fallback = 3, .min = 0.1,
     .max = 60, .clamp = true},
    {"fields", ARG_WORDS, .description = "Paths of numbers, such as twist.twist.linear.x"},
    {"plot", ARG_BOOL, .description = "Chart the fields over time, or else the intervals"},
    {0},
};

const tool stats_tools[] = {
    {"get_topic_stats", "Measure topics",
     "Measures the rate, jitter, gaps, bandwidth, delay and losses of topics. Gives the min, max, "
     "mean and deviation of fields, and can plot them.",
     TOOL_MAX_BYTES, stats_args, get_topic_stats},
    {0},
};
