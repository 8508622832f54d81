#include "base/json_writer.h"
#include "base/text.h"
#include "diagnose/checks.h"

enum { CONTROLLERS_SHOWN = 24, STATE_ACTIVE = 3 };

typedef struct controller {
    char name[ROS_NAME_MAX], state[32], type[ROS_NAME_MAX];
    value needs, claims;
    bool active, broadcasts;
} controller;

/* What the active controllers of one manager cover. */
typedef struct coverage {
    map joints;
    bool commands, reports_joints;
} coverage;

static controller read_controller(value item)
{
    controller c = {.needs = value_get(item, "required_command_interfaces"),
                    .claims = value_get(item, "claimed_interfaces")};
    value_text(value_get(item, "name"), c.name, sizeof c.name);
    value_text(value_get(item, "state"), c.state, sizeof c.state);
    value_text(value_get(item, "type"), c.type, sizeof c.type);
    c.active = strcmp(c.state, "active") == 0;
    c.broadcasts = strstr(c.type, "Broadcaster") || strstr(c.name, "broadcaster");
    return c;
}

static bool reports_joints(const controller *c)
{
    return strstr(c->type, "JointStateBroadcaster") != NULL;
}

/* The joint of an interface such as `elbow/position`; empty for a GPIO or a vendor's mode. */
static span joint_of(value interface, char text[ROS_NAME_MAX])
{
    const char *kind = name_leaf(value_text(interface, text, ROS_NAME_MAX));
    bool moves = strcmp(kind, "position") == 0 || strcmp(kind, "velocity") == 0 ||
                 strcmp(kind, "effort") == 0;
    return moves ? name_parent(text) : span_of("");
}

static void cover(coverage *covered, value interfaces, report *r)
{
    char text[ROS_NAME_MAX];
    for (value_walk w = value_items(interfaces); value_next(&w);) {
        map_entry *entry = map_put(&covered->joints, joint_of(w.item, text));
        if (entry)
            entry->value = entry;
        else
            r->memory.failed = true;
    }
}

/* Robots load a controller for each way of driving the same joints, and activate one. */
static bool is_spare(const controller *c, const coverage *covered)
{
    if (c->broadcasts)
        return !reports_joints(c) || covered->reports_joints;
    char text[ROS_NAME_MAX];
    for (value_walk w = value_items(c->needs); value_next(&w);) {
        span joint = joint_of(w.item, text);
        if (joint.size && !map_get(&covered->joints, joint))
            return false;
    }
    return covered->commands;
}

static bool is_asked_about(const observations *o, const query *q, const char *node)
{
    return seen_in_scope(o, node) || seen_in_scope(o, q->node);
}

static void report_stopped(const observations *o, const query *q, const controller *c,
                           const char *node, bool vital, report *r)
{
    vital |= c->broadcasts || seen_in_chain(o, node);
    finding *f = report_add(r, vital ? SEVERITY_ERROR : SEVERITY_WARNING, CHECK_CONTROLLER, node,
                            "The controller %s (%s) is %s, so %s.", c->name, c->type, c->state,
                            c->broadcasts ? "no joint states are published"
                                          : "it ignores commands, and no other drives its joints");
    f->fix = report_text(r,
                         "See get_logs for why, then activate it: call %s/switch_controller with "
                         "activate_controllers [\"%s\"]%s.",
                         q->node, c->name,
                         strcmp(c->state, "inactive") == 0 ? "" : ", after configure_controller");
    report_follows(r, f, report_text(r, "hardware %s", q->node));
    report_explains(r, f, report_text(r, "log %s", q->node));
    if (c->broadcasts) {
        span space = name_parent(q->node);
        report_explains(r, f, report_text(r, "%.*s/joint_states", (int)space.size, space.data));
    }
}

static void check_manager(const observations *o, const query *q, report *r)
{
    value list = value_get(q->answer, "controller");
    span space = name_parent(q->node);
    coverage covered = {0};
    name_list spare = {0};
    for (value_walk w = value_items(list); value_next(&w);) {
        controller c = read_controller(w.item);
        if (!c.active)
            continue;
        cover(&covered, c.needs, r);
        cover(&covered, c.claims, r);
        covered.commands |= !c.broadcasts;
        covered.reports_joints |= reports_joints(&c);
    }
    for (value_walk w = value_items(list); value_next(&w);) {
        controller c = read_controller(w.item);
        const char *node = report_text(r, "%.*s/%s", (int)space.size, space.data, c.name);
        if (c.active || !is_asked_about(o, q, node))
            continue;
        if (is_spare(&c, &covered))
            name_list_add(&spare, name_leaf(node));
        else
            report_stopped(o, q, &c, node, !covered.commands, r);
    }
    if (spare.count)
        report_add(r, SEVERITY_INFO, CHECK_CONTROLLER, q->node,
                   "Spare controllers are loaded and not active: %s.", spare.text);
    if (!value_count(list) && seen_in_scope(o, q->node))
        report_add(r, SEVERITY_ERROR, CHECK_CONTROLLER, q->node, "%s has no controllers loaded.",
                   q->node)
            ->fix = "Run the spawner for each controller, and see get_logs if it fails.";
    map_free(&covered.joints, NULL);
}

static void check_hardware(const query *q, report *r)
{
    for (value_walk w = value_items(value_get(q->answer, "component")); value_next(&w);) {
        char name[ROS_NAME_MAX], label[32];
        if (value_int(value_get(w.item, "state.id")) == STATE_ACTIVE)
            continue;
        value_text(value_get(w.item, "name"), name, sizeof name);
        finding *f = report_add(r, SEVERITY_WARNING, CHECK_HARDWARE, report_text(r, "%s", name),
                                "The hardware component %s of %s is %s, not active.", name, q->node,
                                value_text(value_get(w.item, "state.label"), label, sizeof label));
        f->fix = report_text(r,
                             "Check its power, connection and emergency stop, and get_logs; then "
                             "call %s/set_hardware_component_state.",
                             q->node);
        report_explains(r, f, report_text(r, "hardware %s", q->node));
        report_explains(r, f, report_text(r, "log %s", q->node));
    }
}

static void write_states(const observations *o, report *r)
{
    buf *out = report_details(r);
    size_t count = 0;
    jw_object(out, "controllers");
    for (const query *q = o->queries; q < o->queries + o->query_count; q++) {
        if (q->kind != QUERY_CONTROLLERS || !seen_in_scope(o, q->node))
            continue;
        span space = name_parent(q->node);
        for (value_walk w = value_items(value_get(q->answer, "controller")); value_next(&w);) {
            controller c = read_controller(w.item);
            if (count++ < CONTROLLERS_SHOWN)
                jw_string(out, report_text(r, "%.*s/%s", (int)space.size, space.data, c.name),
                          c.state);
        }
    }
    jw_end_object(out);
    if (count > CONTROLLERS_SHOWN)
        jw_uint(out, "more_controllers", count - CONTROLLERS_SHOWN);
}

void check_controllers(const observations *o, report *r)
{
    bool managed = false;
    for (const query *q = o->queries; q < o->queries + o->query_count; q++) {
        managed |= q->kind == QUERY_CONTROLLERS;
        if (q->kind == QUERY_CONTROLLERS && !q->failure)
            check_manager(o, q, r);
        if (q->kind == QUERY_HARDWARE && seen_in_scope(o, q->node))
            check_hardware(q, r);
    }
    if (o->focus == FOCUS_ARM && managed)
        write_states(o, r);
    else if (o->focus == FOCUS_ARM)
        report_skip(r, "controller", "no controller manager is running");
}
