/* Reading messages in place: the three formats agree, and malformed input is refused. */
#include "base/json_writer.h"
#include "base/text.h"
#include "types/value.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define FIELD(text, ...) {.name = (text), .name_size = sizeof(text) - 1, __VA_ARGS__}

static const ros_type empty_type = {.name = "t/msg/Empty", .least_size = 1};
static const ros_field part_fields[] = {FIELD("on", .kind = ROS_BOOL),
                                        FIELD("name", .kind = ROS_STRING)};
static const ros_type part_type = {
    .name = "t/msg/Part", .fields = part_fields, .field_count = 2, .least_size = 5};
static const ros_field all_fields[] = {
    FIELD("small", .kind = ROS_INT8),
    FIELD("big", .kind = ROS_UINT64),
    FIELD("ratio", .kind = ROS_FLOAT32),
    FIELD("ranges", .kind = ROS_FLOAT32, .shape = ROS_SEQUENCE),
    FIELD("blob", .kind = ROS_UINT8, .shape = ROS_SEQUENCE),
    FIELD("pair", .kind = ROS_UINT8, .shape = ROS_ARRAY, .capacity = 2),
    FIELD("none", .kind = ROS_FLOAT64, .shape = ROS_SEQUENCE),
    FIELD("empty", .kind = ROS_NESTED, .nested = &empty_type),
    FIELD("parts", .kind = ROS_NESTED, .nested = &part_type, .shape = ROS_SEQUENCE),
};
static const ros_type all_type = {
    .name = "t/msg/All", .fields = all_fields, .field_count = COUNT(all_fields), .least_size = 1};
static const ros_field wide_fields[] = {FIELD("text", .kind = ROS_WSTRING),
                                        FIELD("after", .kind = ROS_UINT8)};
static const ros_type wide_type = {
    .name = "t/msg/Wide", .fields = wide_fields, .field_count = 2, .least_size = 5};

static const char shown[] =
    "{\"small\":-8,\"big\":18446744073709551615,\"ratio\":0.1,\"ranges\":[1.5,null,0.1],"
    "\"blob\":\"AAH+//8=\",\"pair\":\"CQg=\",\"none\":[],\"empty\":{},"
    "\"parts\":[{\"on\":true,\"name\":\"\xc3\xa9/\"},{\"on\":false,\"name\":\"\"}]}";

/* One message four ways. The padding is not zero, as on the wire. */
static const struct {
    message_format format;
    const char *text;
} spellings[] = {
    {FORMAT_CDR, "00010000 f8aaaaaaaaaaaaaa ffffffffffffffff cdcccc3d 03000000 0000c03f 0000807f "
                 "cdcccc3d 05000000 0001feffff 0908 aa 00000000 00 aaaaaa 02000000 "
                 "01aaaaaa 04000000 c3a92f00 00aaaaaa 01000000 00"},
    {FORMAT_CDR, "00000000 f8aaaaaaaaaaaaaa ffffffffffffffff 3dcccccd 00000003 3fc00000 7f800000 "
                 "3dcccccd 00000005 0001feffff 0908 aa 00000000 00 aaaaaa 00000002 "
                 "01aaaaaa 00000004 c3a92f00 00aaaaaa 00000000"},
    {FORMAT_CBOR, "a9 65736d616c6c 27 63626967 1bffffffffffffffff 65726174696f fb3fb99999a0000000 "
                  "6672616e676573 d855 4c 0000c03f 0000807f cdcccc3d 64626c6f62 45 0001feffff "
                  "6470616972 82 09 08 646e6f6e65 d856 40 65656d707479 a0 657061727473 82 "
                  "a2 626f6e f5 646e616d65 63c3a92f a2 626f6e f4 646e616d65 60"},
    {FORMAT_JSON,
     "{\"small\": -8, \"big\": 18446744073709551615, \"ratio\": 0.10000000149011612,\r\n"
     "\"ranges\": [1.5 , Infinity, 0.10000000149011612 ], \"blob\": \"AAH+\\/\\/8=\", "
     "\"pair\": \"CQg=\", \"none\": [ ], \"empty\": {}, \"parts\": "
     "[{\"on\": true, \"name\": \"\\u00e9\\/\"}, {\"on\": false, \"name\": \"\"}]}"},
};

/* A message in a block of its exact size, so that a sanitizer sees any read past it. */
static message exact(message_format format, const ros_type *type, span bytes)
{
    char *copy = malloc(bytes.size ? bytes.size : 1);
    assert_non_null(copy);
    if (copy)
        memcpy(copy, bytes.data, bytes.size);
    return (message){format, type, {copy, bytes.size}};
}

/* From JSON text, or from hex with spaces. */
static message spelt(message_format format, const ros_type *type, const char *text)
{
    if (format == FORMAT_JSON)
        return exact(format, type, span_of(text));
    buf bytes = {0};
    for (char byte; *text; text += *text == ' ' ? 1 : 2)
        if (*text != ' ' && text_read_hex(&byte, 1, (span){text, 2}))
            buf_add_char(&bytes, byte);
    message m = exact(format, type, buf_span(&bytes));
    buf_free(&bytes);
    return m;
}

static void release(message m)
{
    free((char *)m.bytes.data);
}

static value opened(message m)
{
    value root;
    error err = {0};
    if (value_open(m, &root, &err))
        fail_msg("%s", err.text);
    return root;
}

static void assert_written(value v, const char *expected)
{
    buf out = {0};
    value_write(&out, NULL, v);
    assert_string_equal(buf_text(&out), expected);
    buf_free(&out);
}

static void assert_shown(message m, const char *expected)
{
    assert_written(opened(m), expected);
    release(m);
}

static void assert_refused(message m, const char *reason)
{
    value root;
    error err = {0};
    assert_int_equal(value_open(m, &root, &err), ERR_DATA);
    assert_int_equal(root.kind, VALUE_NONE);
    if (!strstr(err.text, reason))
        fail_msg("\"%s\" does not say \"%s\"", err.text, reason);
    release(m);
}

static void check_bytes(value blob)
{
    static const uint8_t expected[] = {0, 1, 0xfe, 0xff, 0xff};
    buf scratch = {0};
    assert_int_equal(blob.kind, VALUE_BYTES);
    assert_int_equal(value_count(blob), 5);
    for (size_t from = 0; from < 5; from++) {
        assert_int_equal(value_int(value_at(blob, from)), expected[from]);
        for (size_t to = from; to <= 5; to++) {
            span part = value_bytes(value_slice(blob, from, to), &scratch);
            assert_int_equal(part.size, to - from);
            assert_memory_equal(part.data, expected + from, to - from);
        }
    }
    buf_free(&scratch);
}

static void check_numbers(value ranges)
{
    double numbers[4];
    assert_int_equal(value_numbers(ranges, numbers, 4), 3);
    assert_true(numbers[0] == 1.5 && isinf(numbers[1]) && numbers[2] == 0.1F);
    assert_written(value_slice(ranges, 2, 99), "[0.1]");
    assert_written(value_slice(ranges, 7, 9), "[]");
    spread s = {0};
    spread_add(&s, ranges);
    assert_true(s.finite == 2 && s.other == 1 && s.min == 0.1F && s.max == 1.5 && s.float32);
}

static void formats_agree(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(spellings); i++) {
        message m = spelt(spellings[i].format, &all_type, spellings[i].text);
        value root = opened(m), parts = value_get(root, "parts");
        char text[8];
        assert_written(root, shown);
        assert_int_equal(value_count(root), COUNT(all_fields));
        assert_int_equal(value_int(value_get(root, "small")), -8);
        assert_true(value_uint(value_get(root, "big")) == UINT64_MAX);
        assert_true(value_is_float32(value_get(root, "ratio")));
        check_numbers(value_get(root, "ranges"));
        check_bytes(value_get(root, "blob"));
        assert_string_equal(value_text(value_get(value_at(parts, 0), "name"), text, 8), "é/");
        assert_written(value_slice(parts, 1, 2), "[{\"on\":false,\"name\":\"\"}]");
        assert_int_equal(value_at(parts, 2).kind, VALUE_NONE);
        assert_int_equal(value_get(root, "small.x").kind, VALUE_NONE);
        release(m);
    }
}

static void wide_strings_read_in_both_layouts(void **state)
{
    (void)state;
    const char *expected = "{\"text\":\"a🤖\",\"after\":7}";
    assert_shown(spelt(FORMAT_CDR, &wide_type, "00010000 03000000 61000000 3ed80000 16dd0000 07"),
                 expected);
    assert_shown(spelt(FORMAT_CDR, &wide_type, "00010000 06000000 6100 3ed8 16dd 07"), expected);
    assert_shown(spelt(FORMAT_CDR, &wide_type, "00000000 00000006 0061 d83e dd16 07"), expected);
    assert_shown(spelt(FORMAT_CDR, &wide_type, "00010000 02000000 6100 07 5555555555555555"),
                 "{\"text\":\"a\",\"after\":7}");
}

static void json_keeps_its_meaning(void **state)
{
    (void)state;
    assert_shown(spelt(FORMAT_JSON, NULL, "[NaN,-Infinity,Inf,-9223372036854775808,1e2,-0.0]"),
                 "[null,null,null,-9223372036854775808,1e2,-0.0]");
    assert_shown(spelt(FORMAT_JSON, NULL, "{\"\\/\\\\\":\"\\ud83e\\udd16 \\ud83e \\u0000\\\\\"}"),
                 "{\"/\\\\\":\"🤖 \xef\xbf\xbd \\u0000\\\\\"}");
    message m =
        spelt(FORMAT_JSON, NULL, "{\"a\":[9007199254740993,{\"b\":\"]\"}] ,\"c\":\"AQI=\"}");
    value root = opened(m);
    buf scratch = {0};
    assert_true(value_int(value_at(value_get(root, "a"), 0)) == 9007199254740993);
    assert_true(span_is(value_source(value_get(root, "a")), "[9007199254740993,{\"b\":\"]\"}]"));
    assert_true(span_is(value_bytes(value_get(root, "c"), &scratch), "\1\2"));
    buf_free(&scratch);
    release(m);
}

static void cbor_takes_half_floats_and_typed_arrays(void **state)
{
    (void)state;
    assert_shown(spelt(FORMAT_CBOR, NULL, "84 f97e00 f9fc00 f93e00 3b7fffffffffffffff"),
                 "[null,null,1.5,-9223372036854775808]");
    assert_shown(spelt(FORMAT_CBOR, NULL, "84 d848 42ff64 d84d 42feff d845 420100 d841 420100"),
                 "[[-1,100],[-2],[1],[256]]");
}

static void malformed_input_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const char *const bad_json[] = {
        "",     "{",     "[1,]",  "{\"a\":1,}", "{a:1}",  "01",        "1.",       "-",
        "1e",   "1e999", "[1 2]", "\"\\x\"",    "\"\n\"", "\"\\u12\"", "\"\xff\"", "nul",
        "{} x", "'a'",   "\"a",   "{\"a\" 1}",  "[}",     "+1",        "1e-999"};
    for (size_t i = 0; i < COUNT(bad_json); i++)
        assert_refused(spelt(FORMAT_JSON, NULL, bad_json[i]), "JSON");
    assert_refused(spelt(FORMAT_CDR, &part_type, "00070000 01000000 01000000 00"), "XCDR2");
    assert_refused(spelt(FORMAT_CDR, &part_type, "00010000 02000000 01000000 00"), "on is a bool");
    assert_refused(spelt(FORMAT_CDR, &part_type, "00010000 01000000 ffffffff 00"), "name has a");
    assert_refused(spelt(FORMAT_CDR, &part_type, "00010000 01000000 01000000 61"), "terminator");
    assert_refused(spelt(FORMAT_CDR, &empty_type, "00010000"), "cut short");
    assert_refused(spelt(FORMAT_CBOR, NULL, "9a08000000"), "past the end");
    assert_refused(spelt(FORMAT_CBOR, NULL, "5bffffffffffffffff 00"), "cut short");
    assert_refused(spelt(FORMAT_CBOR, NULL, "d855 43 000000"), "typed array");
    assert_refused(spelt(FORMAT_CBOR, NULL, "9f ff"), "indefinite");
    assert_refused(spelt(FORMAT_CBOR, NULL, "a1 01 01"), "key");
    char deep[100000];
    span nested = {memset(deep, '[', sizeof deep), sizeof deep};
    assert_refused(exact(FORMAT_JSON, NULL, nested), "64 levels");
    memset(deep, 0x81, sizeof deep);
    assert_refused(exact(FORMAT_CBOR, NULL, nested), "64 levels");
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(spellings); i++) {
        message m = spelt(spellings[i].format, &all_type, spellings[i].text);
        for (size_t size = 0; size < m.bytes.size; size++)
            assert_refused(exact(m.format, m.type, (span){m.bytes.data, size}), "");
        release(m);
    }
}

/* Writes v item by item, which must come to the same as writing it in one go. */
static void write_by_walking(buf *out, value v)
{
    if (v.kind != VALUE_OBJECT && v.kind != VALUE_ARRAY) {
        value_write(out, NULL, v);
        return;
    }
    jw_raw(out, NULL, span_of(v.kind == VALUE_OBJECT ? "{" : "["));
    for (value_walk w = value_items(v); value_next(&w);) {
        if (v.kind == VALUE_OBJECT)
            value_write_key(out, &w);
        write_by_walking(out, v.kind == VALUE_ARRAY ? value_at(v, w.index) : w.item);
        spread_add(&(spread){0}, w.item);
    }
    buf_add_char(out, v.kind == VALUE_OBJECT ? '}' : ']');
}

static void damaged_messages_are_refused_or_read_as_strict_json(void **state)
{
    (void)state;
    unsigned seed = 1;
    size_t accepted = 0;
    for (size_t round = 0; round < 20000; round++) {
        size_t which = round % COUNT(spellings);
        message m = spelt(spellings[which].format, &all_type, spellings[which].text);
        for (int edits = 1 + rand_r(&seed) % 3; edits && m.bytes.size; edits--) {
            char *bytes = (char *)m.bytes.data;
            int byte =
                round & 4 ? rand_r(&seed) : bytes[(size_t)rand_r(&seed) % m.bytes.size] & 255;
            bytes[(size_t)rand_r(&seed) % m.bytes.size] = (char)byte;
        }
        value root;
        error err;
        if (value_open(m, &root, &err) == OK) {
            buf out = {0};
            write_by_walking(&out, root);
            assert_written(root, buf_text(&out));
            assert_shown(exact(FORMAT_JSON, NULL, buf_span(&out)), buf_text(&out));
            buf_free(&out);
            accepted++;
        }
        release(m);
    }
    assert_uint_in_range(accepted, 2000, 18000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_agree),
        cmocka_unit_test(wide_strings_read_in_both_layouts),
        cmocka_unit_test(json_keeps_its_meaning),
        cmocka_unit_test(cbor_takes_half_floats_and_typed_arrays),
        cmocka_unit_test(malformed_input_is_refused_with_its_cause),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(damaged_messages_are_refused_or_read_as_strict_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
