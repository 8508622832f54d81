/* The parts of the gate that need no robot, and the lease, whose real length no test can wait. */
#include "base/text.h"
#include "control/fleet.h"
#include "control/goals.h"
#include "control/policy.h"
#include "control/state.h"
#include "observe/internal.h"
#include "ros/velocity.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static value parse(const char *json)
{
    value v = {0};
    error err;
    assert_int_equal(value_open_json(span_of(json), &v, &err), OK);
    return v;
}

static void test_speed_is_the_vectors_length(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < 1000; i++) {
        double x = erand48(seed) - 0.5, y = erand48(seed) - 0.5, z = erand48(seed) - 0.5;
        char json[256];
        snprintf(json, sizeof json,
                 "{\"twist\":{\"angular\":{\"x\":%.17g,\"y\":%.17g,\"z\":%.17g}}}", x, y, z);
        speeds s = velocity_read("geometry_msgs/msg/TwistStamped", parse(json));
        assert_true(s.finite && s.moving && s.linear == 0);
        assert_true(fabs(s.angular - sqrt(x * x + y * y + z * z)) < 1e-12);
    }
    assert_false(
        velocity_read("ackermann_msgs/msg/AckermannDrive", parse("{\"jerk\":NaN}")).finite);
    assert_true(
        velocity_read("control_msgs/msg/JointJog", parse("{\"displacements\":[1]}")).moving);
}

static void test_a_jogs_zero_covers_every_joint_that_was_moved(void **state)
{
    (void)state;
    const char *type = "control_msgs/msg/JointJog";
    buf zero = {0};
    assert_true(velocity_write_zero(&zero, type, parse("{\"joint_names\":[\"b\"]}"),
                                    parse("{\"joint_names\":[\"a\",\"b\"]}")));
    assert_string_equal(buf_text(&zero),
                        "{\"joint_names\":[\"b\",\"a\"],\"velocities\":[0.0,0.0]}");
    buf_free(&zero);
}

static void test_a_stop_spares_landing_and_gripping_only(void **state)
{
    (void)state;
    const robot_settings s = {0};
    const char *spared[] = {"/land", "/uav/auto_land", "/uav/LandBehavior", "/precision_landing",
                            "/franka_gripper/grasp"};
    const char *stopped[] = {"/goto_landmark", "/island/navigate", "/navigate_to_pose"};
    for (size_t i = 0; i < COUNT(spared); i++)
        assert_true(policy_spares(&s, spared[i], ""));
    for (size_t i = 0; i < COUNT(stopped); i++)
        assert_false(policy_spares(&s, stopped[i], ""));
    assert_true(policy_spares(&s, "/hand", "control_msgs/action/GripperCommand"));
}

/* A link whose one goal runs until it is cancelled. */
typedef struct fake_link {
    ros_link base;
    goal_sink sink;
    _Atomic nanos cancelled;
} fake_link;

static void fake_info(ros_link *link, link_info *out)
{
    (void)link;
    *out = (link_info){.name = "fake", .sends = FORMAT_JSON};
}

static status fake_answer(ros_link *link, call *c, nanos deadline, error *err)
{
    (void)link, (void)c, (void)deadline, (void)err;
    return OK;
}

static status fake_resolve(ros_link *link, call *c, resolved_name *t, bool to_write, nanos deadline,
                           error *err)
{
    (void)link, (void)c, (void)to_write, (void)deadline, (void)err;
    text_copy(t->type_name, sizeof t->type_name, span_of("acme/action/Go"));
    return OK;
}

static status fake_send_goal(ros_link *link, call *c, const resolved_name *t, goal_id id, span json,
                             goal_sink sink, nanos deadline, error *err)
{
    (void)c, (void)t, (void)id, (void)json, (void)deadline;
    ((fake_link *)link)->sink = sink;
    return presend_ask(sink.clear, err);
}

static status fake_cancel_goal(ros_link *link, call *c, const char *action, const goal_id *id,
                               nanos deadline, cancel_outcome *out, error *err)
{
    (void)c, (void)action, (void)id, (void)deadline, (void)err;
    fake_link *fake = (fake_link *)link;
    fake->sink.finished(fake->sink.context, GOAL_CANCELED, NULL, NULL);
    fake->cancelled = clock_now();
    *out = CANCEL_ACCEPTED;
    return OK;
}

static void test_a_leased_goal_ends_only_once_nobody_waits_on_it(void **state)
{
    (void)state;
    static const link_ops ops = {
        .info = fake_info, .resolve = fake_resolve, .connect = fake_answer, .ping = fake_answer};
    static const control_ops writing = {.send_goal = fake_send_goal,
                                        .cancel_goal = fake_cancel_goal};
    fake_link link = {.base = {&ops, &writing}};
    const robot_settings one = {.link.rosbridge = "ws://127.0.0.1:1"};
    const settings all = {.robots = &one, .robot_count = 1, .no_watchdog = true};
    fleet *f = NULL;
    error err;
    assert_int_equal(fleet_new(&all, &f, &err), OK);
    robot *r = f->robots[0];
    r->link = &link.base;
    call c;
    call_init(&c, NULL, NULL);

    goal_request request = {"/go", .lease = 200 * MILLISECOND, .wait = true,
                            .timeout = 500 * MILLISECOND};
    goal_report report = {0};
    nanos began = clock_now();
    assert_int_equal(goal_send(f->controls[0], &c, &request, &report, &err), OK);
    assert_false(report.over);
    /* Waiting on the goal itself would renew its lease. */
    for (int i = 0; i < 2000 && !link.cancelled; i++)
        call_wait_until(&c, clock_now() + 10 * MILLISECOND, &err);
    assert_true(link.cancelled >= began + request.timeout + request.lease);
    assert_int_equal(goal_follow(f->controls[0], &c, report.id, 0, &report, &err), OK);
    assert_int_equal(report.status, GOAL_CANCELED);
    assert_string_equal(report.cancelled_by, "the end of its lease");
    call_destroy(&c);
    fleet_free(f);
}

static void test_a_write_that_runs_out_of_time_behind_an_owed_zero_is_not_sent(void **state)
{
    (void)state;
    control k = {.lock = PTHREAD_MUTEX_INITIALIZER};
    duty zero = {.state.phase = PHASE_RETRY, .failure.code = ERR_UNREACHABLE};
    call c;
    error err;
    call_init(&c, NULL, NULL);
    LIST_INSERT_HEAD(&k.supervisor.duties, &zero, in_supervisor);
    assert_int_equal(supervisor_let_stops_pass(&k, &c, clock_now() + MILLISECOND, &err),
                     ERR_TIMEOUT);
    assert_non_null(strstr(err.text, "nothing was sent"));
    assert_int_equal(supervisor_let_stops_pass(&k, &c, NEVER, &err), OK);
    zero.state.phase = PHASE_WATCHING;
    assert_int_equal(supervisor_let_stops_pass(&k, &c, clock_now(), &err), OK);
    call_destroy(&c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_speed_is_the_vectors_length),
        cmocka_unit_test(test_a_jogs_zero_covers_every_joint_that_was_moved),
        cmocka_unit_test(test_a_stop_spares_landing_and_gripping_only),
        cmocka_unit_test(test_a_leased_goal_ends_only_once_nobody_waits_on_it),
        cmocka_unit_test(test_a_write_that_runs_out_of_time_behind_an_owed_zero_is_not_sent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
