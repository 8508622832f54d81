#include "control/obligation.h"

static const struct {
    const char *text;
    obligation_effect work;
} phases[PHASES] = {
    [PHASE_DONE] = {"done", EFFECT_IDLE},        [PHASE_IN_FORCE] = {"in force", EFFECT_WATCH},
    [PHASE_SENDING] = {"sending", EFFECT_SEND},  [PHASE_RETRY] = {"waiting to retry", EFFECT_IDLE},
    [PHASE_UNHEARD] = {"unheard", EFFECT_WATCH}, [PHASE_WATCHING] = {"watching", EFFECT_WATCH},
};

static obligation enter(obligation state, obligation_phase phase, nanos due)
{
    return (obligation){phase, due, phase == PHASE_DONE ? 0 : state.repeats};
}

static obligation after_time(obligation s, nanos now)
{
    if (now < obligation_next_tick(s))
        return s;
    bool waited_for_proof = s.phase == PHASE_UNHEARD || s.phase == PHASE_WATCHING;
    return enter(s, waited_for_proof ? PHASE_DONE : PHASE_SENDING, 0);
}

static obligation after_event(obligation s, obligation_event event, nanos now)
{
    bool live = s.phase != PHASE_DONE;
    switch (event.kind) {
    case EVENT_STARTED:
        return (obligation){PHASE_IN_FORCE, event.time, OBLIGATION_REPEATS};
    case EVENT_RENEWED:
        return s.phase == PHASE_IN_FORCE ? enter(s, PHASE_IN_FORCE, event.time) : s;
    case EVENT_RELEASED:
        return s.phase == PHASE_IN_FORCE ? enter(s, PHASE_SENDING, 0) : s;
    case EVENT_DEMANDED:
        return enter(s, PHASE_SENDING, 0);
    case EVENT_DELIVERED:
        return live ? enter(s, PHASE_WATCHING, now + OBLIGATION_PATIENCE) : s;
    case EVENT_UNHEARD:
        return s.phase == PHASE_SENDING ? enter(s, PHASE_UNHEARD, now + OBLIGATION_PATIENCE) : s;
    case EVENT_FAILED:
        return s.phase == PHASE_SENDING ? enter(s, PHASE_RETRY, now + OBLIGATION_RETRY) : s;
    case EVENT_DOUBTED:
        return live && s.phase != PHASE_RETRY ? enter(s, PHASE_SENDING, 0) : s;
    case EVENT_STILL_GOING:
        /* Someone may be driving the robot by another topic, and must not be fought for ever. */
        if (s.phase != PHASE_WATCHING || !s.repeats)
            return s;
        return (obligation){PHASE_SENDING, 0, s.repeats - 1};
    case EVENT_OVER:
        return enter(s, PHASE_DONE, 0);
    default:
        return s;
    }
}

obligation_step obligation_advance(obligation state, obligation_event event, nanos now)
{
    /* Time comes first, so that a command whose hold has run out cannot be renewed. */
    obligation next = after_event(after_time(state, now), event, now);
    return (obligation_step){next,
                             next.phase == state.phase ? EFFECT_NONE : phases[next.phase].work};
}

nanos obligation_next_tick(obligation state)
{
    return state.phase == PHASE_DONE || state.phase == PHASE_SENDING ? NEVER : state.due;
}

const char *obligation_phase_text(obligation_phase phase)
{
    return phases[phase].text;
}
