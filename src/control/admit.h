/* The gate itself, for the files of robot/ that write. Every refusal here is audited. */
#pragma once

#include "observe/robot.h"

/* A name under which the policy judges a write. */
typedef struct write_name {
    write_kind kind;
    const char *name;
    bool incidental; /* only the way there: `deny` applies, `allow` and `confirm` do not */
} write_name;

typedef struct write_request {
    const char
        *operation; /* "publish", "call", "send_goal", "cancel_goal", "set" "put" or "stop" */
    write_name subject;
    const write_name *others; /* what else the write reaches, such as a service's parameters */
    size_t other_count;
    const char *type_name; /* may be NULL */
    value content;         /* VALUE_NONE if there is none */
    span text;             /* content that is no message */
    const char *detail;    /* such as how long it runs, or why rosgate sends it; may be NULL */
} write_request;

/* Judges a write by read-only mode, `deny` and `allow`, without touching the robot. */
status gate_check(const robot_settings *s, const write_request *w, error *err);

/* The same judgement with no audit line, for what a stop may reach besides our own motion. */
status gate_judge(const robot_settings *s, const write_request *w, error *err);

/*
 * The last step before sending: gate_check, the person's approval where `confirm` asks for it, and
 * the audit line. Moves *deadline, unless NULL, by the time that the person took.
 */
status gate_admit(robot *r, call *c, const write_request *w, nanos *deadline, error *err);

/* Audits the refusal that err holds, and returns its code. */
status gate_refuse(const robot_settings *s, const write_request *w, const error *err);

/* Audits a write that stops something, after the fact: nothing may hold such a write up. */
void gate_record_stop(const robot_settings *s, const write_request *w);
