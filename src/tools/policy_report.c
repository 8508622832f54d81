#include "tools/policy_report.h"

#include "control/policy.h"

static void add_limits(buf *out, speed_limits limits)
{
    jw_double(out, "max_linear_speed", limits.linear);
    jw_double(out, "max_angular_speed", limits.angular);
    if (isfinite(limits.joint))
        jw_double(out, "max_joint_speed", limits.joint);
    jw_double(out, "velocity_hold", limits.hold);
}

/* Each entry is shown with the limits that hold on its topics, after those of the others. */
static void add_topics(buf *out, const policy *p)
{
    jw_object(out, "topics");
    for (const topic_limits *one = p->topics; one < p->topics + p->topic_count; one++) {
        /* A robot's own entry and an inherited one can have the same pattern. */
        const topic_limits *first = p->topics;
        while (strcmp(first->pattern, one->pattern) != 0)
            first++;
        if (first != one)
            continue;
        const char *setter;
        speed_limits limits = policy_limits(&(robot_settings){.policy = *p}, one->pattern, &setter);
        if (!setter) /* a set in brackets does not match its own text */
            limits = one->limits;
        jw_key_span(out, span_of(one->pattern));
        jw_object(out, NULL);
        add_limits(out, limits);
        jw_end_object(out);
    }
    jw_end_object(out);
}

static void add_list(buf *out, const char *key, const patterns *list)
{
    jw_array(out, key);
    for (size_t i = 0; i < list->count; i++)
        jw_string(out, NULL, list->items[i]);
    jw_end_array(out);
}

/* An empty list says something only under `allow`. */
static void add_rule(buf *out, const char *key, const patterns *by_kind, bool show_empty)
{
    if (!by_kind->given)
        return;
    jw_object(out, key);
    for (write_kind kind = 0; kind < WRITE_KINDS; kind++)
        if (by_kind[kind].count || show_empty)
            add_list(out, write_kind_key(kind), &by_kind[kind]);
    jw_end_object(out);
}

static void add_idle_pattern(void *out, const char *key, const char *pattern)
{
    jw_printf(out, NULL, "%s: %s", key, pattern);
}

static void add_idle_patterns(buf *out, const robot_settings *s, const graph *g)
{
    size_t start = out->size;
    jw_array(out, "matches_nothing");
    size_t empty = out->size;
    policy_visit_idle(s, g, add_idle_pattern, out);
    if (out->size == empty) {
        out->size = start;
        return;
    }
    jw_end_array(out);
    jw_string(out, "hint",
              "These patterns match no topic, service, action or node that the robot has now. "
              "Tell the operator, in case one is misspelt.");
}

void policy_report_add(tool_call *t, const graph *g)
{
    const robot_settings *s = robot_get_settings(t->robot);
    const policy *p = &s->policy;
    jw_object(t->out, "policy");
    add_limits(t->out, p->limits);
    jw_double(t->out, "max_round_trip", p->max_round_trip);
    if (p->obstacle_stop)
        jw_double(t->out, "obstacle_margin", p->obstacle_margin);
    else
        jw_bool(t->out, "obstacle_stop", false);
    if (p->robot_radius > 0)
        jw_double(t->out, "robot_radius", p->robot_radius);
    if (p->topic_count)
        add_topics(t->out, p);
    add_rule(t->out, "allow", p->allow, true);
    add_rule(t->out, "deny", p->deny, false);
    add_rule(t->out, "confirm", p->confirm, false);
    if (p->stop_exclude.given)
        add_list(t->out, "stop_exclude", &p->stop_exclude);
    jw_bool(t->out, "cancel_on_exit", p->cancel_on_exit);
    if (p->allow_unchecked_trajectories)
        jw_bool(t->out, "allow_unchecked_trajectories", true);
    jw_bool(t->out, "audited", p->audit_log != NULL);
    if (g && !g->why_empty)
        add_idle_patterns(t->out, s, g);
    jw_end_object(t->out);
    if (t->fleet->count < 2)
        return;
    jw_array(t->out, "other_robots");
    for (size_t i = 0; i < t->fleet->count; i++)
        if (t->fleet->robots[i] != t->robot)
            jw_string(t->out, NULL, robot_get_settings(t->fleet->robots[i])->name);
    jw_end_array(t->out);
}
