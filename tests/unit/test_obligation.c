/* The state machine, over every sequence of events up to a length, with a fake clock. */
#include "base/buf.h"
#include "control/obligation.h"

#include <cmocka.h>

#define HOLD SECOND

enum { LENGTH = 6 };

typedef struct move {
    obligation_event_kind kind;
    nanos passes; /* before the event */
} move;

static const move moves[] = {
    {EVENT_TICK, OBLIGATION_RETRY},
    {EVENT_TICK, HOLD},
    {EVENT_TICK, OBLIGATION_PATIENCE},
    {EVENT_STARTED, 0},
    {EVENT_RENEWED, HOLD / 2},
    {EVENT_RENEWED, HOLD},
    {EVENT_RELEASED, 0},
    {EVENT_DEMANDED, 0},
    {EVENT_DELIVERED, 0},
    {EVENT_UNHEARD, 0},
    {EVENT_FAILED, 0},
    {EVENT_DOUBTED, 0},
    {EVENT_STILL_GOING, 0},
    {EVENT_OVER, 0},
};

/* What an onlooker knows, who sees the events and the effects and not the state. */
typedef struct world {
    nanos now;
    nanos ends;       /* of the command that may be running */
    nanos failed;     /* when the last attempt did; 0 if it did not */
    bool owed;        /* a command or a demand has had no stop that the link took */
    bool wanted;      /* the command has been neither released nor overtaken by its time */
    bool proven;      /* the motion is known to be over */
    unsigned repeats; /* stops that were sent only because the motion went on */
    obligation_effect work;
} world;

static world observe(world w, move m, obligation_effect effect)
{
    bool was_sending = w.work == EFFECT_SEND, lapsed = w.wanted && w.now >= w.ends;
    w.wanted &= !lapsed;
    if (m.kind == EVENT_STARTED)
        w = (world){w.now, w.now + HOLD, .owed = true, .wanted = true, .work = w.work};
    if (m.kind == EVENT_RENEWED && w.wanted)
        w.ends = w.now + HOLD;
    if (m.kind == EVENT_RELEASED || m.kind == EVENT_DEMANDED || m.kind == EVENT_DOUBTED ||
        m.kind == EVENT_DELIVERED || m.kind == EVENT_OVER)
        w.wanted = false;
    /* An answer may come in the same step in which the time for sending ran out. */
    bool answers = was_sending || lapsed || (w.failed && w.now >= w.failed + OBLIGATION_RETRY);
    if (m.kind == EVENT_DELIVERED || m.kind == EVENT_OVER || (m.kind == EVENT_UNHEARD && answers))
        w.owed = false;
    if (effect != EFFECT_NONE)
        w.failed = 0;
    if (m.kind == EVENT_FAILED && answers)
        w.failed = w.now;
    w.owed |= m.kind == EVENT_DEMANDED;
    w.proven = m.kind == EVENT_OVER || (w.proven && m.kind != EVENT_DEMANDED);
    w.repeats +=
        m.kind == EVENT_STILL_GOING && effect == EFFECT_SEND && w.work == EFFECT_WATCH && !lapsed;
    w.work = effect == EFFECT_NONE ? w.work : effect;
    return w;
}

static const char *find_fault(world w, obligation s)
{
    bool retrying = w.failed && obligation_next_tick(s) <= w.failed + OBLIGATION_RETRY;
    if (w.wanted && (w.work != EFFECT_WATCH || obligation_next_tick(s) != w.ends))
        return "a command in force is not watched until its end";
    if (w.owed && !w.wanted && w.work != EFFECT_SEND && !retrying)
        return "a stop is owed, and is neither on its way nor about to be";
    if (w.proven && (w.work != EFFECT_IDLE || obligation_next_tick(s) != NEVER))
        return "something is still done about a motion that is over";
    if (w.repeats > OBLIGATION_REPEATS)
        return "whoever drives the robot now is fought without end";
    if (w.work == EFFECT_WATCH && obligation_next_tick(s) > w.now + OBLIGATION_PATIENCE)
        return "a watch has no end";
    if ((w.work == EFFECT_SEND) != (s.phase == PHASE_SENDING))
        return "the work does not fit the phase";
    return NULL;
}

static size_t explore(obligation state, world before, size_t path[LENGTH], size_t depth)
{
    size_t sequences = 0;
    for (size_t i = 0; i < COUNT(moves); i++) {
        world w = before;
        w.now += moves[i].passes;
        obligation_step step =
            obligation_advance(state, (obligation_event){moves[i].kind, w.now + HOLD}, w.now);
        w = observe(w, moves[i], step.effect);
        path[depth] = i;
        const char *fault = find_fault(w, step.next);
        for (size_t k = 0; fault && k <= depth; k++)
            print_error("move %zu\n", path[k]);
        if (fault)
            fail_msg("%s", fault);
        sequences += depth + 1 < LENGTH ? explore(step.next, w, path, depth + 1) : 1;
    }
    return sequences;
}

static void test_no_sequence_of_events_loses_a_stop_or_sends_a_late_one(void **state)
{
    (void)state;
    size_t path[LENGTH];
    world start = {.now = SECOND, .proven = true, .work = EFFECT_IDLE};
    assert_int_equal(explore((obligation){0}, start, path, 0), 7529536);
}

static void test_motion_that_goes_on_gets_three_more_stops(void **state)
{
    (void)state;
    obligation s =
        obligation_advance((obligation){0}, (obligation_event){EVENT_STARTED, HOLD}, 0).next;
    unsigned sent = 0;
    for (int i = 0; i < 10; i++) {
        s = obligation_advance(s, (obligation_event){.kind = EVENT_DELIVERED}, 0).next;
        obligation_step step =
            obligation_advance(s, (obligation_event){.kind = EVENT_STILL_GOING}, 0);
        sent += step.effect == EFFECT_SEND;
        s = step.next;
    }
    assert_int_equal(sent, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_sequence_of_events_loses_a_stop_or_sends_a_late_one),
        cmocka_unit_test(test_motion_that_goes_on_gets_three_more_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
