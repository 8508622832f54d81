#include "base/json_writer.h"
#include "diagnose/checks.h"
#include "diagnose/plan.h"
#include "ros/velocity.h"

#include <math.h>

/* For how long a command must have asked for motion before the next hop, or the wheels, owe it. */
#define HOP_TIME (400 * MILLISECOND)
#define WHEEL_TIME (900 * MILLISECOND)
/* The same after it has passed motion on. A ramp or a link makes it lag for less than this. */
#define LAPSE_TIME (2 * SECOND)
/* A hop, or a base, that keeps less than this share of a speed has all but swallowed it. */
#define LEAST_SHARE 0.25
/* A stamped command that is older than this, in seconds, is dropped by the usual bases. */
#define COMMAND_LIFE 0.5
/* In m/s and rad/s. A slower command may be inside a motor's dead band. */
#define LEAST_LINEAR 0.03
#define LEAST_ANGULAR 0.1

enum { HOPS_SHOWN = 10, FIGHT_SWITCHES = 6 };

typedef struct trace {
    const observations *seen;
    report *report;
    const watch *hops[WATCHES_IN_A_ROLE + 1]; /* upstream first */
    size_t count;
    severity broken;
    const watch *arrived,
        *wheels; /* a command that moves the robot, and the odometry that shows it */
} trace;

static bool asks_for(const watch *w, nanos time)
{
    const interval *motion = (const interval *)w->motion.data;
    size_t count = w->motion.size / sizeof *motion;
    return count && motion[count - 1].to - motion[0].from >= time;
}

/* Whether `out` left `in` unanswered for `least`, or for longer if it has answered before. */
static bool is_unanswered(const trace *t, const watch *in, const watch *out, nanos least,
                          interval *when)
{
    *when = seen_unanswered(t->seen, in, out);
    if (out->motion.size)
        return when->to - when->from >= LAPSE_TIME;
    return when->to - when->from >= least ||
           (in->moving > 1 && in->last_moving - in->first_moving >= least);
}

static bool is_shrunk(const watch *in, const watch *out)
{
    return in->linear >= 3 * LEAST_LINEAR && out->linear < LEAST_SHARE * in->linear &&
           in->moving > 1 && in->last_moving - in->first_moving >= WHEEL_TIME;
}

static bool is_opposed(tendency asked, tendency shown)
{
    return asked.sum * shown.sum < 0 && fabs(asked.sum) > 0.95 * asked.size &&
           fabs(shown.sum) > 0.95 * shown.size;
}

/* Says when something was, unless it still is. */
static const char *when_text(const trace *t, interval when)
{
    if (when.to == when.from || (!t->seen->link.past && when.to > t->seen->start))
        return "";
    return report_text(t->report, " That began %s, and lasted %.1f s.",
                       seen_when(t->seen, t->report, when.from),
                       clock_seconds(when.to - when.from));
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
        if (!best || (w->motion.size && !best->motion.size) || w->moving > best->moving ||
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

static void report_held(const trace *t, const watch *in, const char *node, const watch *out,
                        const char *passed, interval when)
{
    finding *f = report_add(t->report, t->broken, CHECK_MOTION, node,
                            "%s gets up to %s on %s, but publishes %s on %s.%s", node,
                            speed_text(t, in), in->name, passed, out->name, when_text(t, when));
    f->fix =
        "Find what makes it hold back: an obstacle, a stale sensor, a lock, a limit or an input "
        "of higher priority. Remove that cause; do not bypass a safety node.";
    f->evidence = report_text(t->report, "%s%s", f->evidence,
                              seen_why_held(t->seen, node, when, f, t->report));
    report_follows(t->report, f, in->name);
    /* We hear one type of a topic, so with two, a node may only seem silent. */
    if (!out->count && !t->seen->link.shows_end_types)
        report_follows(t->report, f, out->name);
}

static void report_still(const trace *t, const watch *in, const char *node, const watch *odom,
                         const char *shown, interval when)
{
    severity level = topic_has_end(odom->entry, node, true) ? t->broken : SEVERITY_WARNING;
    finding *f = report_add(t->report, level, CHECK_MOTION, *node ? node : in->name,
                            "%s asks %s for up to %s, but %s shows %s.%s", in->name,
                            *node ? node : "the base", speed_text(t, in), odom->name, shown,
                            when_text(t, when));
    f->fix =
        odom->motion.size && when.to == when.from
            ? "Check the base's speed limits, its wheels' radius and sides, and the signs of "
              "its motors and encoders."
            : report_text(t->report,
                          "Check the emergency stop, motor power and enable, and whether the "
                          "robot is stuck.%s",
                          t->seen->link.shows_end_types
                              ? ""
                              : " The base may also expect another type (Twist or TwistStamped).");
    f->evidence = report_text(t->report, "%s%s", f->evidence,
                              seen_why_held(t->seen, node, when, f, t->report));
    report_follows(t->report, f, in->name);
    report_follows(t->report, f, odom->name);
    report_follows(t->report, f, ABOUT_MOTORS);
}

/* A stamp of zero is taken for the present. */
static void check_stamp(const trace *t, const watch *w)
{
    const observations *o = t->seen;
    double lag = seen_lag(o, w->freshest);
    if (!w->moving || !w->freshest.stamp || !o->time.known ||
        lag < COMMAND_LIFE * fmax(1, o->time.rate))
        return;
    finding *f =
        report_add(t->report, t->arrived ? SEVERITY_INFO : t->broken, CHECK_STAMPS, w->name,
                   "The commands on %s, from %s, are stamped %.1f s behind the robot's "
                   "time, and a base drops old commands.",
                   w->name, topic_publisher_list(w->entry).text, lag);
    f->fix = "Stamp each command with the robot's present time: check the sender's use_sim_time, "
             "and synchronise its clock with the robot's.";
    report_follows_publishers(t->report, f, w->entry);
    report_explains_takers(t->report, f, w->entry);
    report_explains(t->report, f, ABOUT_MOTORS);
    for (size_t i = 0; i < w->entry->users; i++)
        if (taker_at(w, i))
            report_quotes(t->report, f, taker_at(w, i));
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
    nanos least = (nanos)(WHEEL_TIME / fmax(0.01, fmin(1, t->seen->time.rate)));
    interval when;
    if (!odom || odom->journey.readings < 2) {
        if (t->seen->drives)
            report_skip(t->report, "motion", "no odometry shows whether %s moves the robot",
                        in->name);
    } else if (is_unanswered(t, in, odom, least, &when) &&
               (in->linear >= LEAST_LINEAR || in->angular >= LEAST_ANGULAR)) {
        report_still(t, in, node, odom, "no motion", when);
    } else if (odom->moved && asks_for(in, least) &&
               ((odom->linear > LEAST_LINEAR && in->linear > LEAST_LINEAR &&
                 is_opposed(in->forward, odom->forward)) ||
                (odom->angular > LEAST_ANGULAR && in->angular > LEAST_ANGULAR &&
                 is_opposed(in->turn, odom->turn)))) {
        report_still(t, in, node, odom, "motion the opposite way", (interval){0});
    } else if (odom->moved && odom->linear + odom->angular > 0 && is_shrunk(in, odom) &&
               in->first_moving < in->last_moving - 3 * least / 2) {
        report_still(t, in, node, odom, report_text(t->report, "only %s", speed_text(t, odom)),
                     (interval){0});
    } else if (odom->moved) {
        t->arrived = in->moving ? in : t->arrived;
        t->wheels = in->moving ? odom : t->wheels;
    } else if (t->seen->drives) {
        report_skip(t->report, "motion",
                    "the command on %s was too short or too slow to judge %s by", in->name,
                    odom->name);
    }
}

static void report_dead_end(const trace *t, const watch *w, name_list open, severity level)
{
    finding *f = report_add(
        t->report, level, CHECK_MOTION, w->name, "%s publishes %s, but no node takes it.%s",
        topic_publisher_list(w->entry).text, w->name,
        open.count ? report_text(t->report, " Nodes wait for commands on %s.", open.text) : "");
    f->fix = "Start the base's driver or controller, or remap the topic to the one that it takes.";
    report_follows(t->report, f, ABOUT_MOTORS);
}

/* Follows a command that asks for motion one step further. */
static void follow(trace *t, const watch *in)
{
    const char *holder = NULL, *end = NULL;
    const watch *held = NULL, *odom = NULL;
    interval when = {0};
    for (size_t i = 0; i < in->entry->users; i++) {
        const char *node = taker_at(in, i);
        if (!node)
            continue;
        bool relays;
        const watch *own = own_odometry(t, node, in), *out = output_of(t, node, &relays);
        if (own || (!relays && !odom)) {
            end = node;
            odom = own;
        } else if (relays && !out) {
            return;
        } else if (relays) {
            bool swallowed = is_shrunk(in, out) &&
                             (t->seen->drives || out->linear < LEAST_LINEAR) &&
                             out->angular < fmax(LEAST_ANGULAR, LEAST_SHARE * in->angular);
            if (!is_unanswered(t, in, out, HOP_TIME, &when) && !swallowed)
                return;
            holder = node;
            held = out;
        }
    }
    if (holder && !odom)
        report_held(t, in, holder, held,
                    held->moving && when.to - when.from < LAPSE_TIME
                        ? report_text(t->report, "only %s", speed_text(t, held))
                    : held->count                                      ? "only zeros"
                    : when.to > t->seen->start || when.to == when.from ? "nothing"
                                                                       : "no motion",
                    when);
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

/* Whether a node takes commands, and with `fed` whether any of those has a publisher. */
static bool takes_commands(const trace *t, const char *node, bool fed)
{
    for (size_t i = 0; i < t->seen->graph->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &t->seen->graph->entries[NAME_TOPIC][i];
        if ((topic->providers || !fed) && velocity_is_type(topic->type) &&
            topic_has_end(topic, node, false))
            return true;
    }
    return false;
}

/* A hop whose output leads nowhere, beside a node that gets no input, shows even at rest. */
static bool is_cut_off(const trace *t, const watch *w, name_list *open)
{
    const graph *g = t->seen->graph;
    for (const graph_entry *e = g->entries[NAME_TOPIC];
         e < g->entries[NAME_TOPIC] + g->counts[NAME_TOPIC]; e++)
        if (!e->providers && topic_takers(e) && seen_is_command(t->seen, e) &&
            seen_in_scope(t->seen, e->name) && !takes_commands(t, e->ends->node, true))
            name_list_add(open, e->name);
    return open->count && takes_commands(t, w->entry->ends->node, true);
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

/* It stands in for the hops that were not heard, and is a symptom of any that was seen to fail. */
static void report_short_drive(const trace *t)
{
    const short_drive *drive = &t->seen->drive;
    bool reached[COUNT(t->hops)] = {0};
    name_list nodes = {0};
    finding *f =
        report_add(t->report, SEVERITY_ERROR, CHECK_GOAL, drive->topic, "%s", drive->shortfall);
    for (size_t i = 0; i < t->count; i++) {
        const watch *w = t->hops[i];
        reached[i] = strcmp(w->name, drive->topic) == 0;
        for (size_t k = 0; k < i; k++)
            reached[i] |= reached[k] && feeds(t->hops[k], w);
        if (reached[i])
            report_follows(t->report, f, w->name);
        for (size_t k = 0; reached[i] && k < w->entry->users; k++) {
            const char *node = taker_at(w, k);
            if (!node)
                continue;
            name_list_add(&nodes, node);
            report_follows(t->report, f, node);
            report_quotes(t->report, f, node);
        }
    }
    f->evidence =
        report_text(t->report, "%s %s%s.", f->evidence,
                    nodes.count ? "The command passes through " : "No node takes it", nodes.text);
    if (t->seen->time.rate < 0.5)
        f->evidence = report_text(t->report, "%s Simulated time runs at %.2f of real time.",
                                  f->evidence, t->seen->time.rate);
    f->fix = "Check the emergency stop, motor power and enable, the limits of those nodes, and "
             "whether the robot is stuck.";
    report_follows(t->report, f, ABOUT_MOTORS);
}

void check_motion(const observations *o, report *r)
{
    trace t = {o, r, .broken = o->drives ? SEVERITY_ERROR : SEVERITY_WARNING};
    order_hops(&t);
    bool based = has_base(&t);
    for (size_t i = 0; i < t.count; i++) {
        const watch *w = t.hops[i];
        bool asks = asks_for(w, HOP_TIME);
        if (topic_takers(w->entry) && asks)
            follow(&t, w);
        check_fight(&t, w);
    }
    for (size_t i = 0; i < t.count; i++)
        check_stamp(&t, t.hops[i]);
    if (o->drive.topic)
        report_short_drive(&t);
    /* While the robot moves, a topic that nobody takes is a copy for display. */
    for (size_t i = 0; i < t.count && !t.arrived; i++) {
        const watch *w = t.hops[i];
        name_list open = {0};
        if (!topic_takers(w->entry) && w->entry->providers &&
            (is_cut_off(&t, w, &open) || asks_for(w, HOP_TIME) ||
             (o->focus == FOCUS_MOTION && !based)))
            report_dead_end(&t, w, open, w->moving ? t.broken : SEVERITY_WARNING);
    }
    if (o->focus == FOCUS_MOTION) {
        summarize(&t);
        write_chain(&t);
    }
    if (t.count && !o->ends.count)
        report_skip(r, "motion", "the link does not show nodes, so hops cannot be joined up");
}
