/*
 * The life of anything that rosgate starts and must end, such as a velocity or a goal. Its "stop"
 * is the message that ends it: a zero or a cancel. This file is pure: it has no lock, clock or I/O.
 * docs/architecture.md draws it.
 */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

#define OBLIGATION_RETRY (100 * MILLISECOND)
/* How long to wait for proof. An rmw_zenoh node can hang for 60 s after its router froze. */
#define OBLIGATION_PATIENCE (150 * SECOND)

/* How often the stop is repeated merely because the motion is seen to go on. */
enum { OBLIGATION_REPEATS = 3 };

typedef enum obligation_phase {
    PHASE_DONE,     /* nothing is owed */
    PHASE_IN_FORCE, /* the command holds, at most until `due` */
    PHASE_SENDING,  /* the stop is on its way */
    PHASE_RETRY,    /* the stop failed, and is tried again at `due` */
    PHASE_UNHEARD,  /* the link took the stop, but someone who must hear it was away */
    PHASE_WATCHING, /* everyone had the stop, and its effect is not proven yet */
    PHASES,
} obligation_phase;

typedef enum obligation_event_kind {
    EVENT_TICK,        /* time has passed */
    EVENT_STARTED,     /* a command is about to leave, and holds until `time` */
    EVENT_RENEWED,     /* the same command now holds until `time`, unless it has ended */
    EVENT_RELEASED,    /* whoever started the command no longer wants it */
    EVENT_DEMANDED,    /* the stop is wanted now, whatever went before */
    EVENT_DELIVERED,   /* everyone who must hear the stop has had it */
    EVENT_UNHEARD,     /* the link took the stop, but not all of them were there */
    EVENT_FAILED,      /* the link did not take the stop */
    EVENT_DOUBTED,     /* the link failed or a receiver came back, so a stop may be missing */
    EVENT_STILL_GOING, /* the motion is seen to go on */
    EVENT_OVER,        /* the motion has ended, or is no longer ours */
    EVENT_KINDS,
} obligation_event_kind;

typedef struct obligation_event {
    obligation_event_kind kind;
    nanos time;
} obligation_event;

/* Start from {0}. */
typedef struct obligation {
    obligation_phase phase;
    nanos due; /* when a tick next changes the phase, unless that is DONE or SENDING */
    unsigned repeats;
} obligation;

/* What the supervisor must do next. Any effect but the first ends the work in progress. */
typedef enum obligation_effect {
    EFFECT_NONE,
    EFFECT_IDLE,
    EFFECT_SEND,  /* send the stop, and report DELIVERED, UNHEARD or FAILED */
    EFFECT_WATCH, /* watch the link and the robot, and report what is seen */
} obligation_effect;

typedef struct obligation_step {
    obligation next;
    obligation_effect effect;
} obligation_step;

/* The state after an event at `now`. */
obligation_step obligation_advance(obligation state, obligation_event event, nanos now);

/* When the state next needs a tick, or NEVER. */
nanos obligation_next_tick(obligation state);

/* Whether the stop is due and not known to have reached everyone. */
static inline bool obligation_is_owed(obligation state)
{
    return state.phase == PHASE_SENDING || state.phase == PHASE_RETRY ||
           state.phase == PHASE_UNHEARD;
}

/* "in force" and so on, for the debug log. */
const char *obligation_phase_text(obligation_phase phase);
