#include "diagnose/checks.h"

enum { STATE_UNCONFIGURED = 1, STATE_INACTIVE, STATE_ACTIVE, STATE_FINALIZED };

/* A launch file's `name` renames every node of a process, and MoveIt's process has several. */
static bool is_often_doubled(const char *node)
{
    return node_is_helper(node) || strcmp(name_leaf(node), "move_group") == 0;
}

static void check_duplicates(const observations *o, report *r)
{
    const graph *g = o->graph;
    name_list helpers = {0};
    const char *first_helper = NULL;
    for (size_t i = 0, copies = 1; i < g->node_count; i += copies) {
        const char *node = g->nodes[i];
        for (copies = 1; i + copies < g->node_count && strcmp(g->nodes[i + copies], node) == 0;)
            copies++;
        if (copies == 1 || !seen_in_scope(o, node))
            continue;
        if (is_often_doubled(node)) {
            first_helper = first_helper ? first_helper : node;
            name_list_add(&helpers, node);
            continue;
        }
        report_add(r, SEVERITY_WARNING, CHECK_DUPLICATE, node,
                   "%zu nodes are named %s, so a call or a parameter may reach either.", copies,
                   node)
            ->fix = "End the one that is left over from an earlier launch, or rename it.";
    }
    if (first_helper && o->focus == FOCUS_HEALTH)
        report_add(r, SEVERITY_INFO, CHECK_DUPLICATE, first_helper,
                   "Helper nodes share a name, as is usual: %s.", helpers.text);
}

/* Some releases give each controller a lifecycle service. Its manager says more about it. */
static bool is_controller(const observations *o, const char *node)
{
    for (const query *q = o->queries; q < o->queries + o->query_count; q++) {
        if (q->kind != QUERY_CONTROLLERS)
            continue;
        for (value_walk w = value_items(value_get(q->answer, "controller")); value_next(&w);) {
            char name[ROS_NAME_MAX];
            value_text(value_get(w.item, "name"), name, sizeof name);
            if (strcmp(name, name_leaf(node)) == 0 && name_is_under(node, name_parent(q->node)))
                return true;
        }
    }
    return false;
}

static void check_lifecycle(const observations *o, const query *q, report *r)
{
    char label[32];
    int64_t state = value_int(value_get(q->answer, "current_state.id"));
    if (state == STATE_ACTIVE || is_controller(o, q->node))
        return;
    value_text(value_get(q->answer, "current_state.label"), label, sizeof label);
    bool aside = o->focus == FOCUS_ARM ||
                 (o->drives && state != STATE_UNCONFIGURED && !seen_in_chain(o, q->node));
    finding *f = report_add(r, aside ? SEVERITY_WARNING : SEVERITY_ERROR, CHECK_LIFECYCLE, q->node,
                            "The lifecycle node %s is %s, not active, so it does no work.", q->node,
                            *label ? label : "in an unknown state");
    f->fix = state == STATE_FINALIZED ? "Restart it; get_logs may show why it shut down."
             : state > STATE_FINALIZED
                 ? "It is in a transition. If that lasts, get_logs shows what it waits for."
                 : "See get_logs for why its bring-up stopped, then have its lifecycle manager "
                   "start it, or configure and activate it through its change_state service.";
}

void check_nodes(const observations *o, report *r)
{
    for (const query *q = o->queries; q < o->queries + o->query_count; q++)
        if (q->kind == QUERY_STATE && !q->failure)
            check_lifecycle(o, q, r);
    check_duplicates(o, r);
    if (o->graph->counts[NAME_TOPIC] && !o->ends.count)
        report_skip(r, "duplicate", "the link does not show which nodes are on the topics");
}
