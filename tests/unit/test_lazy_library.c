/* A stub's first call runs the loader, which must leave every argument as it was. */
#include "base/lazy_library.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <wchar.h>

#include <cmocka.h>

static const lazy_library libc = {"libc.so.6", false}, absent = {"libabsent.so", true};

LAZY_STUB(swprintf, libc);
LAZY_STUB(absent_function, absent);

lazy_function *const lazy_functions[] = {&lazy_slot_swprintf, &lazy_slot_absent_function, NULL};

static void test_arguments_in_registers_and_on_the_stack_arrive(void **state)
{
    (void)state;
    assert_true(lazy_slot_swprintf.address == lazy_enter);
    for (int round = 0; round < 2; round++) {
        wchar_t text[64];
        errno = EDOM;
        swprintf(text, 64, L"%d%d%d%d%d%d%d %g %g %g %g %g %g %g %g %g", 1, 2, 3, 4, 5, 6, 7, 1.5,
                 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5);
        assert_int_equal(errno, EDOM);
        assert_int_equal(wcscmp(text, L"1234567 1.5 2.5 3.5 4.5 5.5 6.5 7.5 8.5 9.5"), 0);
        assert_true(lazy_slot_swprintf.address != lazy_enter);
    }
}

static void test_a_library_that_stops_need_is_missed_beforehand(void **state)
{
    (void)state;
    error err;
    assert_int_equal(lazy_load_for_stops(&err), ERR_SYSTEM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arguments_in_registers_and_on_the_stack_arrive),
        cmocka_unit_test(test_a_library_that_stops_need_is_missed_beforehand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
