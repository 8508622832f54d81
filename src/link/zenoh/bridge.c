/* What only the admin space of zenoh-bridge-ros2dds tells: its namespace, nodes and routes. */
#include "link/zenoh/visit.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

/* How long a bridge may take to describe itself before the others are answered for. */
#define ADMIN_PATIENCE (2 * SECOND)
/* A DDS participant's id begins with its vendor's. */
#define FAST_DDS_PARTICIPANT "/ros2/dds/010f"

static status ask_admin(visit *v, const char *key, reply_list *out, error *err)
{
    if (!key)
        return error_memory(err);
    return exchange_collect(v->connection, v->call, key, visit_step(v, ADMIN_PATIENCE), out, err);
}

/* The peer of a key `@/<zid>/...`, or NULL. The caller holds the lock. */
static peer *peer_of(visit *v, const char *key)
{
    if (!text_starts(key, "@/"))
        return NULL;
    return map_get(&v->connection->directory.peers, (span){key + 2, strcspn(key + 2, "/")});
}

static bool any_prefix_unknown(connection *cn)
{
    bool unknown = false;
    pthread_mutex_lock(&cn->lock);
    for (const map_entry *e = NULL; !unknown && (e = map_next(&cn->directory.peers, e));)
        unknown = e->value && ((const peer *)e->value)->bridge && !((const peer *)e->value)->prefix;
    pthread_mutex_unlock(&cn->lock);
    return unknown;
}

status bridge_learn_prefixes(visit *v, error *err)
{
    if (!any_prefix_unknown(v->connection))
        return OK;
    reply_list configs = {0};
    status rc = ask_admin(v, "@/*/ros2/config", &configs, err);
    for (const kept_reply *r = configs.first; r; r = r->next) {
        char given[ROS_NAME_MAX], prefix[ROS_NAME_MAX];
        error ignored;
        value_text(value_get(reply_json(r), "namespace"), given, sizeof given);
        bool named = name_canonical(span_of(given), prefix, &ignored) == OK;
        pthread_mutex_lock(&v->connection->lock);
        peer *p = peer_of(v, r->key);
        if (p && !p->prefix)
            p->prefix = strdup(named ? prefix : "");
        pthread_mutex_unlock(&v->connection->lock);
    }
    if (rc == ERR_TIMEOUT && configs.first)
        rc = OK;
    reply_list_free(&configs);
    return rc;
}

static const struct {
    const char *member;
    token_kind kind;
    bool action;
} node_lists[] = {
    {"publishers", TOKEN_PUBLISHER, false},   {"subscribers", TOKEN_SUBSCRIBER, false},
    {"service_servers", TOKEN_SERVER, false}, {"service_clients", TOKEN_CLIENT, false},
    {"action_servers", TOKEN_SERVER, true},   {"action_clients", TOKEN_CLIENT, true},
};

typedef struct node_reader {
    visit *visit;
    graph *graph;
    map covered; /* the records for which a node was found */
    const peer *bridge;
    const char *prefix, *node;
} node_reader;

/* Only what has a token is routed; the bridge's allow and deny lists hide the rest. */
static void add_node_end(node_reader *reader, value end, token_kind kind, bool action)
{
    char given[ROS_NAME_MAX], name[3 * ROS_NAME_MAX], type[ROS_NAME_MAX];
    value_text(value_get(end, "name"), given, sizeof given);
    snprintf(name, sizeof name, "%s%s%s", reader->prefix, given,
             action ? action_parts[PART_GOAL].suffix : "");
    value_text(value_get(end, "type"), given, sizeof given);
    const record *r = directory_named(&reader->visit->connection->directory, name);
    while (r && (r->peer != reader->bridge || r->token->kind != kind))
        r = LIST_NEXT(r, same_name);
    const char *shown = NULL;
    if (!r || !scope_has(&reader->visit->scope, r->token, &shown))
        return;
    token t = *r->token;
    if (!action && type_name_expand(span_of(given), "msg", type) && strcmp(type, t.type) != 0)
        t = (token){.kind = kind, .type = type, .hash = ""};
    graph_add_token(reader->graph, &t, shown, reader->node);
    map_entry *entry =
        map_put(&reader->covered, (span){(const char *)&r->serial, sizeof r->serial});
    if (entry)
        entry->value = reader;
}

/* The key is `@/<zid>/ros2/node/<participant>/<node>`. The caller holds the lock. */
static void add_node(node_reader *reader, const char *key, value lists)
{
    const char *participant = strstr(key, "/ros2/node/");
    const char *given = participant ? strchr(participant + strlen("/ros2/node/"), '/') : NULL;
    char name[ROS_NAME_MAX], full[2 * ROS_NAME_MAX];
    error ignored;
    reader->bridge = peer_of(reader->visit, key);
    if (!given || !reader->bridge || name_canonical(span_of(given), name, &ignored))
        return;
    reader->prefix = reader->bridge->prefix ? reader->bridge->prefix : reader->visit->scope.prefix;
    snprintf(full, sizeof full, "%s%s", reader->prefix, name);
    reader->node = scope_strip(&reader->visit->scope, full);
    if (!reader->node)
        return;
    graph_add_node(reader->graph, reader->node);
    for (size_t i = 0; i < COUNT(node_lists); i++)
        for (value_walk w = value_items(value_get(lists, node_lists[i].member)); value_next(&w);)
            add_node_end(reader, w.item, node_lists[i].kind, node_lists[i].action);
}

/* The selector for our bridges' nodes: a fleet's other bridges need not be waited for. */
static const char *nodes_key(visit *v)
{
    const char *zid = NULL;
    pthread_mutex_lock(&v->connection->lock);
    for (const map_entry *e = NULL; (e = map_next(&v->connection->directory.peers, e));) {
        const peer *p = e->value;
        if (p && p->bridge &&
            (!p->prefix || text_starts(p->prefix, v->scope.prefix) ||
             text_starts(v->scope.prefix, p->prefix)))
            zid = zid ? "*" : e->key;
    }
    const char *key = arena_printf(&v->memory, "@/%s/ros2/node/**", zid ? zid : "*");
    pthread_mutex_unlock(&v->connection->lock);
    return key;
}

status bridge_add_nodes(visit *v, graph *g, bool with_ends, error *err)
{
    connection *cn = v->connection;
    reply_list nodes = {0};
    node_reader reader = {.visit = v, .graph = g};
    status rc = bridge_learn_prefixes(v, err);
    if (rc == OK)
        rc = ask_admin(v, nodes_key(v), &nodes, err);
    for (const kept_reply *r = nodes.first; rc == OK && r; r = r->next) {
        value lists = with_ends ? reply_json(r) : (value){0};
        pthread_mutex_lock(&cn->lock);
        add_node(&reader, r->key, lists);
        pthread_mutex_unlock(&cn->lock);
    }
    pthread_mutex_lock(&cn->lock);
    for (const map_entry *e = NULL;
         with_ends && rc == OK && (e = map_next(&cn->directory.records, e));) {
        const record *r = e->value;
        const char *name = NULL;
        if (r && r->token->kind != TOKEN_NODE && scope_has(&v->scope, r->token, &name) &&
            !map_get(&reader.covered, (span){(const char *)&r->serial, sizeof r->serial}))
            graph_add_token(g, r->token, name, "");
    }
    pthread_mutex_unlock(&cn->lock);
    map_free(&reader.covered, NULL);
    reply_list_free(&nodes);
    return rc;
}

status bridge_ask_route(visit *v, const token *publisher, bridge_route *out, error *err)
{
    reply_list routes = {0};
    const char *key =
        arena_printf(&v->memory, "@/%s/ros2/route/topic/pub%s", publisher->zid, publisher->name);
    status rc = unless_timeout(ask_admin(v, key, &routes, err));
    value route = routes.first ? reply_json(routes.first) : (value){0};
    value reader = value_get(route, "dds_reader");
    char guid[8];
    *out = (bridge_route){.idle = reader.kind == VALUE_STRING &&
                                  !*value_text(reader, guid, sizeof guid),
                          .publishers = value_count(value_get(route, "local_nodes"))};
    reply_list_free(&routes);
    return rc;
}

/* The keys of the replies are `@/<zid>/ros2/dds/<participant>/<reader or writer>/<id>/<topic>`. */
static status ask_dds_ends(visit *v, const char *zid, const char *folder, span name,
                           const char *suffix, reply_list *out, error *err)
{
    status rc = bridge_learn_prefixes(v, err);
    if (rc)
        return rc;
    pthread_mutex_lock(&v->connection->lock);
    const peer *p = map_get(&v->connection->directory.peers, span_of(zid));
    size_t skipped = p && p->prefix && strlen(p->prefix) < name.size ? strlen(p->prefix) : 0;
    pthread_mutex_unlock(&v->connection->lock);
    const char *key = arena_printf(&v->memory, "@/%s/ros2/dds/*/*/*/%s%.*s%s", zid, folder,
                                   (int)(name.size - skipped), name.data + skipped, suffix);
    return ask_admin(v, key, out, err);
}

status bridge_ask_hash(visit *v, const char *zid, const char *folder, span name, const char *suffix,
                       char out[ROS_HASH_SIZE], error *err)
{
    reply_list ends = {0};
    status rc = ask_dds_ends(v, zid, folder, name, suffix, &ends, err);
    *out = '\0';
    for (const kept_reply *r = ends.first; r && !*out; r = r->next) {
        buf text = {0};
        for (value_walk w = value_items(value_get(reply_json(r), "qos.user_data")); value_next(&w);)
            buf_add_char(&text, (char)value_int(w.item));
        user_data_hash(buf_span(&text), out);
        buf_free(&text);
    }
    reply_list_free(&ends);
    return rc;
}

/* Whether the server is known to understand the bridge, after noting so if `proven`. */
static bool note_understands(visit *v, const endpoint *server, bool proven)
{
    pthread_mutex_lock(&v->connection->lock);
    record *r = directory_named(&v->connection->directory, server->token.name);
    while (r && r->serial != server->serial)
        r = LIST_NEXT(r, same_name);
    if (r && proven)
        r->understands = true;
    bool understands = r && r->understands;
    pthread_mutex_unlock(&v->connection->lock);
    return understands;
}

/* The bridge puts Cyclone DDS's 16-byte header before a request. Fast DDS reads it as fields. */
status bridge_check_server(visit *v, const endpoint *server, error *err)
{
    if (note_understands(v, server, false))
        return OK;
    const token *t = &server->token;
    reply_list ends = {0};
    status rc = ask_dds_ends(v, t->zid, "rq", span_of(t->name), "Request", &ends, err);
    const kept_reply *r = ends.first;
    while (r && !(strstr(r->key, FAST_DDS_PARTICIPANT) && strstr(r->key, "/reader/")))
        r = r->next;
    if (r)
        rc = error_set(err, ERR_REFUSED,
                       "nothing was sent to %s: its node uses Fast DDS, which misreads the "
                       "requests of zenoh-bridge-ros2dds. Start the node with "
                       "RMW_IMPLEMENTATION=rmw_cyclonedds_cpp, or use --rosbridge",
                       t->name);
    note_understands(v, server, rc == OK && ends.first);
    reply_list_free(&ends);
    return unless_timeout(rc);
}
