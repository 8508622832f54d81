/* Reading the joints of a URDF. */
#include "ros/urdf.h"
#include "ros/xml.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static arena memory;
static const urdf_joint *joints;
static size_t count;
static error err;

static status read_text(const char *xml)
{
    return urdf_read_joints(span_of(xml), &memory, &joints, &count, &err);
}

static void refused(const char *xml, status code, const char *words)
{
    assert_int_equal(read_text(xml), code);
    if (!strstr(err.text, words))
        fail_msg("%s", err.text);
    assert_int_equal(count, 0);
}

static void movable_joints_come_with_their_limits(void **state)
{
    (void)state;
    assert_int_equal(
        read_text("\n  <?xml version='1.0' encoding='latin-9'?><!DOCTYPE robot SYSTEM 'none.dtd'>"
                  "<robot><!-- <joint name='old' type='revolute'/> -->"
                  "<joint name='a&amp;b' type='revolute'>"
                  " <limit lower=' -1.5 ' upper='+2e0' velocity='3.14'/></joint>"
                  "<joint name='bolt' type='fixed'><limit upper='1'/></joint>"
                  "<joint name='wheel' type='continuous'><limit upper='1' velocity='9'/></joint>"
                  "<joint name='finger' type='prismatic'><mimic/><limit upper='.04'/></joint>"
                  "<ros2_control><joint name='a' type='revolute'/><limit upper='7'/></ros2_control>"
                  "</robot>\n"),
        OK);
    assert_int_equal(count, 3);
    assert_string_equal(joints[0].name, "a&b");
    assert_true(joints[0].limited && joints[0].lower == -1.5 && joints[0].upper == 2);
    assert_true(joints[0].velocity == 3.14 && !joints[0].prismatic && !joints[0].mimics);
    assert_true(!joints[1].limited && joints[1].velocity == 9);
    assert_true(joints[2].prismatic && joints[2].mimics && joints[2].limited);
    assert_true(joints[2].upper == 0.04 && joints[2].velocity == 0);
}

static void what_is_no_urdf_is_named(void **state)
{
    (void)state;
    refused("", ERR_DATA, "line 1");
    refused("<sdf/>", ERR_DATA, "<sdf>");
    refused("<robot>\n<joint name='a' type='revolute'>\n</robot>", ERR_DATA, "line 3");
    refused("<robot><joint name='a' type='revolute'><limit upper='${pi}'/></joint></robot>",
            ERR_DATA, "upper limit of the URDF's joint a is '${pi}'");
}

static void no_text_can_expand_or_grow_without_bound(void **state)
{
    (void)state;
    refused(
        "<!DOCTYPE robot [<!ENTITY a 'aaaaaaaa'><!ENTITY b '&a;&a;&a;&a;'>]><robot name='&b;'/>",
        ERR_DATA, "DOCTYPE");
    buf xml = {0};
    for (size_t i = 0; i <= XML_DEPTH_MAX; i++)
        buf_add_text(&xml, "<robot>");
    refused(buf_text(&xml), ERR_LIMIT, "nested");
    xml.size = strlen("<robot>");
    for (size_t i = 0; i <= URDF_JOINTS_MAX; i++)
        buf_add_text(&xml, "<joint name='a' type='revolute'/>");
    refused(buf_text(&xml), ERR_LIMIT, "joints");
    buf_free(&xml);
}

static int tear_down(void **state)
{
    (void)state;
    arena_free(&memory);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(movable_joints_come_with_their_limits),
        cmocka_unit_test(what_is_no_urdf_is_named),
        cmocka_unit_test(no_text_can_expand_or_grow_without_bound),
    };
    return cmocka_run_group_tests(tests, NULL, tear_down);
}
