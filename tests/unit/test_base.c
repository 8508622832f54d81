#include "base/arena.h"
#include "base/call.h"
#include "base/json_writer.h"
#include "base/map.h"
#include "base/number.h"
#include "base/text.h"

#include <cmocka.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed ^ *seed >> 29;
}

static void writer_places_commas_and_escapes(void **state)
{
    (void)state;
    buf out = {0};
    jw_object(&out, NULL);
    jw_span(&out, "a:", (span){"\"\\\n\0\xff{", 6});
    jw_array(&out, "b");
    jw_double(&out, NULL, 1);
    jw_float(&out, NULL, 0.1F);
    jw_double(&out, NULL, -INFINITY);
    jw_rounded(&out, NULL, -0.0001, 2);
    jw_uint(&out, NULL, UINT64_MAX);
    jw_end_array(&out);
    jw_end_object(&out);
    assert_string_equal(buf_text(&out), "{\"a:\":\"\\\"\\\\\\n\\u0000\xef\xbf\xbd{\","
                                        "\"b\":[1.0,0.1,null,0.0,18446744073709551615]}");
    buf_free(&out);
}

static void any_bytes_make_a_valid_string(void **state)
{
    (void)state;
    static const char *const pieces[] = {"a", "\"", "\\", "\x01", "é", "🤖", "\xf0\x9f", "\x80"};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        buf text = {0}, out = {0};
        for (int i = 0; i < round % 9; i++)
            buf_add_text(&text, pieces[next_random(&seed) % COUNT(pieces)]);
        jw_span(&out, NULL, buf_span(&text));
        json_t *back = json_loads(buf_text(&out), JSON_DECODE_ANY, NULL);
        assert_non_null(back);
        if (text_is_utf8(buf_span(&text)))
            assert_string_equal(json_string_value(back), buf_text(&text));
        json_decref(back);
        buf_free(&text);
        buf_free(&out);
    }
}

static void doubles_read_back_exactly(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < 20000; round++) {
        uint64_t bits = next_random(&seed);
        double number, back = NAN;
        memcpy(&number, &bits, sizeof number);
        if (!isfinite(number))
            continue;
        char text[NUMBER_TEXT_MAX];
        size_t size = (size_t)(number_write_double(text, number) - text);
        assert_true(number_read_double(text, size, &back) && back == number);
    }
}

/* Around each power of ten, where the notation changes, and for any bits at all. */
static void floats_read_back_exactly_and_never_as_integers(void **state)
{
    (void)state;
    uint64_t seed = 4;
    for (int round = 0; round < 20000; round++) {
        uint32_t bits = (uint32_t)next_random(&seed);
        float single;
        memcpy(&single, &bits, sizeof single);
        double number = pow(10, round % 40 - 10) + round % 7 - 3;
        single = round % 3 && isfinite(single) ? single : (float)number;
        char text[NUMBER_TEXT_MAX + 1];
        *number_write_float(text, single) = '\0';
        assert_true(strpbrk(text, ".e") && strtof(text, NULL) == single);
        *number_write_double(text, -number) = '\0';
        assert_true(strpbrk(text, ".e") && strtod(text, NULL) == -number);
    }
}

static void floats_look_as_rosbridge_prints_them(void **state)
{
    (void)state;
    static const double numbers[] = {-0.0, 0.0001, 0.00001, 100000, 1e15, 1e16, -2.5};
    buf out = {0};
    for (size_t i = 0; i < COUNT(numbers); i++)
        jw_double(&out, NULL, numbers[i]);
    assert_string_equal(buf_text(&out), "-0.0,0.0001,1e-05,100000.0,1000000000000000.0,1e+16,-2.5");
    buf_free(&out);
}

static void map_agrees_with_an_array(void **state)
{
    (void)state;
    enum { KEYS = 300 };
    static bool present[KEYS];
    map table = {0};
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        size_t index = next_random(&seed) % KEYS;
        char key[32];
        snprintf(key, sizeof key, "some/key/%zu", index);
        assert_ptr_equal(map_get(&table, span_of(key)), present[index] ? &present[index] : NULL);
        present[index] = next_random(&seed) % 3 != 0;
        if (present[index])
            map_put(&table, span_of(key))->value = &present[index];
        else
            map_remove(&table, span_of(key));
    }
    size_t walked = 0, expected = 0;
    for (const map_entry *entry = NULL; (entry = map_next(&table, entry));)
        walked++;
    for (size_t i = 0; i < KEYS; i++)
        expected += present[i];
    assert_int_equal(walked, expected);
    map_free(&table, NULL);
}

static void nearest_ranks_slips_before_longer_names(void **state)
{
    (void)state;
    nearest near = {.wanted = "/cmd_vle"};
    static const char *const names[] = {"/odom", "/bot/cmd_vle", "/cmd_vel", "/cmd_vel"};
    for (size_t i = 0; i < COUNT(names); i++)
        nearest_offer(&near, names[i]);
    char hint[64];
    assert_string_equal(nearest_hint(&near, hint, sizeof hint),
                        " Did you mean /cmd_vel or /bot/cmd_vle?");
}

static void impossible_sizes_fail_softly(void **state)
{
    (void)state;
    buf b = {0};
    arena a = {0};
    assert_null(buf_reserve(&b, SIZE_MAX));
    assert_null(arena_alloc(&a, SIZE_MAX / 2, 4));
    assert_true(b.failed && a.failed);
}

typedef struct meeting {
    call call;
    pthread_mutex_t lock;
    waitlist list;
    size_t arrived;
    status ends[8];
} meeting;

/* Each waits for all the others, and then for a wake that never comes; the last cancels. */
static void meet(void *context, size_t index)
{
    meeting *m = context;
    error err;
    status rc = OK;
    pthread_mutex_lock(&m->lock);
    if (++m->arrived == COUNT(m->ends))
        waitlist_wake(&m->list);
    while (rc == OK && m->arrived < COUNT(m->ends))
        rc = call_wait(&m->call, &m->list, &m->lock, NEVER, &err);
    if (++m->arrived == 2 * COUNT(m->ends))
        call_cancel(&m->call);
    m->ends[index] = rc ? ERR_SYSTEM : call_wait(&m->call, &m->list, &m->lock, NEVER, &err);
    pthread_mutex_unlock(&m->lock);
}

static void a_wait_ends_on_wake_deadline_or_cancel(void **state)
{
    (void)state;
    meeting m = {.lock = PTHREAD_MUTEX_INITIALIZER};
    call_init(&m.call, NULL, NULL);
    error err;
    nanos deadline = clock_after(0.01);
    pthread_mutex_lock(&m.lock);
    assert_int_equal(call_wait(&m.call, &m.list, &m.lock, deadline, &err), ERR_TIMEOUT);
    pthread_mutex_unlock(&m.lock);
    assert_true(clock_now() >= deadline);
    run_side_by_side(COUNT(m.ends), COUNT(m.ends), meet, &m);
    for (size_t i = 0; i < COUNT(m.ends); i++)
        assert_int_equal(m.ends[i], ERR_CANCELLED);
    assert_null(m.list.first);
    call_destroy(&m.call);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writer_places_commas_and_escapes),
        cmocka_unit_test(any_bytes_make_a_valid_string),
        cmocka_unit_test(doubles_read_back_exactly),
        cmocka_unit_test(floats_read_back_exactly_and_never_as_integers),
        cmocka_unit_test(floats_look_as_rosbridge_prints_them),
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(nearest_ranks_slips_before_longer_names),
        cmocka_unit_test(impossible_sizes_fail_softly),
        cmocka_unit_test(a_wait_ends_on_wake_deadline_or_cancel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
