#include "base/json_writer.h"
#include "diagnose/checks.h"
#include "diagnose/plan.h"

#include <math.h>

/* For how long a command must have asked for motion before the next hop, or the wheels, owe it. */
#define HOP_TIME (400 * MILLISECOND)
#define WHEEL_TIME (900 * MILLISECOND)
/* In m/s and rad/s. A slower command may be inside a motor's dead band. */
#define LEAST_LINEAR 0.03
#define LEAST_ANGULAR 0.1

enum { HOPS_SHOWN = 10, FIGHT_SWITCHES = 6 };

typedef struct trace {
    const observations *seen;
    const log_line *const *log;
    size_t lines;
    report *report;
    const watch *hops[WATCHES_IN_A_ROLE + 1]; /* upstream first */
    size_t count;
    severity broken;
    const watch *arrived,
        *wheels; /* a command that moves the robot, and the odometry that shows it */
} trace;

static bool asks_for(const watch *w, nanos time)
{
    return w->moving > 1 && w->last_moving - w->first_moving >= time;
}

static const char *taker_at(const watch *w, size_t index)
{
    const char *node = w->entry->ends[w->entry->providers + index].node;
    return node_is_onlooker(node) ? NULL : node;
}

static bool feeds(const watch *from, const watch *to)
{
    for (size_t i = 0; from != to && i < from->entry->users; i++)
        if (taker_at(from, i) && topic_has_end(to->entry, taker_at(from, i), true))
            return true;
    return false;
}

/* Takes each time a hop that no other feeds, or in a loop the first that is left. */
static void order_hops(trace *t)
{
    for (const watch *w = NULL;
         t->count < COUNT(t->hops) && (w = seen_next(t->seen, WATCH_COMMAND, w));)
        t->hops[t->count++] = w;
    for (size_t placed = 0; placed < t->count; placed++) {
        size_t next = placed;
        for (bool fed = true; fed && next < t->count; next += fed) {
            fed = false;
            for (size_t k = placed; k < t->count; k++)
                fed |= feeds(t->hops[k], t->hops[next]);
        }
        const watch *chosen = t->hops[next < t->count ? next : (next = placed)];
        memmove(t->hops + placed + 1, t->hops + placed, (next - placed) * sizeof(watch *));
        t->hops[placed] = chosen;
    }
}

static const char *speed_text(const trace *t, const watch *w)
{
    return report_text(t->report, "%.2f m/s and %.2f rad/s", w->linear, w->angular);
}

/* The busiest command that a node publishes. *has says whether it publishes any, heard or not. */
static const watch *output_of(const trace *t, const char *node, bool *has)
{
    const watch *best = NULL;
    size_t count;
    const graph_end *const *ends = seen_ends(t->seen, node, &count);
    *has = false;
    for (size_t i = 0; i < count; i++) {
        const graph_entry *topic = graph_find(t->seen->graph, NAME_TOPIC, ends[i]->name);
        if (!ends[i]->provides || !seen_is_command(t->seen, topic))
            continue;
        const watch *w = seen_watch(t->seen, topic->name);
        *has = true;
        if (!w || w->failure)
            return NULL;
        if (!best || w->moving > best->moving ||
            (w->moving == best->moving && w->count > best->count))
            best = w;
    }
    return best;
}

static const watch *own_odometry(const trace *t, const char *node, const watch *command)
{
    const graph_entry *nearest = odometry_find(t->seen->graph, command->name);
    const watch *found = NULL;
    for (const watch *w = NULL; (w = seen_next(t->seen, WATCH_SENSOR, w));)
        if (odometry_is_type(w->type) && topic_has_end(w->entry, node, true) &&
            (!found || w->entry == nearest))
            found = w;
    return found;
}

/* What a node says of why it holds a command back: its published state, or its latest log line. */
static const char *own_words(const trace *t, const char *node)
{
    const observations *o = t->seen;
    for (const watch *w = NULL; (w = seen_next(o, WATCH_MONITOR, w));) {
        value state;
        error ignored;
        char zone[64];
        if (w->latest && topic_has_end(w->entry, node, true) &&
            sample_open(w->latest, &state, &ignored) == OK &&
            value_int(value_get(state, "action_type")))
            return report_text(t->report, " %s says that the zone '%s' is triggered.", w->name,
                               value_text(value_get(state, "polygon_name"), zone, sizeof zone));
    }
    for (size_t i = t->lines; i-- > 0;)
        if (seen_logged_by(t->log[i], node))
            return report_text(t->report, " Its last log line: %.160s", t->log[i]->text);
    return "";
}

/* A mux prefers an input that sends zeros to one that asks for motion. */
static const char *rival_input(const trace *t, const char *node)
{
    for (size_t i = 0; i < t->count; i++)
        if (t->hops[i]->count && !t->hops[i]->moving &&
            topic_has_end(t->hops[i]->entry, node, false))
            return report_text(t->report, " It also gets zeros on %s.", t->hops[i]->name);
    return "";
}

static void report_held(const trace *t, const watch *in, const char *node, const watch *out)
{
    finding *f = report_add(t->report, t->broken, CHECK_MOTION, node,
                            "%s gets up to %s on %s, but publishes %s on %s.%s%s", node,
                            speed_text(t, in), in->name, out->count ? "only zeros" : "nothing",
                            out->name, rival_input(t, node), own_words(t, node));
    f->fix = "Find what makes it hold back: an obstacle, a stale sensor, a lock or an input of "
             "higher priority. Remove that cause; do not bypass a safety node.";
    report_follows(t->report, f, in->name);
    /* We hear one type of a topic, so with two, a node may only seem silent. */
    if (!out->count && !t->seen->link.shows_end_types)
        report_follows(t->report, f, out->name);
}

static void report_still(const trace *t, const watch *in, const char *node, const watch *odom,
                         severity level)
{
    finding *f = report_add(t->report, level, CHECK_MOTION, *node ? node : in->name,
                            "%s asks %s for up to %s, but %s shows no motion.", in->name,
                            *node ? node : "the base", speed_text(t, in), odom->name);
    f->fix =
        report_text(t->report,
                    "Check the emergency stop, motor power and enable, and whether the robot "
                    "is stuck.%s%s",
                    t->seen->link.shows_end_types
                        ? ""
                        : " The base may also expect another type (Twist or TwistStamped).",
                    strstr(in->type, "Stamped") ? " A base drops commands with old stamps." : "");
    report_follows(t->report, f, in->name);
}

static bool is_another_bases(const trace *t, const graph_entry *odom)
{
    return odom->providers && seen_in_chain(t->seen, odom->ends->node);
}

/* A command has reached the end of the chain. `odometry` may be NULL. */
static void check_wheels(trace *t, const watch *in, const char *node, const watch *odom)
{
    bool its_own = odom != NULL;
    /* What takes a velocity and has no odometry may be an arm, a gimbal or a logger. */
    if (!its_own && !t->seen->drives)
        return;
    const graph_entry *nearest = its_own ? NULL : odometry_find(t->seen->graph, in->name);
    if (nearest && !is_another_bases(t, nearest))
        odom = seen_watch(t->seen, nearest->name);
    if (!odom || odom->journey.readings < 2) {
        if (t->seen->drives)
            report_skip(t->report, "motion", "no odometry shows whether %s moves the robot",
                        in->name);
    } else if (odom->moved) {
        t->arrived = in;
        t->wheels = odom;
    } else if (asks_for(in, (nanos)(WHEEL_TIME / fmax(0.01, fmin(1, t->seen->time.rate)))) &&
               (in->linear >= LEAST_LINEAR || in->angular >= LEAST_ANGULAR)) {
        report_still(t, in, node, odom, its_own ? t->broken : SEVERITY_WARNING);
    } else if (t->seen->drives) {
        report_skip(t->report, "motion",
                    "the command on %s was too short or too slow to judge %s by", in->name,
                    odom->name);
    }
}

static void report_dead_end(const trace *t, const watch *w, severity level)
{
    name_list open = {0};
    for (size_t i = 0; i < t->count; i++)
        if (!t->hops[i]->entry->providers)
            name_list_add(&open, t->hops[i]->name);
    finding *f = report_add(
        t->report, level, CHECK_MOTION, w->name, "%s publishes %s, but no node takes it.%s",
        topic_publisher_list(w->entry).text, w->name,
        open.count ? report_text(t->report, " Nodes wait for commands on %s.", open.text) : "");
    f->fix = "Start the base's driver or controller, or remap the topic to the one that it takes.";
}

/* Follows a command that asks for motion one step further. */
static void follow(trace *t, const watch *in)
{
    const char *holder = NULL, *end = NULL;
    const watch *held = NULL, *odom = NULL;
    for (size_t i = 0; i < in->entry->users; i++) {
        const char *node = taker_at(in, i);
        if (!node)
            continue;
        bool relays;
        const watch *own = own_odometry(t, node, in), *out = output_of(t, node, &relays);
        if (own || (!relays && !odom)) {
            end = node;
            odom = own;
        } else if (relays && (!out || out->moving)) {
            return;
        } else if (relays) {
            holder = node;
            held = out;
        }
    }
    if (holder && !odom)
        report_held(t, in, holder, held);
    else if (end)
        check_wheels(t, in, end, odom);
}

static void check_fight(const trace *t, const watch *w)
{
    if (w->switches < FIGHT_SWITCHES || w->switches < w->count / 8 ||
        topic_publisher_list(w->entry).count < 2)
        return;
    report_add(t->report, SEVERITY_WARNING, CHECK_MOTION, w->name,
               "%s changed %zu times between zero and motion, and has several publishers: %s.",
               w->name, w->switches, topic_publisher_list(w->entry).text)
        ->fix = "Stop the one that sends zeros, such as an idle joystick, or put a mux between.";
}

/* Whether some node that passes nothing on takes a command, as a base does. */
static bool has_base(const trace *t)
{
    for (size_t i = 0; i < t->count; i++) {
        for (size_t k = 0; k < t->hops[i]->entry->users; k++) {
            bool relays = false;
            const char *node = taker_at(t->hops[i], k);
            if (node)
                output_of(t, node, &relays);
            if (node && !relays && t->hops[i]->entry->providers)
                return true;
        }
    }
    return false;
}

static void summarize(const trace *t)
{
    const watch *asking = NULL, *zeros = NULL, *entrance = NULL;
    for (size_t i = t->count; i-- > 0;) {
        const watch *w = t->hops[i];
        asking = w->moving && !asking ? w : asking;
        zeros = w->count ? w : zeros;
        entrance = topic_takers(w->entry) || !entrance ? w : entrance;
    }
    report *r = t->report;
    if (t->arrived) {
        report_add(r, SEVERITY_INFO, CHECK_MOTION, t->arrived->name,
                   "The robot moves: %s asks for up to %s, and %s shows up to %s.",
                   t->arrived->name, speed_text(t, t->arrived), t->wheels->name,
                   speed_text(t, t->wheels));
    } else if (!entrance) {
        report_add(r, SEVERITY_WARNING, CHECK_MOTION, "/",
                   "No topic carries velocity commands, and no node takes any.")
            ->fix = "Start the base's driver or controller. For an arm, use focus \"arm\".";
    } else if (!asking) {
        finding *f =
            report_add(r, SEVERITY_INFO, CHECK_MOTION, zeros ? zeros->name : entrance->name,
                       "Nobody is commanding the robot to move: %s in %.1f s.",
                       zeros ? report_text(r, "%s carried only zeros", zeros->name)
                             : "no velocity was published",
                       seen_seconds(t->seen, entrance));
        f->fix = report_text(
            r, "Call diagnose again while a goal or a command is running, to trace it.%s",
            t->seen->link.shows_end_types
                ? ""
                : " On a topic with two types, this link hears only one.");
    }
}

static void write_chain(const trace *t)
{
    buf *out = report_details(t->report);
    jw_array(out, "chain");
    size_t shown = 0;
    for (size_t i = 0; i < t->count; i++) {
        const watch *w = t->hops[i];
        if (shown == HOPS_SHOWN || (t->count > HOPS_SHOWN && !w->entry->providers && !w->count))
            continue;
        shown++;
        jw_object(out, NULL);
        jw_string(out, "topic", w->name);
        jw_string(out, "from", topic_publisher_list(w->entry).text);
        jw_string(out, "to", topic_taker_list(w->entry).text);
        jw_string(out, "state", w->moving ? "moving" : w->count ? "zero" : "silent");
        if (w->count > 1)
            jw_rounded(out, "hz", seen_rate(w), 1);
        jw_end_object(out);
    }
    jw_end_array(out);
    if (shown < t->count)
        jw_uint(out, "more_hops", t->count - shown);
}

void check_motion(const observations *o, const log_line *const *log, size_t lines, report *r)
{
    trace t = {o, log, lines, r, .broken = o->drives ? SEVERITY_ERROR : SEVERITY_WARNING};
    order_hops(&t);
    bool based = has_base(&t);
    for (size_t i = 0; i < t.count; i++) {
        const watch *w = t.hops[i];
        bool asks = asks_for(w, HOP_TIME);
        if (topic_takers(w->entry) && asks)
            follow(&t, w);
        check_fight(&t, w);
    }
    /* While the robot moves, a topic that nobody takes is a copy for display. */
    for (size_t i = 0; i < t.count && !t.arrived; i++) {
        const watch *w = t.hops[i];
        if (!topic_takers(w->entry) && w->entry->providers &&
            (asks_for(w, HOP_TIME) || (o->focus == FOCUS_MOTION && !based)))
            report_dead_end(&t, w, w->moving ? t.broken : SEVERITY_WARNING);
    }
    if (o->focus == FOCUS_MOTION) {
        summarize(&t);
        write_chain(&t);
    }
    if (t.count && !o->ends.count)
        report_skip(r, "motion", "the link does not show nodes, so hops cannot be joined up");
}
