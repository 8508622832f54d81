/* The room in a robot's path, against a robot that is moved through the same world step by step. */
#include "base/json_writer.h"
#include "ros/mount.h"
#include "ros/obstacles.h"

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>

enum { BEAMS = 360 };

static const planar_velocity AHEAD = {1, 0, 0}, BACK = {-1, 0, 0}, SPIN = {0, 0, 1};

static double chance(unsigned *seed, double low, double high)
{
    return low + (high - low) * rand_r(seed) / RAND_MAX;
}

static value opened(buf *json)
{
    value root;
    error err;
    assert_int_equal(value_open_json(buf_span(json), &root, &err), OK);
    return root;
}

static footprint box(double front, double back, double side)
{
    buf json = {0};
    footprint f;
    buf_printf(&json,
               "[{\"x\":%f,\"y\":%f},{\"x\":%f,\"y\":%f},{\"x\":%f,\"y\":%f},{\"x\":%f,\"y\":%f}]",
               front, side, -back, side, -back, -side, front, -side);
    assert_true(footprint_read(opened(&json), TRANSFORM_IDENTITY, &f));
    buf_free(&json);
    return f;
}

/* A scan of `count` beams, one for each degree, round the lidar's own x axis. */
static sighting look(const double *ranges, int count, double least, transform place,
                     const footprint *f)
{
    buf json = {0};
    sighting s = {0};
    jw_object(&json, NULL);
    jw_double(&json, "angle_min", -M_PI * count / BEAMS);
    jw_double(&json, "angle_increment", 2 * M_PI / BEAMS);
    jw_double(&json, "range_min", least);
    jw_double(&json, "range_max", 10);
    jw_array(&json, "ranges");
    for (int i = 0; i < count; i++)
        if (isfinite(ranges[i]))
            jw_double(&json, NULL, ranges[i]);
        else
            jw_raw(&json, NULL, span_of(json_word_for(ranges[i])));
    jw_end_array(&json);
    jw_end_object(&json);
    assert_true(sighting_read(&s, opened(&json), place, f));
    buf_free(&json);
    return s;
}

static bool in_box(spot p, const double sizes[3], double extra)
{
    return p.x < sizes[0] + extra && p.x > -sizes[1] - extra && fabs(p.y) < sizes[2] + extra;
}

/* When a box that is `extra` larger first holds one of the spots, within `horizon` seconds. */
static double step_until_contact(const spot *spots, size_t count, const double sizes[3],
                                 double extra, planar_velocity v, double horizon)
{
    double x = 0, y = 0, yaw = 0, dt = 0.001;
    for (int step = 0; step * dt < horizon; step++) {
        double c = cos(yaw), s = sin(yaw), middle = yaw + v.turn * dt / 2;
        for (const spot *p = spots; p < spots + count; p++)
            if (in_box((spot){(p->x - x) * c + (p->y - y) * s, (p->y - y) * c - (p->x - x) * s},
                       sizes, extra))
                return step * dt;
        x += (v.forward * cos(middle) - v.left * sin(middle)) * dt;
        y += (v.forward * sin(middle) + v.left * cos(middle)) * dt;
        yaw += v.turn * dt;
    }
    return horizon;
}

static void test_contact_is_where_stepping_finds_it(void **state)
{
    (void)state;
    static const double no_return[] = {0, INFINITY, 11, NAN};
    size_t contacts = 0;
    for (unsigned round = 0; round < 600; round++) {
        unsigned seed = round;
        double sizes[] = {chance(&seed, 0.15, 0.6), chance(&seed, 0.15, 0.6),
                          chance(&seed, 0.15, 0.4)};
        footprint f = box(sizes[0], sizes[1], sizes[2]);
        double x = chance(&seed, -0.14, 0.14), y = chance(&seed, -0.14, 0.14);
        double yaw = chance(&seed, -M_PI, M_PI), flip = round % 5 == 0 ? -1 : 1, ranges[BEAMS];
        transform place = transform_on_ground(x, y, yaw);
        if (flip < 0) /* upside down */
            place = transform_join(place, (transform){.rotation = {1, 0, 0, 0}});
        spot world[BEAMS];
        size_t count = 0;
        for (int i = 0; i < BEAMS; i++) {
            double bearing = yaw + flip * (2 * M_PI * i / BEAMS - M_PI), r = chance(&seed, 0.06, 2);
            spot p = {x + r * cos(bearing), y + r * sin(bearing)};
            bool own = in_box(p, sizes, -0.001), clear = !in_box(p, sizes, 0.025);
            ranges[i] = own || (clear && i % 12 == 0) ? r : no_return[round % 4];
            if (clear && i % 12 == 0)
                world[count++] = p;
        }
        planar_velocity v = {round % 3 ? chance(&seed, -1, 1) : 0,
                             round % 7 ? 0 : chance(&seed, -1, 1),
                             round % 3 == 1 ? 0 : chance(&seed, -2, 2)};
        sighting s = look(ranges, BEAMS, 0.05, place, &f);
        double found = fmin(sighting_time_to_contact(&s, &f, v), 2);
        double earliest = step_until_contact(world, count, sizes, 0.023, v, 2) - 0.001;
        double latest = step_until_contact(world, count, sizes, 0.019, v, 2);
        if (found < earliest || found > latest)
            fail_msg("round %u: %g s, and not from %g to %g", round, found, earliest, latest);
        contacts += found < 2;
        sighting_free(&s);
    }
    assert_true(contacts > 300);
}

static void test_a_robot_can_always_leave_a_wall(void **state)
{
    (void)state;
    footprint shapes[] = {footprint_round(0.2), box(0.2, 0.3, 0.2), footprint_assumed()};
    for (int mm = 205; mm < 400; mm += 5) {
        double ranges[BEAMS], wall = mm / 1000.0;
        for (int i = 0; i < BEAMS; i++)
            ranges[i] = fmax(wall / cos(2 * M_PI * i / BEAMS - M_PI), 0);
        for (const footprint *f = shapes; f < shapes + COUNT(shapes); f++) {
            sighting s = look(ranges, BEAMS, 0.05, TRANSFORM_IDENTITY, f);
            assert_true(sighting_time_to_contact(&s, f, AHEAD) <= wall - 0.2);
            assert_true(isinf(sighting_time_to_contact(&s, f, BACK)));
            /* The box's corners reach 0.39 m. */
            assert_true(isinf(sighting_time_to_contact(&s, f, SPIN)) == (f->round || wall > 0.389));
            sighting_free(&s);
        }
    }
}

static void test_what_a_scan_does_not_cover(void **state)
{
    (void)state;
    footprint f = box(0.3, 0.3, 0.2);
    double ranges[BEAMS];
    for (int i = 0; i < BEAMS; i++)
        ranges[i] = 3;
    sighting part = look(ranges, 240, 0.05, transform_on_ground(0, 0, M_PI), &f);
    assert_true(sighting_covers(&part, &f, BACK) && !sighting_covers(&part, &f, AHEAD));
    assert_false(sighting_covers(&part, &f, SPIN));
    for (int i = -30; i < 30; i++) /* a mast behind the lidar */
        ranges[(i + BEAMS) % BEAMS] = 0.1;
    sighting masted = look(ranges, BEAMS, 0.05, TRANSFORM_IDENTITY, &f);
    assert_true(sighting_covers(&masted, &f, AHEAD) && !sighting_covers(&masted, &f, BACK));
    sighting_free(&part);
    sighting_free(&masted);
}

static void test_an_obstacle_is_kept_where_the_lidar_can_see_it(void **state)
{
    (void)state;
    footprint f = footprint_round(0.2);
    double ranges[] = {-INFINITY, 0};
    sighting s = look(ranges, 2, 0.45, transform_on_ground(0.15, 0, 0), &f);
    double contact = sighting_time_to_contact(&s, &f, AHEAD);
    assert_true(fabs(contact - 0.38) < 0.01);
    assert_true(sighting_margin_time(&s, &f, AHEAD, 0.15) > contact);
    assert_true(sighting_margin_time(&s, &f, BACK, 0.15) == 0.15);
    sighting_free(&s);
}

static void test_a_mount_is_found_in_the_robots_own_frame(void **state)
{
    (void)state;
    static const char *const edges[][2] = {
        {"odom", "a/base_link"},    {"a/base_link", "arm_base_link"},
        {"arm_base_link", "laser"}, {"b/odom", "chassis"},
        {"chassis", "sick"},        {"world", "stray"}};
    tf_buffer tf = {0};
    for (size_t i = 0; i < COUNT(edges); i++)
        tf_add(&tf, edges[i][0], edges[i][1], transform_on_ground(1, 0, 0), 0, true, 0);
    assert_string_equal(mount_find(&tf, "/laser").base, "a/base_link");
    assert_true(mount_find(&tf, "laser").pose.translation[0] == 2);
    assert_string_equal(mount_find(&tf, "sick").base, "chassis");
    assert_true(mount_find(&tf, "base_footprint").known);
    assert_false(mount_find(&tf, "stray").known || mount_find(&tf, "").known);
    tf_free(&tf);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_contact_is_where_stepping_finds_it),
        cmocka_unit_test(test_a_robot_can_always_leave_a_wall),
        cmocka_unit_test(test_what_a_scan_does_not_cover),
        cmocka_unit_test(test_an_obstacle_is_kept_where_the_lidar_can_see_it),
        cmocka_unit_test(test_a_mount_is_found_in_the_robots_own_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
