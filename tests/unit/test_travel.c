/* Distance and rest from odometry that jitters, jumps, freezes or has two publishers. */
#include "ros/travel.h"

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>

#define TICK (20 * MILLISECOND)

static void test_odometry_is_never_another_robots(void **state)
{
    (void)state;
    const char *names[] = {"/a/odom", "/b/odom", "/b/wheels/odom"};
    assert_string_equal(odometry_choose(names, 3, "/b/cmd_vel"), "/b/odom");
    assert_string_equal(odometry_choose(names, 3, "/a/base/cmd_vel"), "/a/odom");
    assert_null(odometry_choose(names, 3, "/c/cmd_vel"));
    assert_null(odometry_choose(names, 3, "/cmd_vel"));
}

static void test_travel_follows_the_path_and_ignores_jitter(void **state)
{
    (void)state;
    travel circle = {0}, jitter = {0};
    for (int i = 0; i <= 1000; i++) {
        double angle = 4 * M_PI * i / 1000;
        travel_add(&circle,
                   (odometry){.x = cos(angle), .y = sin(angle), .yaw = remainder(angle, 2 * M_PI)},
                   i * TICK);
        travel_add(&jitter, (odometry){.x = i % 2 ? 0.002 : 0}, i * TICK);
    }
    assert_true(fabs(circle.distance - 4 * M_PI) < 0.01 && fabs(circle.angle - 4 * M_PI) < 1e-6);
    assert_true(jitter.distance < 0.01);
    assert_int_equal(circle.jumps + jitter.jumps, 0);
}

static double chance(unsigned *seed, double low, double high)
{
    return low + (high - low) * rand_r(seed) / RAND_MAX;
}

/* Two seconds in a line, with a reset and, every other time, a second publisher somewhere else. */
static void test_a_jump_is_not_distance(void **state)
{
    (void)state;
    for (unsigned round = 0; round < 2000; round++) {
        unsigned seed = round;
        double speed = chance(&seed, 0.1, 2), reset_by = chance(&seed, 0.5, 50);
        double aside = pow(10, chance(&seed, -2, 1.5)), rival = round % 4 == 1 ? 0 : 1;
        int reset_at = (int)chance(&seed, 1, 99);
        travel t = {.commanded_linear = speed};
        for (int i = 0; i <= 100; i++) {
            double x = speed * clock_seconds(i * TICK), shift = i >= reset_at ? reset_by : 0;
            odometry own = {.x = x - shift, .linear = speed, .stamp = SECOND + i * TICK};
            travel_add(&t, own, i * TICK);
            if (round % 2)
                travel_add(
                    &t, (odometry){rival * x, aside, .linear = rival * speed, .stamp = own.stamp},
                    i * TICK + 1);
        }
        /* A jump of less than half a second's travel can pass for a step, and end a drive early. */
        double excess = t.distance - 2 * speed;
        if (excess < -0.05 - 0.25 * speed || excess > 0.05 + 0.5 * speed || fabs(t.angle) > 1e-9)
            fail_msg("round %u: %g m for %g m, the other publisher %g m aside", round, t.distance,
                     2 * speed, aside);
    }
}

static rest judge(odometry (*reading)(int), nanos later)
{
    travel t = {0};
    for (int i = 1; i <= 50; i++)
        travel_add(&t, reading(i), i * TICK);
    return travel_judge(&t, 0, 50 * TICK + later).state;
}

static odometry parked(int i)
{
    return (odometry){.x = 3, .stamp = i * TICK};
}

static odometry hung(int i)
{
    (void)i;
    return (odometry){.x = 3, .stamp = SECOND};
}

static odometry rolling_unstated(int i)
{
    return (odometry){.x = 0.002 * i, .stamp = i * TICK};
}

static odometry one_of_two_moves(int i)
{
    return i % 2 ? parked(i) : (odometry){.x = 0.01 * i, .linear = 0.5, .stamp = i * TICK};
}

static void test_rest_needs_fresh_evidence_from_every_publisher(void **state)
{
    (void)state;
    assert_int_equal(judge(parked, 0), REST_STILL);
    assert_int_equal(judge(parked, 2 * SECOND), REST_UNKNOWN);
    assert_int_equal(judge(hung, 0), REST_UNKNOWN);
    assert_int_equal(judge(rolling_unstated, 0), REST_MOVING);
    assert_int_equal(judge(one_of_two_moves, 0), REST_MOVING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_odometry_is_never_another_robots),
        cmocka_unit_test(test_travel_follows_the_path_and_ignores_jitter),
        cmocka_unit_test(test_a_jump_is_not_distance),
        cmocka_unit_test(test_rest_needs_fresh_evidence_from_every_publisher),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
