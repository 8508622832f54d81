/* The lists of topics, nodes, services and actions. */
#include "base/text.h"
#include "tools/reading.h"

static status fetch(tool_call *t, unsigned parts, graph **g, error *err)
{
    status rc =
        source_graph(tool_source(t), t->call, parts, NULL, clock_now() + LOOKUP_TIME, g, err);
    if (rc == OK && (*g)->why_empty)
        jw_string(t->out, "hint", (*g)->why_empty);
    else if (rc == OK && !(parts & GRAPH_TOPICS) && source_info(t->source).topics_only)
        jw_string(
            t->out, "hint",
            "The bag does not hold the robot's graph. This list has only what its topics show.");
    return rc;
}

static status list_entries(tool_call *t, name_kind kind, const char *key, bool typed, error *err)
{
    graph *g = NULL;
    status rc = fetch(t, 1U << kind | (kind == NAME_ACTION ? GRAPH_TYPES : 0), &g, err);
    if (rc)
        return rc;
    const char *match = arg_text(t, "match");
    jw_array(t->out, key);
    for (size_t i = 0; i < g->counts[kind]; i++) {
        const graph_entry *entry = &g->entries[kind][i];
        /* A service or an action that only has clients is not there to be called. */
        if (kind != NAME_TOPIC && entry->users && !entry->providers)
            continue;
        if (!text_search(match, entry->name) && !(typed && text_search(match, entry->type)))
            continue;
        if (!typed) {
            jw_string(t->out, NULL, entry->name);
            continue;
        }
        jw_object(t->out, NULL);
        jw_string(t->out, "name", entry->name);
        jw_string(t->out, "type", *entry->type ? entry->type : NULL);
        jw_end_object(t->out);
    }
    jw_end_array(t->out);
    const char *doubt = source_info(tool_source(t)).caveats.actions;
    if (kind == NAME_ACTION && g->counts[kind] && doubt)
        jw_string(t->out, "servers_unknown", doubt);
    graph_release(g);
    return OK;
}

static status list_topics(tool_call *t, error *err)
{
    return list_entries(t, NAME_TOPIC, "topics", true, err);
}

static status list_services(tool_call *t, error *err)
{
    return list_entries(t, NAME_SERVICE, "services", false, err);
}

static status list_actions(tool_call *t, error *err)
{
    return list_entries(t, NAME_ACTION, "actions", true, err);
}

static status list_nodes(tool_call *t, error *err)
{
    graph *g = NULL;
    status rc = fetch(t, GRAPH_NODES, &g, err);
    if (rc)
        return rc;
    const char *match = arg_text(t, "match");
    jw_array(t->out, "nodes");
    for (size_t i = 0; i < g->node_count; i++)
        if (text_search(match, g->nodes[i]))
            jw_string(t->out, NULL, g->nodes[i]);
    jw_end_array(t->out);
    graph_release(g);
    return OK;
}

static const tool_arg by_name[] = {
    {"match", ARG_WORD, .description = "Part of a name, or a * pattern"},
    {0},
};

static const tool_arg by_name_or_type[] = {
    {"match", ARG_WORD, .description = "Part of a name or type, or a * pattern"},
    {0},
};

const tool graph_tools[] = {
    {"list_topics", "List topics", "Lists the robot's topics with their message types.",
     TOOL_MAX_BYTES | TOOL_BAG, by_name_or_type, list_topics},
    {"list_nodes", "List nodes", "Lists the nodes that are running.", TOOL_MAX_BYTES | TOOL_BAG,
     by_name, list_nodes},
    {"list_services", "List services", "Lists the services that can be called.",
     TOOL_MAX_BYTES | TOOL_BAG, by_name, list_services},
    {"list_actions", "List actions", "Lists the action servers with their types.",
     TOOL_MAX_BYTES | TOOL_BAG, by_name_or_type, list_actions},
    {0},
};
