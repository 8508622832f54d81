#include "base/json_writer.h"
#include "base/text.h"
#include "diagnose/checks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* In seconds: an older failure is history, unless it is what was asked about. */
#define RECENT 300.0
/* A server logs a goal a little before it stamps it, and its end a little after. */
#define MARGIN (250 * MILLISECOND)

enum { EVENTS_SHOWN = 12 };

/* Where several events compete for room, the lower weight stays. */
typedef enum weight { WEIGHT_STATUS, WEIGHT_ERROR, WEIGHT_WARNING, WEIGHT_REMARK } weight;

typedef struct event {
    double time; /* since the goal was accepted; infinite if it is not known */
    weight weight;
    const char *text;
    size_t order;
} event;

typedef struct story {
    const observations *seen;
    report *report;
    const listed_goal *goal;
    const char *action, *server; /* the server's node is "" if it is not known */
    double ago;                  /* NaN if the robot's time is not known */
    buf events;
    bool has_code;
    int64_t code, recoveries; /* recoveries is -1 if it is not known */
    const char *code_name, *last_error, *last_logger;
    char message[200];
} story;

static void add_event(story *s, double time, weight w, const char *text)
{
    buf_add(&s->events, &(event){time, w, text, s->events.size}, sizeof(event));
}

static const char *builtin_constant(const story *s, const char *action, int64_t code)
{
    const ros_type *type = NULL;
    error ignored;
    if (!s->seen->types ||
        registry_find(s->seen->types, (type_query){.name = action}, &type, &ignored))
        return NULL;
    return type_constant_name(type_part(type, "result"), "", code);
}

/* Nav2's navigators pass on the code of the step that failed. Each step has a range of its own. */
static const char *nav2_constant(const story *s)
{
    static const char *const steps[] = {
        "FollowPath", "ComputePathToPose", "ComputePathThroughPoses",
        "SmoothPath", "FollowWaypoints",   "Spin",
        "BackUp",     "DriveOnHeading",    "AssistedTeleop",
        "Wait",       "DockRobot"};
    for (size_t i = 0; i < COUNT(steps); i++) {
        const char *name =
            builtin_constant(s, report_text(s->report, "nav2_msgs/action/%s", steps[i]), s->code);
        if (name)
            return report_text(s->report, "%s of %s", name, steps[i]);
    }
    return NULL;
}

static void read_result(story *s)
{
    value result;
    error ignored;
    if (!s->seen->goal.result || sample_open(s->seen->goal.result, &result, &ignored))
        return;
    static const char *const texts[] = {"error_msg", "error_string", "message",
                                        "error_code.message"};
    for (size_t i = 0; i < COUNT(texts) && !*s->message; i++)
        value_text(value_get(result, texts[i]), s->message, sizeof s->message);
    /* MoveIt wraps its code in a message of its own. */
    value code = value_get(result, "error_code"), holder = result;
    if (code.kind == VALUE_OBJECT) {
        holder = code;
        code = value_get(holder, "val");
    }
    if (!(s->has_code = code.kind == VALUE_INT))
        return;
    s->code = value_int(code);
    const ros_type *type = s->seen->goal.type;
    const char *action = type ? type->name : s->seen->goals->entry->type;
    if (value_type(holder))
        s->code_name = type_constant_name(value_type(holder), "", s->code);
    if (!s->code_name && *action)
        s->code_name = builtin_constant(s, action, s->code);
    if (!s->code_name && text_starts(action, "nav2_msgs/"))
        s->code_name = nav2_constant(s);
}

static void read_recoveries(story *s)
{
    value feedback = {0};
    error ignored;
    if (s->seen->goal.feedback && sample_open(s->seen->goal.feedback, &feedback, &ignored))
        feedback = (value){0};
    for (const watch *w = NULL; (w = seen_next(s->seen, WATCH_FEEDBACK, w));) {
        value root;
        buf scratch = {0};
        if (w->entry != s->seen->goals->entry || !w->latest ||
            sample_open(w->latest, &root, &ignored))
            continue;
        span id = value_bytes(value_get(root, "goal_id.uuid"), &scratch);
        if (id.size == sizeof s->goal->id && memcmp(id.data, &s->goal->id, id.size) == 0)
            feedback = value_get(root, "feedback");
        buf_free(&scratch);
    }
    value count = value_get(feedback, "number_of_recoveries");
    s->recoveries = count.kind == VALUE_INT ? value_int(count) : -1;
}

/* Other actions still list the goals that they got meanwhile. Returns when the last one began. */
static double add_steps(story *s)
{
    double last = 0;
    for (const watch *w = NULL; (w = seen_next(s->seen, WATCH_GOALS, w));) {
        const listed_goal *goals = (const listed_goal *)w->goals.data;
        bool recovery = name_is_recovery(w->entry->name);
        for (size_t i = 0; w != s->seen->goals && i < w->goals.size / sizeof *goals; i++) {
            double time = clock_seconds(goals[i].accepted - s->goal->accepted);
            if (time < 0 || !name_is_mission(s->action) || !name_is_step(w->entry->name))
                continue;
            last = fmax(last, time);
            if (recovery || goals[i].status == GOAL_ABORTED)
                add_event(s, time, WEIGHT_WARNING,
                          report_text(s->report, "%s %s began, and is now %s",
                                      recovery ? "the recovery" : "a goal of", w->entry->name,
                                      goal_status_text(goals[i].status)));
        }
    }
    return last;
}

/* Returns when the goal ended; infinite if it has not, or if that was before we listened. */
static double add_changes(story *s)
{
    const watch *w = s->seen->goals;
    const goal_change *changes = (const goal_change *)w->changes.data;
    goal_status last = GOAL_ACCEPTED;
    double time = INFINITY;
    add_event(s, 0, WEIGHT_STATUS, "accepted");
    for (size_t i = 0; i < w->changes.size / sizeof *changes; i++) {
        if (memcmp(&changes[i].id, &s->goal->id, sizeof(goal_id)) != 0 || changes[i].status == last)
            continue;
        last = changes[i].status;
        time = fmax(0, seen_lag(s->seen, (sighting){s->goal->accepted, changes[i].received}));
        add_event(s, time, WEIGHT_STATUS, goal_status_text(last));
    }
    if (last != s->goal->status)
        add_event(s, time = INFINITY, WEIGHT_STATUS, goal_status_text(s->goal->status));
    return s->goal->status >= GOAL_SUCCEEDED ? time : INFINITY;
}

static void add_log(story *s, const log_line *const *log, size_t lines, double end,
                    double last_step)
{
    nanos start = seen_log_time(s->seen, s->goal->accepted);
    double rate = s->seen->time.rate;
    /* For a goal that ended unseen, its server's last word is the best guess at when. */
    for (size_t i = lines; isinf(end) && s->goal->status >= GOAL_SUCCEEDED && i-- > 0;)
        if (log[i]->last >= start && seen_logged_by(log[i], s->server))
            end = fmax(last_step, clock_seconds(log[i]->last - start) * rate);
    for (size_t i = 0; i < lines; i++) {
        const log_line *line = log[i];
        bool own = seen_logged_by(line, s->server), began_inside = line->first >= start - MARGIN;
        double time = clock_seconds((began_inside ? line->first : line->last) - start) * rate;
        if (line->last < start - MARGIN || time > end + clock_seconds(MARGIN) ||
            node_is_onlooker(line->logger) || (line->level < LOG_WARN && *s->server && !own))
            continue;
        if (line->level >= LOG_ERROR && (!s->last_error || own)) {
            s->last_error = report_text(s->report, "%s: %.140s", line->logger, line->text);
            s->last_logger = seen_node_of_line(s->seen, line);
        }
        add_event(s, fmax(0, time),
                  line->level >= LOG_ERROR  ? WEIGHT_ERROR
                  : line->level >= LOG_WARN ? WEIGHT_WARNING
                                            : WEIGHT_REMARK,
                  report_text(s->report, "%s %.60s: %.110s%s", log_level_text(line->level),
                              line->logger, line->text,
                              line->count > 1 && began_inside
                                  ? report_text(s->report, " (%zu times)", line->count)
                                  : ""));
    }
}

static int by_time(const void *a, const void *b)
{
    const event *x = a, *y = b;
    if (x->time != y->time)
        return x->time < y->time ? -1 : 1;
    return (x->order > y->order) - (x->order < y->order);
}

/* The weightiest first, and of equals the latest, which is nearest to the failure. */
static int by_weight(const void *a, const void *b)
{
    const event *x = a, *y = b;
    return x->weight != y->weight ? (int)x->weight - (int)y->weight : by_time(b, a);
}

static void write_timeline(story *s, buf *out)
{
    event *events = (event *)s->events.data;
    size_t count = s->events.size / sizeof *events,
           shown = count < EVENTS_SHOWN ? count : EVENTS_SHOWN;
    if (!count)
        return;
    qsort(events, count, sizeof *events, by_weight);
    qsort(events, shown, sizeof *events, by_time);
    jw_array(out, "timeline");
    for (size_t i = 0; i < shown; i++) {
        if (isinf(events[i].time))
            jw_printf(out, NULL, "%s before this call; when is not known", events[i].text);
        else
            jw_printf(out, NULL, "+%.1f s %s", events[i].time, events[i].text);
    }
    jw_end_array(out);
    if (shown < count)
        jw_uint(out, "more_events", count - shown);
}

static void write_story(story *s)
{
    char id[GOAL_ID_TEXT_SIZE];
    buf *out = report_details(s->report);
    jw_object(out, "goal");
    jw_string(out, "action", s->action);
    jw_string(out, "goal_id", goal_id_write(s->goal->id, id));
    jw_string(out, "status", goal_status_text(s->goal->status));
    jw_rounded(out, "accepted_seconds_ago", s->ago, 1);
    if (s->has_code) {
        jw_int(out, "error_code", s->code);
        jw_string(out, "error_name", s->code_name);
    }
    if (s->recoveries >= 0)
        jw_int(out, "recoveries", s->recoveries);
    write_timeline(s, out);
    jw_end_object(out);
    const goal_report *goal = &s->seen->goal;
    if (goal->over && !goal->result)
        report_skip(s->report, "goal", "the result and its error code are not known: %.200s",
                    goal->why.text);
    if (s->recoveries < 0 && name_is_mission(s->action))
        report_skip(s->report, "goal",
                    "the count of recoveries is in the feedback, of which none was heard");
}

static void judge(const story *s)
{
    report *r = s->report;
    const observations *o = s->seen;
    const goal_change *changes = (const goal_change *)o->goals->changes.data;
    size_t changed = o->link.past ? o->goals->changes.size / sizeof *changes : 0;
    const char *when =
        changed         ? report_text(r, ", %s,", seen_when(o, r, changes[changed - 1].received))
        : isnan(s->ago) ? ""
                        : report_text(r, ", accepted %.0f s ago%s,", s->ago,
                                      o->time.known ? "" : " by this computer's clock");
    if (s->goal->status != GOAL_ABORTED) {
        if (o->focus == FOCUS_GOAL)
            report_add(r, SEVERITY_INFO, CHECK_GOAL, s->action, "The latest goal of %s%s %s %s.",
                       s->action, when, o->goal.over ? "ended as" : "is",
                       goal_status_text(s->goal->status));
        return;
    }
    severity level = o->focus == FOCUS_GOAL        ? SEVERITY_ERROR
                     : s->ago <= RECENT || changed ? SEVERITY_WARNING
                                                   : SEVERITY_INFO;
    const char *code = !s->has_code   ? ""
                       : s->code_name ? report_text(r, " with error code %lld (%s)",
                                                    (long long)s->code, s->code_name)
                                      : report_text(r, " with error code %lld", (long long)s->code);
    const char *words = *s->message     ? report_text(r, ": %s", s->message)
                        : s->last_error ? report_text(r, ". In the log, %s", s->last_error)
                                        : ".";
    finding *f =
        report_add(r, level, CHECK_GOAL, s->action, "The latest goal of %s%s was aborted%s%s",
                   s->action, when, code, words);
    f->fix = o->focus == FOCUS_GOAL
                 ? "Remove the cause that the code or the timeline names before sending it again."
                 : "diagnose with focus \"goal\" gives its timeline.";
    report_follows(r, f, s->server);
    /* Where the link does not name the server, the node that logged the error stands in. */
    report_explains(r, f, report_text(r, "log %s", *s->server ? s->server : s->last_logger));
}

static void report_no_goal(const observations *o, report *r)
{
    const graph_entry *action = o->name ? graph_find(o->graph, NAME_ACTION, o->name) : NULL;
    if (action && !action->providers)
        report_add(r, SEVERITY_ERROR, CHECK_GOAL, o->name, "%s has clients, but no server.",
                   o->name)
            ->fix = "Start or activate the node that serves it.";
    else if (o->goals || (!o->name && (!o->link.topics_only || o->graph->counts[NAME_ACTION])))
        report_add(r, SEVERITY_INFO, CHECK_GOAL, o->name ? o->name : "/",
                   "%s lists a goal. A server lists none that it rejected, and forgets one some "
                   "time after its end.",
                   o->name ? "Nothing on that action" : "No action")
            ->fix = "If a goal was sent, get_logs may show why it was rejected.";
}

void check_goal(const observations *o, const log_line *const *log, size_t lines, report *r)
{
    const listed_goal *goal = o->goals ? seen_latest_goal(o->goals) : NULL;
    if (!goal) {
        if (o->focus == FOCUS_GOAL)
            report_no_goal(o, r);
        return;
    }
    const graph_entry *action = o->goals->entry;
    story s = {o,
               r,
               goal,
               action->name,
               .server = action->providers ? action->ends->node : "",
               .last_logger = "-"};
    s.ago = seen_lag(o, (sighting){goal->accepted, o->end});
    s.ago = s.ago < -1 ? NAN : fmax(0, s.ago);
    read_result(&s);
    read_recoveries(&s);
    double end = add_changes(&s);
    add_log(&s, log, lines, end, add_steps(&s));
    judge(&s);
    if (o->focus == FOCUS_GOAL)
        write_story(&s);
    r->memory.failed |= s.events.failed;
    buf_free(&s.events);
}
