/* Showing and setting the states of lifecycle nodes, controllers and hardware components. */
#include "control/set_state.h"
#include "observe/controllers.h"
#include "tools/reading.h"
#include "tools/state_report.h"

/* A node that hangs must not hold `describe` up for long. */
#define STATES_TIME (3 * SECOND)

enum { NODES_AT_ONCE = 16 };

typedef struct node_state {
    const char *node;
    char state[STATE_TEXT_SIZE];
} node_state;

typedef struct asking {
    tool_call *call;
    const graph *graph;
    nanos deadline;
    node_state *nodes;
    size_t node_count;
    managed_list managed;
    error unanswered;
} asking;

/* Index 0 is the controller managers. */
static void ask(void *context, size_t index)
{
    asking *a = context;
    tool_call *t = a->call;
    error silent; /* which shows as null */
    if (index)
        lifecycle_read(t->robot, t->call, a->nodes[index - 1].node, a->deadline,
                       a->nodes[index - 1].state, &silent);
    else if (managed_read(t->robot, t->call, a->graph, LIST_CONTROLLERS | LIST_HARDWARE,
                          a->deadline, &t->memory, &a->managed, &a->unanswered) == OK)
        a->unanswered.code = OK;
}

static void add_managed(buf *out, const managed *m)
{
    jw_string(out, "state", m->state);
    jw_string(out, "type", m->type);
    if (m->joints.count)
        name_list_write(out, "joints", m->joints);
    if (strcmp(m->manager, "/controller_manager") != 0)
        jw_string(out, "manager", m->manager);
}

static void add_managed_list(buf *out, const char *key, managed_list list, bool controllers)
{
    size_t start = out->size, count = 0;
    jw_array(out, key);
    for (const managed *m = list.items; m < list.items + list.count; m++) {
        if (!m->node == controllers)
            continue;
        jw_object(out, NULL);
        jw_string(out, "name", m->name);
        add_managed(out, m);
        jw_end_object(out);
        count++;
    }
    jw_end_array(out);
    out->size = count ? out->size : start;
}

void state_report_add_all(tool_call *t, const graph *g)
{
    asking a = {t, g, clock_now() + STATES_TIME,
                .nodes = arena_alloc(&t->memory, g->node_count + 1, sizeof *a.nodes)};
    if (tool_reads_past(t) || !a.nodes)
        return;
    for (size_t i = 0; i < g->node_count; i++)
        if ((!i || strcmp(g->nodes[i], g->nodes[i - 1]) != 0) &&
            lifecycle_is_offered(g, g->nodes[i]))
            a.nodes[a.node_count++].node = g->nodes[i];
    run_side_by_side(1 + a.node_count, NODES_AT_ONCE, ask, &a);
    if (a.node_count)
        jw_object(t->out, "lifecycle");
    for (const node_state *n = a.nodes; n < a.nodes + a.node_count; n++)
        jw_string(t->out, n->node, n->state[0] ? n->state : NULL);
    if (a.node_count)
        jw_end_object(t->out);
    add_managed_list(t->out, "controllers", a.managed, true);
    add_managed_list(t->out, "hardware", a.managed, false);
    if (a.unanswered.code)
        jw_string(t->out, "controllers_unknown", a.unanswered.text);
}

static const managed *find_managed(tool_call *t, const graph *g, unsigned kind, const char *name)
{
    managed_list list;
    error silent;
    managed_read(t->robot, t->call, g, kind, clock_now() + STATES_TIME, &t->memory, &list, &silent);
    for (const managed *m = list.items; m < list.items + list.count; m++)
        if (m->node ? strcmp(m->node, name) == 0 : managed_has_name(m, name))
            return m;
    return NULL;
}

void state_report_add_node(tool_call *t, const graph *g, const char *node)
{
    char state[STATE_TEXT_SIZE];
    error silent;
    const managed *controller =
        tool_reads_past(t) ? NULL : find_managed(t, g, LIST_CONTROLLERS, node);
    if (controller)
        add_managed(t->out, controller);
    else if (!tool_reads_past(t) && lifecycle_is_offered(g, node))
        jw_string(t->out, "state",
                  lifecycle_read(t->robot, t->call, node, clock_now() + STATES_TIME, state, &silent)
                      ? NULL
                      : state);
}

bool state_report_add_hardware(tool_call *t, const graph *g, const char *name)
{
    const managed *hardware = tool_reads_past(t) ? NULL : find_managed(t, g, LIST_HARDWARE, name);
    if (hardware) {
        jw_string(t->out, "kind", "hardware");
        add_managed(t->out, hardware);
    }
    return hardware != NULL;
}

static status set_state(tool_call *t, error *err)
{
    state_report report = {0};
    status rc =
        state_set(t->control, t->call, arg_text(t, "name"), arg_text(t, "state"), &report, err);
    jw_bool(t->out, "success", rc == OK);
    result_add_link(t);
    if (!report.kind)
        return rc;
    jw_string(t->out, "name", report.name);
    jw_string(t->out, "kind", report.kind);
    jw_string(t->out, "old", report.before[0] ? report.before : NULL);
    jw_string(t->out, "state", report.after[0] ? report.after : NULL);
    name_list_write(t->out, "transitions",
                    (name_list){report.transitions, report.transition_count});
    return rc;
}

static const char *const states[] = {"active", "inactive", "unconfigured", NULL};

static const tool_arg state_args[] = {
    {"name", ARG_WORD, "A lifecycle node, controller or hardware component, as describe lists it",
     .required = true},
    {"state", ARG_WORD, "The state to reach", .required = true, .choices = states},
    {0},
};

const tool state_tools[] = {
    {"set_state", "Set a state",
     "Takes a lifecycle node, controller or hardware component to a state, and reads it back. "
     "Deactivating can let an arm drop.",
     TOOL_WRITES | TOOL_IDEMPOTENT, state_args, set_state},
    {0},
};
