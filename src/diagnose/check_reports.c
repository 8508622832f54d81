
#include "base/text.h"
#include "diagnose/checks.h"

#include <math.h>

#define RECENT (60 * SECOND)

/* diagnostic_updater names a status "node: task". */
static const char *node_of_component(const observations *o, const char *name)
{
    span prefix = {name + strspn(name, "/"), 0};
    prefix.size = strcspn(prefix.data, ":");
    for (size_t i = 0; i < o->graph->node_count; i++)
        if (span_is(prefix, name_leaf(o->graph->nodes[i])) ||
            span_is(prefix, o->graph->nodes[i] + 1))
            return o->graph->nodes[i];
    return "";
}

/* ros2_control complains of spare controllers too. check_controllers can tell those apart. */
static bool is_judged_elsewhere(const observations *o, const component_status *part)
{
    bool listed = false;
    for (const query *q = o->queries; q < o->queries + o->query_count; q++)
        listed |= q->kind == QUERY_CONTROLLERS && !q->failure;
    return listed && span_is(text_trim(span_of(part->message)), "Not all controllers are active");
}

static void check_diagnostics(const observations *o, report *r)
{
    for (const map_entry *e = NULL; (e = map_next(&o->components, e));) {
        const component_status *part = e->value;
        if (!part || part->level == LEVEL_OK || is_judged_elsewhere(o, part))
            continue;
        const char *state = part->level == LEVEL_WARN    ? "a warning"
                            : part->level == LEVEL_STALE ? "stale data"
                                                         : "an error";
        finding *f = report_add(
            r, part->level == LEVEL_ERROR ? SEVERITY_ERROR : SEVERITY_WARNING, CHECK_DIAGNOSTICS,
            part->name, "On /diagnostics, '%s' reports %s%s: %s", part->name, state,
            o->link.past ? report_text(r, " %s", seen_when(o, r, part->received)) : "",
            part->message);
        f->fix = "get_topic_snapshot of /diagnostics shows its values.";
        report_follows(r, f, report_text(r, "log %s", node_of_component(o, part->name)));
    }
}

static void report_line(const observations *o, const log_line *line, double ago, report *r)
{
    const char *subject = seen_node_of_line(o, line);
    /* A bridge logs the mistakes of its clients. */
    if (node_is_onlooker(subject) ||
        !(seen_in_scope(o, subject) || (o->link.topics_only && !o->name)))
        return;
    finding *f =
        report_add(r, line->level >= LOG_FATAL ? SEVERITY_ERROR : SEVERITY_WARNING, CHECK_LOG,
                   subject, "%s logged %s%s%s: %.200s", subject,
                   line->level >= LOG_FATAL ? "a fatal error" : "an error",
                   o->link.past    ? report_text(r, " %s", seen_when(o, r, line->last_received))
                   : o->time.known ? report_text(r, " %.0f s ago", fmax(0, ago))
                                   : "",
                   line->count > 1 ? report_text(r, " (%zu times)", line->count) : "", line->text);
    f->fix = "get_logs shows the lines around it.";
    report_follows(r, f, report_text(r, "log %s", subject));
}

/* One finding for each logger, with its latest error. */
static void check_log(const observations *o, const log_line *const *log, size_t lines, report *r)
{
    nanos now = o->end + o->wall + o->time.wall_offset;
    map told = {0};
    for (size_t i = lines; i-- > 0;) {
        size_t before = told.count;
        if (log[i]->level < LOG_ERROR || (log[i]->last <= now - RECENT && !o->link.past))
            continue;
        r->memory.failed |= !map_put(&told, span_of(log[i]->logger));
        if (told.count > before)
            report_line(o, log[i], clock_seconds(now - log[i]->last), r);
    }
    map_free(&told, NULL);
}

void check_reports(const observations *o, const log_line *const *log, size_t lines, report *r)
{
    check_diagnostics(o, r);
    check_log(o, log, lines, r);
    const watch *w = seen_next(o, WATCH_DIAGNOSTICS, NULL);
    if (w && !o->components.count && seen_seconds(o, w) < 1)
        report_skip(r, "diagnostics", "nothing came on %s in so short a `duration`", w->name);
    if (o->graph->parts && o->focus == FOCUS_HEALTH && !seen_next(o, WATCH_LOG, NULL))
        report_skip(r, "log", "%s",
                    o->link.past ? "/rosout was not recorded"
                                 : "no /rosout can be read on this link");
}
