/* What reads a source must work on one whose time is not ours: here, an hour of a day in 2020. */
#include "diagnose/observe.h"
#include "observe/search.h"
#include "observe/topic_stats.h"
#include "view/scene_sources.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define START (1600000000 * SECOND)
#define END (START + 3600 * SECOND)
#define DELAY (30 * MILLISECOND) /* from a stamp to its arrival */

/* The scan comes each second, and stops half way. Its beam shrinks from 3 m by 1 mm each time. */
enum { SCANS = 1800 };

typedef struct replay {
    source_topic *scan; /* NULL if it is not read */
    size_t index, sent;
    nanos now;
} replay;

static call the_call;
static arena memory;
static error err;

static void replay_info(void *source, link_info *out)
{
    (void)source;
    *out = (link_info){.name = "replay", .prompt_history = true};
}

static nanos replay_wall_time(void *source, nanos time)
{
    (void)source;
    return time;
}

static status replay_ready(void *source, call *c, nanos deadline, error *why)
{
    (void)source, (void)c, (void)deadline, (void)why;
    return OK;
}

static status replay_graph(void *source, call *c, unsigned parts, const char *name, nanos deadline,
                           graph **out, error *why)
{
    (void)source, (void)c, (void)parts, (void)name, (void)deadline;
    *out = graph_new();
    graph_add_end(*out, (graph_end){NAME_TOPIC, "/scan", SCAN_TYPE, .provides = true});
    graph_add_end(*out,
                  (graph_end){NAME_TOPIC, "/map", "nav_msgs/msg/OccupancyGrid", .provides = true});
    return graph_finish(*out, GRAPH_ALL, why);
}

static status replay_resolve(void *source, call *c, name_query name, nanos deadline,
                             resolved_name *out, error *why)
{
    (void)source, (void)c, (void)deadline;
    *out = (resolved_name){.kind = name.kind};
    return name_canonical(span_of(name.name), out->name, why);
}

static status replay_open(void *source, call *c, source_topic *topics, size_t count,
                          time_window window, void **reader, error *why)
{
    replay *r = calloc(1, sizeof *r);
    if (!r)
        return error_memory(why);
    r->now = window.from;
    for (size_t i = 0; i < count; i++) {
        topics[i].since = window.from;
        if (source_resolve_topic(*(data_source *)source, c, &topics[i], window.deadline) &&
            strcmp(topics[i].resolved.name, "/scan") == 0) {
            r->scan = &topics[i];
            r->index = i;
        }
    }
    *reader = r;
    return OK;
}

static sample *make_scan(size_t number, nanos received)
{
    nanos stamp = received - DELAY;
    const char *json =
        arena_printf(&memory,
                     "{\"header\":{\"stamp\":{\"sec\":%ld,\"nanosec\":%ld},\"frame_id\":\"laser\"},"
                     "\"angle_min\":0,\"angle_increment\":1,\"range_min\":0.1,\"range_max\":9,"
                     "\"ranges\":[%.3f]}",
                     (long)(stamp / SECOND), (long)(stamp % SECOND), 3 - (double)number / 1000);
    sample *s = sample_copy((message){FORMAT_JSON, NULL, span_of(json)});
    s->received = received;
    return s;
}

static status replay_next(void *reader, call *c, nanos until, nanos deadline, sample **out,
                          error *why)
{
    (void)c, (void)deadline;
    replay *r = reader;
    while (r->scan && r->sent < SCANS && START + (nanos)r->sent * SECOND <= until) {
        const feed_options *options = &r->scan->options;
        r->now = START + (nanos)r->sent * SECOND;
        *out = make_scan(r->sent++, r->now);
        (*out)->tag = (int)r->index;
        if (!options->filter || options->filter(options->context, *out))
            return OK;
        sample_free(*out);
    }
    *out = NULL;
    r->now = until > r->now ? until : r->now;
    return error_set(why, ERR_TIMEOUT, "the time was reached");
}

static nanos replay_now(void *reader)
{
    return ((replay *)reader)->now;
}

static void replay_stop(void *reader, size_t index)
{
    replay *r = reader;
    r->scan = index == r->index ? NULL : r->scan;
}

static size_t replay_dropped(void *reader)
{
    (void)reader;
    return 0;
}

static const source_ops replay_ops = {.info = replay_info,
                                      .wall_time = replay_wall_time,
                                      .connect = replay_ready,
                                      .ping = replay_ready,
                                      .graph = replay_graph,
                                      .resolve = replay_resolve,
                                      .open = replay_open,
                                      .next = replay_next,
                                      .now = replay_now,
                                      .stop = replay_stop,
                                      .dropped = replay_dropped,
                                      .close = free};

static data_source recording = {&replay_ops, .state = &recording};

static time_window whole(void)
{
    return (time_window){START, END, .deadline = clock_after(60)};
}

static void statistics_and_silence_are_in_the_sources_time(void **state)
{
    (void)state;
    const char *const names[] = {"/scan", "/scam"};
    measurement m = {.names = names, .name_count = COUNT(names)};
    assert_int_equal(measurement_run(&m, recording, &the_call, whole(), &memory, &err), OK);
    assert_int_equal(m.end, END);
    assert_int_equal(m.topics->arrivals.count, SCANS);
    assert_int_equal(arrivals_longest_gap(&m.topics->arrivals, m.end), 1801 * SECOND);
    assert_true(fabs(m.topics->delay.mean - clock_seconds(DELAY)) < 1e-6);
    assert_null(listener_hint(&m.listener, 0));
    assert_non_null(strstr(listener_hint(&m.listener, 1), "Did you mean /scan?"));
    measurement_free(&m);
}

static void a_match_has_the_age_that_it_had_then(void **state)
{
    (void)state;
    condition *near;
    listener l;
    value root;
    name_query name = {.name = "/scan"};
    assert_int_equal(condition_parse(&memory, "min(ranges) <= 2", &near, &err), OK);
    assert_int_equal(listener_resolve_one(&l, recording, &the_call, whole(), name, &memory, &err),
                     OK);
    assert_int_equal(listener_open_one(&l, (feed_options){0}, &err), OK);
    message_search search = {near, .keep = 1};
    assert_int_equal(search_run(&search, &l, &err), OK);
    listener_close(&l);
    assert_int_equal(listener_now(&l), START + 1000 * SECOND);
    assert_int_equal(listener_decode(&l, search.match, &root, &err), OK);
    assert_true(listener_age(&l, search.match, root) == clock_seconds(DELAY));
    search_free(&search);
}

static void a_scene_spends_its_patience_in_the_sources_time(void **state)
{
    (void)state;
    scene *s = arena_alloc(&memory, 1, sizeof *s);
    graph *g = NULL;
    scene_request request = {.source = recording, .window = whole()};
    assert_int_equal(scene_gather(&request, &the_call, s, &g, &err), OK);
    assert_int_equal(s->now, END); /* a map that has a publisher is awaited to the end */
    assert_non_null(strstr(s->layers[0].problem, "/map has 1 publisher"));
    assert_non_null(s->layers[1].sample);
    scene_free(s);
    graph_release(g);
}

static void a_diagnosis_covers_the_window_that_it_was_given(void **state)
{
    (void)state;
    observations seen = {.focus = FOCUS_HEALTH};
    assert_int_equal(observe_robot(recording, NULL, NULL, &the_call, whole(), &seen, &err), OK);
    const watch *scan = seen_watch(&seen, "/scan");
    assert_true(seen.start == START && seen.end == END && seen_seconds(&seen, scan) == 3600);
    assert_true(seen_rate(scan) == 1 && seen.time.known && seen.time.offset == -DELAY);
    seen_free(&seen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statistics_and_silence_are_in_the_sources_time),
        cmocka_unit_test(a_match_has_the_age_that_it_had_then),
        cmocka_unit_test(a_scene_spends_its_patience_in_the_sources_time),
        cmocka_unit_test(a_diagnosis_covers_the_window_that_it_was_given),
    };
    call_init(&the_call, NULL, NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    call_destroy(&the_call);
    arena_free(&memory);
    return failures;
}
