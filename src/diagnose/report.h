/* The findings of a diagnosis: collected, folded under their causes, and written worst first. */
#pragma once

#include "base/arena.h"
#include "ros/graph.h"

typedef enum severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_INFO } severity;

/* Causes come before what they can lead to. This also orders findings of equal severity. */
typedef enum check {
    CHECK_GRAPH,
    CHECK_CLOCK,
    CHECK_SIM_TIME,
    CHECK_TYPE,
    CHECK_NAME,
    CHECK_QOS,
    CHECK_HARDWARE,
    CHECK_CONTROLLER,
    CHECK_LIFECYCLE,
    CHECK_SENSOR,
    CHECK_TOPIC,
    CHECK_MOTION,
    CHECK_GOAL,
    CHECK_JOINTS,
    CHECK_TF,
    CHECK_STAMPS,
    CHECK_DUPLICATE,
    CHECK_DIAGNOSTICS,
    CHECK_LOG,
} check;

typedef struct finding {
    severity severity;
    check check;
    const char *subject, *evidence, *fix; /* fix is NULL where nothing needs doing */
    struct finding *cause;                /* set by report_fold on a symptom */
    struct mention *explains, *follows;   /* the rest is private */
    size_t order;
} finding;

typedef struct skip {
    const char *check, *reason;
} skip;

/* Start from {0}. Running out of memory shows in report_failed, so that checks need not look. */
typedef struct report {
    buf findings; /* of finding pointers */
    buf skipped;  /* of skip */
    buf details;  /* an open JSON object, or empty: more members for the result */
    arena memory;
    finding spare;
} report;

/* Formatted text that lasts as long as the report. Never NULL. */
const char *report_text(report *r, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds a finding, with no fix yet. Never NULL. Texts that are not formatted are borrowed. */
finding *report_add(report *r, severity level, check kind, const char *subject,
                    const char *evidence, ...) __attribute__((format(printf, 5, 6)));

/*
 * A finding is a symptom of another if it follows from a name that the other explains. Every
 * finding explains its subject and, unless it is info or about the state of a node, follows from
 * it. Besides topics and nodes, a name can be a phrase that two checks agree on, such as "log
 * /node".
 */
void report_explains(report *r, finding *f, const char *name);
void report_follows(report *r, finding *f, const char *name);

/* The same for a topic's subscribers, which it starves, and its publishers. topic may be NULL. */
void report_explains_takers(report *r, finding *f, const graph_entry *topic);
void report_follows_publishers(report *r, finding *f, const graph_entry *topic);

/* Says that a check could not run. */
void report_skip(report *r, const char *name, const char *reason, ...)
    __attribute__((format(printf, 3, 4)));

/* Where a check writes further members of the result. */
buf *report_details(report *r);

/* Finds the cause of each symptom, and sorts: the others first, the worst of them first. */
void report_fold(report *r);

/* The findings, symptoms included. */
finding *const *report_findings(const report *r, size_t *count);

/* Writes a folded report's members. Past `budget` bytes, unless 0, findings are only named. */
void report_write(const report *r, buf *out, size_t budget);

/* Whether memory ran out at some point. */
bool report_failed(const report *r);

/* Frees the contents. */
void report_free(report *r);
