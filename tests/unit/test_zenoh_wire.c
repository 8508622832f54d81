/* Keys, tokens and attachments, against bytes recorded from rmw_zenoh 0.2.10 and 0.2.3. */
#include "base/text.h"
#include "link/zenoh/config.h"
#include "link/zenoh/raw.h"
#include "link/zenoh/wire.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define TWIST_HASH "RIHS01_9c45bf16fe0983d80e3cfe750d6835843d265a9a6c46bd2e609fcddde6fb8d2a"
#define TWIST "geometry_msgs::msg::dds_::Twist_/" TWIST_HASH
#define SESSION "@ros2_lv/7/c6925644db932fc2d773e8a059d25a42"
#define PUBLISHER SESSION "/0/1/MP/%/%a%b/q/%a%cmd_vel/" TWIST

static const char *const well_formed[] = {
    (SESSION "/0/0/NN/%/%/plain_client"),
    (SESSION "/0/0/NN/%/%sensors/camera_mount"),
    (PUBLISHER "/::,10:,:,:,,"),
    (PUBLISHER "/::,:,:,:,,"),
    (PUBLISHER "/2::,1:,:,:,,"),
    (PUBLISHER "/:1:,1:,:,:,,"),
    (SESSION "/0/3/MS/%/%/viewer/%cmd_vel/" TWIST "/2::,5:,:,:,,/backends:cpu:"),
    (SESSION "/0/3/SS/%/%/n/%go/std_srvs::srv::dds_::Empty_/TypeHashNotSupported/::,10:,:,:,,"),
    "@/1a2b/@ros2_lv",
    "@/1a2b/@ros2_lv/MP/rosout/rcl_interfaces§msg§Log/:1:1:0,1000",
    ("@/1a2b/@ros2_lv/MS/bot1§cmd_vel/geometry_msgs§msg§Twist/:1:0:0,10:typehash=" TWIST_HASH ";"),
    "@/1a2b/@ros2_lv/AS/fibonacci/example_interfaces§action§Fibonacci",
};

static void tokens_are_written_as_they_were_read(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(well_formed); i++) {
        buf text = {0};
        ros_endpoint *t = token_parse(span_of(well_formed[i]));
        assert_non_null(t);
        token_write(&text, t);
        assert_string_equal(buf_text(&text), well_formed[i]);
        buf_free(&text);
        free(t);
    }
}

static void a_token_gives_its_endpoint_and_key(void **state)
{
    (void)state;
    buf key = {0};
    ros_endpoint *t = token_parse(span_of(PUBLISHER "/2:1:,5:1,500000000:2,0:3,0,7/surplus"));
    assert_non_null(t);
    assert_string_equal(t->node, "/a/b/q");
    assert_string_equal(t->type, "geometry_msgs/msg/Twist");
    assert_true(!t->qos.reliable && t->qos.transient_local && t->qos.depth == 5);
    token_write_key(&key, t);
    assert_string_equal(buf_text(&key), "7/a/cmd_vel/" TWIST);
    buf_add_text(&key, KEY_CPU_BUFFERS);
    rmw_key parsed;
    assert_true(rmw_key_parse(buf_span(&key), &parsed));
    assert_string_equal(parsed.name, "/a/cmd_vel");
    assert_string_equal(parsed.hash, TWIST_HASH);
    assert_int_equal(parsed.short_size, strlen("7/a/cmd_vel"));
    assert_true(span_is(parsed.rest, KEY_CPU_BUFFERS));
    assert_false(rmw_key_parse(span_of("7/" TWIST), &parsed));
    assert_false(rmw_key_parse(span_of("demo/a/" TWIST), &parsed));
    buf_free(&key);
    free(t);
}

static size_t pick(size_t count)
{
    static uint32_t seed = 1;
    seed = seed * 1664525 + 1013904223;
    return (seed >> 8) % count;
}

/* Whatever a robot says, a key made from its token names one endpoint and no more. */
static void damaged_tokens_never_give_a_wildcard(void **state)
{
    (void)state;
    static const char damage[] = "*$?#/%:@ \0\xc2_9";
    unsigned parsed = 0;
    for (int round = 0; round < 20000; round++) {
        const char *whole = well_formed[pick(COUNT(well_formed))];
        size_t size = strlen(whole) - (round % 2 ? pick(14) : 0);
        char *text = malloc(size);
        assert_non_null(text);
        for (size_t i = 0; i < size; i++)
            text[i] = whole[i];
        text[pick(size)] = damage[pick(sizeof damage)];
        ros_endpoint *t = token_parse((span){text, size});
        if (t && t->kind != END_NODE) {
            buf key = {0};
            token_write_key(&key, t);
            assert_null(strpbrk(buf_text(&key), "*$?#@ "));
            assert_int_equal(z_keyexpr_is_canon(key.data, key.size), Z_OK);
            buf_free(&key);
            parsed++;
        }
        free(t);
        free(text);
    }
    assert_true(parsed > 1000);
}

static void check_attachment(const char *hex, attachment_layout layout, int64_t sequence)
{
    char recorded[ATTACHMENT_MAX], written[ATTACHMENT_MAX];
    size_t size = strlen(hex) / 2;
    attachment a;
    assert_true(text_read_hex(recorded, size, span_of(hex)));
    assert_int_equal(attachment_parse((span){recorded, size}, &a), layout);
    assert_int_equal(a.sequence, sequence);
    assert_int_equal(a.time / SECOND / 1000, 1798869);
    assert_int_equal(attachment_write(written, &a, layout), size);
    assert_memory_equal(written, recorded, size);
    assert_int_equal(attachment_parse((span){recorded, size - 1}, &a), LAYOUT_UNKNOWN);
    recorded[size - GID_SIZE - 1]++;
    assert_int_equal(attachment_parse((span){recorded, size}, &a), LAYOUT_UNKNOWN);
}

static void attachments_match_the_recordings(void **state)
{
    (void)state;
    check_attachment("3b00000000000000b5a4c53260def61810a0a1a2a3a4a5a6a7a8a9aaabacadaeaf",
                     LAYOUT_CURRENT, 0x3b);
    check_attachment("0f73657175656e63655f6e756d626572180000000000000010736f757263655f74696d65737"
                     "4616d70840867d46adef6180a736f757263655f676964100fd7c890e5ef1f62acd1e1a6b85a"
                     "8cc3",
                     LAYOUT_LABELLED, 24);
}

static void endpoints_are_spelt_one_way(void **state)
{
    (void)state;
    static const char *const good[][2] = {
        {" tcp/localhost:7447\r\n", "tcp/localhost:7447"},
        {"localhost", "tcp/localhost:7447"},
        {"tcp://localhost:1/", "tcp/localhost:1"},
        {"tls/[::1]#a=/b", "tls/[::1]:7447#a=/b"},
        {"unixsock-stream//tmp/z", "unixsock-stream//tmp/z"},
    };
    static const char *const bad[] = {"",
                                      "tcp/",
                                      "http://a:1",
                                      "tcp/a:99999",
                                      "tcp/a:b",
                                      "tcp/a:1\"],mode:[\"",
                                      "tcp/a:1,tcp/b:2"};
    char endpoint[ENDPOINT_MAX];
    error err;
    for (size_t i = 0; i < COUNT(good); i++) {
        z_owned_config_t config;
        assert_int_equal(zenoh_endpoint_canonical(good[i][0], endpoint, &err), OK);
        assert_string_equal(endpoint, good[i][1]);
        assert_int_equal(zenoh_config_make(i % 2, endpoint, NULL, &config, &err), OK);
        z_drop(z_move(config));
    }
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_int_equal(zenoh_endpoint_canonical(bad[i], endpoint, &err), ERR_INPUT);
    char host[ENDPOINT_MAX + 8] = "", again[ENDPOINT_MAX];
    for (size_t size = 1; size < sizeof host; size++) {
        host[size - 1] = 'a';
        bool fits = size + strlen("tcp/:7447") < ENDPOINT_MAX;
        assert_int_equal(zenoh_endpoint_canonical(host, endpoint, &err), fits ? OK : ERR_INPUT);
        assert_true(!fits || zenoh_endpoint_canonical(endpoint, again, &err) == OK);
    }
}

/* The library aborts on some runs of wildcards. */
static void no_short_key_ends_the_process(void **state)
{
    (void)state;
    static const char *const parts[] = {"", "a", "/", "*", "$*", "$"};
    for (size_t code = 0; code < 46656; code++) { /* each run of up to six parts */
        arena memory = {0};
        buf text = {0};
        const char *key = NULL;
        error err;
        for (size_t rest = code; rest; rest /= COUNT(parts))
            buf_add_text(&text, parts[rest % COUNT(parts)]);
        if (raw_key_canonical(&memory, buf_span(&text), &key, &err) == OK)
            assert_int_equal(z_keyexpr_is_canon(key, strlen(key)), Z_OK);
        buf_free(&text);
        arena_free(&memory);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tokens_are_written_as_they_were_read),
        cmocka_unit_test(a_token_gives_its_endpoint_and_key),
        cmocka_unit_test(damaged_tokens_never_give_a_wildcard),
        cmocka_unit_test(attachments_match_the_recordings),
        cmocka_unit_test(endpoints_are_spelt_one_way),
        cmocka_unit_test(no_short_key_ends_the_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
