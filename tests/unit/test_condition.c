/* Field paths and conditions, on a message with and without its type. */
#include "types/condition.h"
#include "types/encode.h"
#include "types/registry.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static const char definition[] = "float32[] ranges\nfloat32 ratio\nfloat64 bad\nuint64 big\n"
                                 "bool on\nstring name\nuint8[] data\nint32[2] pair\n"
                                 "Part[] parts\nPart[] none\n"
                                 "====================\nMSG: t/Part\nstring key\nint32[] ids\n";
static const char sample_text[] =
    "{\"ranges\":[2.0,Infinity,0.25,NaN,-4.0],\"ratio\":0.1,\"bad\":NaN,"
    "\"big\":18446744073709551615,\"on\":true,\"name\":\"it's \\\"x\\\"\",\"data\":\"AAH+/w==\","
    "\"pair\":[7,8],\"parts\":[{\"key\":\"a\",\"ids\":[1,2]},{\"key\":\"b\",\"ids\":[3]}],"
    "\"none\":[]}";

static type_registry *registry;
static const ros_type *type;
static buf cdr;
static value roots[3]; /* CDR, JSON with its type, JSON alone */
static arena memory;
static error err;

static int set_up(void **state)
{
    (void)state;
    registry = registry_new();
    span json = span_of(sample_text);
    return registry_learn_text(registry, "t/msg/All", span_of(definition), &type, &err) ||
           encode_text(&cdr, type, json, (encode_options){.format = FORMAT_CDR}, &err) ||
           value_open((message){FORMAT_CDR, type, buf_span(&cdr)}, &roots[0], &err) ||
           value_open((message){FORMAT_JSON, type, json}, &roots[1], &err) ||
           value_open_json(json, &roots[2], &err);
}

static int tear_down(void **state)
{
    (void)state;
    registry_free(registry);
    buf_free(&cdr);
    arena_free(&memory);
    return 0;
}

static void write_one(void *out, value v)
{
    value_write(out, NULL, v);
}

static void paths_select_the_same_in_every_form(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {" ratio ", "0.1"},
        {".pair[1]", "8"},
        {"pair.0", "7"},
        {"ranges[-1]", "-4.0"},
        {"ranges[9]", "null"},
        {"ranges[-9]", "null"},
        {"ranges[0:2]", "[2.0,null]"},
        {"ranges[ -1 : ]", "[-4.0]"},
        {"ranges[:-4]", "[2.0]"},
        {"ranges[3:1]", "[]"},
        {"parts[*].key", "\"a\",\"b\""},
        {"parts[1:].key", "\"b\""},
        {"parts[*].ids[*]", "1,2,3"},
        {"parts[].ids[1]", "2,null"},
        {"none[*].key", ""},
        {"data[2]", "254"},
        {"data[1:3]", "\"Af4=\""},
        {"data[*]", "0,1,254,255"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        field_path path;
        path_end end;
        assert_int_equal(path_parse(&memory, span_of(cases[i][0]), &path, &err), OK);
        assert_int_equal(path_check_type(&path, type, &end, &err), OK);
        for (size_t form = 0; form < COUNT(roots); form++) {
            buf out = {0};
            assert_int_equal(path_check_message(&path, roots[form], &end, &err), OK);
            path_visit(&path, roots[form], write_one, &out);
            assert_string_equal(buf_text(&out), cases[i][1]);
            buf_free(&out);
        }
    }
}

static void conditions_hold_the_same_in_every_form(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        bool holds;
    } cases[] = {
        {"ratio == 0.1", true},
        {"ratio > .1", false},
        {"min(ranges) = -4 AND max(ranges) == 2", true},
        {"min(ranges[0:3]) < 0.5 && name contains \"\\\"x\"", true},
        {"mean(pair) == 7.5", true},
        {"abs(ranges[4]) >= +4e0", true},
        {"ranges > 100", false},
        {"0.3 > abs(ranges)", true},
        {"len(ranges) == 5 and len(name) == 8 and len(none) == 0 and len(parts[*].key) == 2", true},
        {"big == 18446744073709551615", true},
        {"big == 18446744073709551614", false},
        {"on", true},
        {"not on or on == false", false},
        {"on or on and !on", true},
        {"(on or on) and !on", false},
        {"parts[*].key == 'b'", true},
        {"parts[*].ids == 3", true},
        {"not none[*].key == 'b'", true},
        {"pair[0] < pair[1]", true},
        {"bad < 1 or bad >= 1 or bad != 1 or not bad < 1", false},
        {"not ranges[9] < 1 or not min(none[*].ids) < 1", false},
        {"bad < 1 or on", true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        condition *c;
        if (condition_parse(&memory, cases[i].text, &c, &err) || condition_check(c, type, &err))
            fail_msg("%s", err.text);
        for (size_t form = 0; form < COUNT(roots); form++) {
            bool holds;
            if (condition_test(c, (subject){.root = roots[form]}, &holds, &err) ||
                holds != cases[i].holds)
                fail_msg("%s, in form %zu: %s", cases[i].text, form, err.text);
        }
    }
}

static void beams_outside_a_scans_range_are_passed_over(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        /* range_min, range_max, ranges, and what must hold */
        {"0.12", "3.5", "0,0.11,0.12,3.5,3.6", "min(ranges) == 0.12 and max(ranges) == 3.5"},
        {"0.12", "3.5", "0,1,2,9", "mean(ranges[0:2]) == 1 and len(ranges) == 4"},
        {"0.12", "3.5", "0,1,9", "not ranges[*] < 1 and not abs(ranges) > 1 and not ranges == 0"},
        {"0.12", "3.5", "0,-Infinity,1", "min(ranges) < 0 and ranges[1] < 0 and max(ranges) == 1"},
        {"0", "3.5", "0,-1,0.01", "min(ranges) == 0.01"},
        {"0.12", "0", "0,0.1,70", "min(ranges) == 70"},
        {"NaN", "NaN", "0,0.1,70", "min(ranges) == 0.1 and max(ranges) == 70"},
        {"3.5", "0.12", "0,0.3", "min(ranges) == 0.3"},
        {"Infinity", "Infinity", "0,0.3", "min(ranges) == 0.3"},
        {"0.12", "3.5", "1", "min(intensities) == 0"},
    };
    const ros_type *scan;
    assert_int_equal(
        registry_find(registry, (type_query){.name = "sensor_msgs/msg/LaserScan"}, &scan, &err),
        OK);
    for (size_t i = 0; i < COUNT(cases); i++) {
        span json =
            span_of(arena_printf(&memory,
                                 "{\"angle_increment\":0.1,\"range_min\":%s,\"range_max\":%s,"
                                 "\"ranges\":[%s],\"intensities\":[0]}",
                                 cases[i][0], cases[i][1], cases[i][2]));
        buf bytes = {0};
        condition *c;
        if (condition_parse(&memory, cases[i][3], &c, &err) ||
            encode_text(&bytes, scan, json, (encode_options){.format = FORMAT_CDR}, &err))
            fail_msg("%s", err.text);
        const message forms[] = {{FORMAT_CDR, scan, buf_span(&bytes)},
                                 {FORMAT_JSON, scan, json},
                                 {FORMAT_JSON, NULL, json}};
        for (size_t form = 0; form < COUNT(forms); form++) {
            value root;
            bool holds = false;
            if (value_open(forms[form], &root, &err) ||
                condition_test(c, (subject){.root = root}, &holds, &err) || !holds)
                fail_msg("case %zu, in form %zu", i, form);
        }
        buf_free(&bytes);
    }
}

static void faults_are_named_with_and_without_a_type(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"rnages[0] < 1", "Did you mean ranges?"},
        {"parts[0].kye == 'a'", "Did you mean key?"},
        {"parts.key == 'a'", "add [0]"},
        {"ratio[0] < 1", "only an array"},
        {"ratio.x < 1", "has no fields"},
        {"name == laser", "in quotes"},
        {"name < 1", "is text"},
        {"ratio", "is a number"},
        {"min(name) < 1", "needs numbers"},
        {"len(on) < 1", "needs an array"},
        {"ranges < pair", "both lists"},
        {"parts[0] == 1", "is a message"},
        {"'ratio' == 'x'", "both constants"},
        {"pair contains 7", "needs text"},
        {"sum(pair) > 1", "one of the functions"},
        {"ratio <", "at its end"},
        {"0 < ratio < 1", "at '< 1'"},
        {"(on", "parenthesis"},
        {"name == 'x", "closing quote"},
        {"ranges[a] < 1", "names no joints"},
        {"ratio < 1e999", "a number"},
        {"((((((((((((((((((((((((((((((((((on", "32 levels"},
    };
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        condition *c;
        bool holds;
        status rc = condition_parse(&memory, cases[i / 2][0], &c, &err);
        if (rc == OK)
            rc = i % 2 ? condition_check(c, type, &err)
                       : condition_test(c, (subject){.root = roots[2]}, &holds, &err);
        if (rc == OK || !strstr(err.text, cases[i / 2][1]))
            fail_msg("%s: %s", cases[i / 2][0], rc ? err.text : "passed");
    }
}

static void values_are_shown_once_each(void **state)
{
    (void)state;
    condition *c;
    buf out = {0};
    const char *text = "ratio > 0 and ratio < min(ranges) or pair < len(name)";
    assert_int_equal(condition_parse(&memory, text, &c, &err), OK);
    condition_write_values(&out, NULL, c, (subject){.root = roots[0]});
    assert_string_equal(
        buf_text(&out),
        "{\"ratio\":0.1,\"min(ranges)\":-4.0,"
        "\"pair\":{\"length\":2,\"min\":7,\"max\":8,\"mean\":7.5},\"len(name)\":8}");
    buf_free(&out);
}

static void random_conditions_agree_between_forms(void **state)
{
    (void)state;
    static const char *const pieces[] = {
        "ranges", "parts", "[*]",  "[1]",  "[-1:]", ".ids", ".key", "ratio",
        "bad",    " on ",  "min(", "len(", "abs(",  "(",    ")",    " < 1",
        " == 3",  " != ",  "'a'",  " or ", " not ", "[",    "\""};
    unsigned seed = 2;
    size_t valid = 0;
    for (size_t round = 0; round < 100000; round++) {
        buf text = {0};
        arena scratch = {0};
        for (int n = 1 + rand_r(&seed) % 5; n; n--)
            buf_add_text(&text, pieces[(size_t)rand_r(&seed) % COUNT(pieces)]);
        condition *c;
        if (!condition_parse(&scratch, buf_text(&text), &c, &err) &&
            !condition_check(c, type, &err)) {
            bool holds[COUNT(roots)];
            for (size_t form = 0; form < COUNT(roots); form++)
                if (condition_test(c, (subject){.root = roots[form]}, &holds[form], &err) ||
                    holds[form] != holds[0])
                    fail_msg("%s, in form %zu", buf_text(&text), form);
            valid++;
        }
        buf_free(&text);
        arena_free(&scratch);
    }
    assert_true(valid > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_select_the_same_in_every_form),
        cmocka_unit_test(conditions_hold_the_same_in_every_form),
        cmocka_unit_test(beams_outside_a_scans_range_are_passed_over),
        cmocka_unit_test(faults_are_named_with_and_without_a_type),
        cmocka_unit_test(values_are_shown_once_each),
        cmocka_unit_test(random_conditions_agree_between_forms),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
