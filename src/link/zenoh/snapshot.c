/* The graph, from the tokens. */
#include "link/zenoh/visit.h"

#include "base/text.h"

#include <stdio.h>

/* A router that freezes withdraws no token, so a graph needs a round trip no older than this. */
#define PROOF_AGE (100 * MILLISECOND)

void graph_add_token(graph *g, const token *t, const char *name, const char *node)
{
    const action_part *goal = &action_parts[PART_GOAL];
    char action[ROS_NAME_MAX], type[ROS_NAME_MAX];
    graph_end end = {.kind = t->kind <= TOKEN_SUBSCRIBER ? NAME_TOPIC : NAME_SERVICE,
                     .name = name,
                     .type = t->type,
                     .hash = t->hash,
                     .node = node,
                     .provides = t->kind == TOKEN_PUBLISHER || t->kind == TOKEN_SERVER,
                     .qos = t->qos};
    if (end.kind == NAME_SERVICE && text_ends(name, goal->suffix) &&
        text_ends(t->type, goal->type)) {
        text_copy(action, sizeof action, (span){name, strlen(name) - strlen(goal->suffix)});
        text_copy(type, sizeof type, (span){t->type, strlen(t->type) - strlen(goal->type)});
        end.kind = NAME_ACTION;
        end.name = action;
        end.type = type;
    }
    if (*end.name && !strstr(end.name, "/_action/"))
        graph_add_end(g, end);
}

/* The caller holds the lock. */
static bool add_tokens(visit *v, graph *g)
{
    map nodes = {0};
    bool complete = true;
    const map *records = &v->connection->directory.records;
    for (const map_entry *e = NULL; complete && (e = map_next(records, e));) {
        const token *t = e->value ? ((const record *)e->value)->token : NULL;
        const char *name = NULL;
        if (!t || !scope_has(&v->scope, t, &name))
            continue;
        if (t->kind != TOKEN_NODE)
            graph_add_token(g, t, name, t->node);
        if (t->flavour == FLAVOUR_BRIDGE)
            continue;
        /* An endpoint implies its node, and names can repeat. */
        const uintptr_t identity[] = {(uintptr_t)((const record *)e->value)->peer, t->node_id};
        map_entry *seen = map_put(&nodes, (span){(const char *)identity, sizeof identity});
        complete = seen != NULL;
        if (seen && !seen->value) {
            seen->value = g;
            graph_add_node(g, t->node);
        }
    }
    map_free(&nodes, NULL);
    return complete;
}

static void release_graph(void *g)
{
    graph_release(g);
}

static void remember(connection *cn, span key, graph *g, uint64_t version)
{
    pthread_mutex_lock(&cn->lock);
    if (version > cn->graphs_version) {
        map_free(&cn->graphs, release_graph);
        cn->graphs_version = version;
    }
    map_entry *entry = version == cn->graphs_version ? map_put(&cn->graphs, key) : NULL;
    if (entry && !entry->value)
        entry->value = graph_retain(g);
    pthread_mutex_unlock(&cn->lock);
}

/* Robots with the same scope share one snapshot, until a token comes or goes. */
static status graph_of_tokens(visit *v, unsigned parts, graph **out, error *err)
{
    connection *cn = v->connection;
    char key[2 * ROS_NAME_MAX];
    snprintf(key, sizeof key, "%d %d %s", v->scope.known, v->scope.domain, v->scope.prefix);
    pthread_mutex_lock(&cn->lock);
    uint64_t version = cn->directory.version;
    graph *cached = version == cn->graphs_version ? map_get(&cn->graphs, span_of(key)) : NULL;
    *out = cached ? graph_retain(cached) : graph_new();
    bool filled = cached || (*out && add_tokens(v, *out));
    pthread_mutex_unlock(&cn->lock);
    if (cached)
        return OK;
    if (filled && scope_require(v, err))
        graph_explain_empty(*out, err->text);
    status rc = filled ? graph_finish(*out, parts, err) : error_memory(err);
    if (rc == OK)
        rc = connection_check(cn, err);
    if (rc == OK)
        remember(cn, span_of(key), *out, version);
    return rc;
}

status visit_graph(visit *v, unsigned parts, graph **out, error *err)
{
    const unsigned of_nodes = GRAPH_NODES | GRAPH_ENDS;
    bool bridge = v->scope.known && v->scope.flavour == FLAVOUR_BRIDGE;
    graph *g = NULL;
    status rc = OK;
    if (bridge && (parts & of_nodes)) {
        /* Nodes come and go behind a bridge with no change in its tokens, so ask each time. */
        bool with_ends = parts != GRAPH_NODES;
        g = graph_new();
        rc = g ? bridge_add_nodes(v, g, with_ends, err) : error_memory(err);
        if (rc == OK)
            rc = graph_finish(g, with_ends ? GRAPH_ALL : GRAPH_NODES, err);
    } else {
        if (clock_now() - v->connection->heard > PROOF_AGE)
            rc = exchange_ping(v->connection, v->call, v->deadline, err);
        if (rc == OK)
            rc = graph_of_tokens(v, bridge ? GRAPH_ALL & ~of_nodes : GRAPH_ALL, &g, err);
    }
    *out = rc ? NULL : g;
    if (rc)
        graph_release(g);
    return rc;
}
