/* Definitions: from the registry where the hash agrees, and otherwise from the robot's nodes. */
#include "link/zenoh/visit.h"

#include "base/text.h"

#define DESCRIPTION_SERVICE "type_description_interfaces/srv/GetTypeDescription"
/* A node answers only while it spins. */
#define NODE_PATIENCE (2 * SECOND)

enum { NODES_ASKED = 4 };

typedef struct node_list {
    const char *names[NODES_ASKED];
    size_t count;
} node_list;

static status offer_node(visit *v, node_list *nodes, const char *node, error *err)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (strcmp(nodes->names[i], node) == 0)
            return OK;
    endpoints servers = {0};
    status rc = nodes->count < NODES_ASKED
                    ? visit_find(v, node, "/get_type_description", TOKEN_SERVER, &servers, err)
                    : OK;
    if (rc == OK && servers.count &&
        !(nodes->names[nodes->count++] = arena_copy(&v->memory, span_of(node))))
        return error_memory(err);
    return rc;
}

static status offer_bridged_nodes(visit *v, const char *name, node_list *nodes, error *err)
{
    graph *g = NULL;
    status rc = visit_graph(v, GRAPH_ALL, &g, err);
    if (rc)
        return rc;
    const graph_entry *entry = graph_find(g, NAME_TOPIC, name);
    for (size_t i = 0; rc == OK && entry && i < entry->providers + entry->users; i++)
        rc = offer_node(v, nodes, entry->ends[i].node, err);
    graph_release(g);
    return rc;
}

/* The nodes that use an endpoint's type on its name, and can describe it. */
static status find_nodes(visit *v, const token *t, node_list *nodes, error *err)
{
    const char *name = scope_strip(&v->scope, t->name);
    if (t->flavour == FLAVOUR_BRIDGE)
        return offer_bridged_nodes(v, name, nodes, err);
    status rc = OK;
    for (int kind = TOKEN_PUBLISHER; rc == OK && kind <= TOKEN_CLIENT; kind++) {
        endpoints ends = {0};
        rc = visit_find(v, name, "", (token_kind)kind, &ends, err);
        for (size_t i = 0; rc == OK && i < ends.count; i++)
            if (strcmp(ends.items[i].token.hash, t->hash) == 0)
                rc = offer_node(v, nodes, ends.items[i].token.node, err);
    }
    return rc;
}

static status ask_node(visit *v, const char *node, type_query wanted, const ros_type **out,
                       error *err)
{
    service_request request = {
        .name = arena_printf(&v->memory, "%s/get_type_description", node),
        .suffix = "",
        .preferred = "successful",
    };
    const char *json = arena_printf(
        &v->memory, "{\"type_name\":\"%s\",\"type_hash\":\"%s\",\"include_type_sources\":true}",
        wanted.name, wanted.hash);
    if (!request.name || !json)
        return error_memory(err);
    sample *response = NULL;
    value content;
    nanos deadline = v->deadline;
    v->deadline = visit_step(v, NODE_PATIENCE);
    status rc =
        registry_find(v->types, (type_query){.name = DESCRIPTION_SERVICE}, &request.type, err);
    if (rc == OK)
        rc = service_call_json(v, request, span_of(json), &response, &content, err);
    v->deadline = deadline;
    char reason[200];
    if (rc == OK && !value_bool(value_get(content, "successful")))
        rc = error_set(err, ERR_REMOTE, "%s says: %s", node,
                       value_text(value_get(content, "failure_reason"), reason, sizeof reason));
    if (rc == OK)
        rc = registry_learn_description(v->types, content, wanted.hash, out, err);
    sample_free(response);
    return rc;
}

static status ask_nodes(visit *v, const node_list *nodes, type_query wanted, const ros_type **out,
                        error *err)
{
    status rc = error_set(err, ERR_UNSUPPORTED, "its node has no get_type_description service");
    for (size_t i = 0; rc && !is_fatal(rc) && i < nodes->count; i++)
        rc = ask_node(v, nodes->names[i], wanted, out, err);
    return rc;
}

static status learn_by_hash(visit *v, const token *t, const ros_type **out, error *err)
{
    type_query wanted = {.name = t->type, .hash = t->hash};
    if (registry_find(v->types, wanted, out, err) == OK)
        return OK;
    node_list nodes = {0};
    status rc = find_nodes(v, t, &nodes, err);
    if (rc == OK)
        rc = ask_nodes(v, &nodes, wanted, out, err);
    if (rc == OK || is_fatal(rc))
        return rc;
    return error_set(err, ERR_NOT_FOUND,
                     "no known definition of %s has the robot's hash, and the robot did not give "
                     "its own (%s). Give it with --types DIR",
                     t->type, err->text);
}

/* A DDS topic behind a bridged service or action, and the way to its type. */
typedef struct dds_part {
    const char *folder, *suffix, *outer, *inner;
} dds_part;

static const dds_part dds_service[] = {
    {"rq", "Request", "request_message", NULL},
    {"rr", "Reply", "response_message", NULL},
    {0},
};

static const dds_part dds_action[] = {
    {"rq", "/_action/send_goalRequest", "send_goal_service", "request_message"},
    {"rr", "/_action/get_resultReply", "get_result_service", "response_message"},
    {"rt", "/_action/feedback", "feedback_message", NULL},
    {0},
};

static bool has_hashes(const ros_type *type, const dds_part *parts, char hashes[][ROS_HASH_SIZE])
{
    for (size_t i = 0; parts[i].folder; i++) {
        const ros_type *part = type_part(type, parts[i].outer);
        if (parts[i].inner)
            part = type_part(part, parts[i].inner);
        if (!part || (*hashes[i] && strcmp(part->hash, hashes[i]) != 0))
            return false;
    }
    return true;
}

/* A bridge's tokens have no hash for services and actions, but its DDS endpoints have. */
static status choose_variant(visit *v, const token *t, const char *type_name, const ros_type **out,
                             error *err)
{
    static const char *const distros[] = {NULL, "jazzy", "kilted", "lyrical", "humble"};
    bool action = strcmp(type_name, t->type) != 0;
    const dds_part *parts = action ? dds_action : dds_service;
    span name = span_of(t->name);
    name.size -= action ? strlen(action_parts[PART_GOAL].suffix) : 0;
    char hashes[COUNT(dds_action)][ROS_HASH_SIZE] = {0};
    status rc = OK;
    for (size_t i = 0; rc == OK && parts[i].folder; i++)
        rc = bridge_ask_hash(v, t->zid, parts[i].folder, name, parts[i].suffix, hashes[i], err);
    for (size_t i = 0; rc == OK && i < COUNT(distros); i++) {
        type_query wanted = {.name = type_name, .distro = distros[i]};
        if (registry_find(v->types, wanted, out, err) == OK && has_hashes(*out, parts, hashes))
            return OK;
    }
    return rc ? rc
              : error_set(err, ERR_NOT_FOUND,
                          "the robot's %s differs from every definition that rosgate has, and a "
                          "bridge cannot fetch it. Give the robot's own with --types DIR",
                          type_name);
}

/* Keeps `type`, unless it is NULL, with t's token, and gives the one that is kept there. */
static const ros_type *keep_checked(visit *v, const token *t, const ros_type *type)
{
    pthread_mutex_lock(&v->connection->lock);
    record *r = directory_named(&v->connection->directory, t->name);
    while (r && (r->token->kind != t->kind || strcmp(r->token->zid, t->zid) != 0 ||
                 strcmp(r->token->type, t->type) != 0))
        r = LIST_NEXT(r, same_name);
    if (r && type)
        r->checked = type;
    type = r ? r->checked : NULL;
    pthread_mutex_unlock(&v->connection->lock);
    return type;
}

static status learn_by_name(visit *v, const token *t, const char *type_name, const ros_type **out,
                            error *err)
{
    bool served = t->flavour == FLAVOUR_BRIDGE && t->kind > TOKEN_SUBSCRIBER;
    if (served && (*out = keep_checked(v, t, NULL)))
        return OK;
    bool humble = t->flavour == FLAVOUR_RMW || scope_lacks_hashes(v);
    type_query wanted = {.name = type_name, .distro = humble ? "humble" : NULL};
    status rc = registry_find(v->types, wanted, out, err);
    if (rc == OK && served && !humble)
        rc = choose_variant(v, t, type_name, out, err);
    if (rc == OK && served)
        keep_checked(v, t, *out);
    return rc;
}

status learn_type(visit *v, const token *t, const ros_type **out, error *err)
{
    status rc = *t->hash ? learn_by_hash(v, t, out, err) : learn_by_name(v, t, t->type, out, err);
    if (rc)
        *out = NULL;
    return rc;
}

/* The types of an action's first three parts, each by the hash in its own token. */
static status learn_parts(visit *v, const token *send_goal, const ros_type *parts[3], error *err)
{
    size_t size = strlen(send_goal->name) - strlen(action_parts[PART_GOAL].suffix);
    const char *action = arena_copy(&v->memory, (span){send_goal->name, size});
    status rc = action ? learn_type(v, send_goal, &parts[PART_GOAL], err) : error_memory(err);
    for (int i = PART_RESULT; rc == OK && i <= PART_FEEDBACK; i++) {
        endpoints ends;
        token_kind kind = action_parts[i].kind;
        if (send_goal->kind == TOKEN_CLIENT)
            kind = kind == TOKEN_SERVER ? TOKEN_CLIENT : TOKEN_SUBSCRIBER;
        rc = visit_find(v, action, action_parts[i].suffix, kind, &ends, err);
        if (rc == OK && ends.count == 0)
            rc = error_set(err, ERR_NOT_FOUND,
                           "%s has no %s, as while its server starts or stops; try again", action,
                           action_parts[i].suffix + 1);
        if (rc == OK)
            rc = learn_type(v, &ends.items[0].token, &parts[i], err);
    }
    return rc;
}

status learn_action(visit *v, const token *send_goal, const ros_type **out, error *err)
{
    char name[ROS_NAME_MAX];
    size_t size = strlen(send_goal->type) - strlen(action_parts[PART_GOAL].type);
    text_copy(name, sizeof name, (span){send_goal->type, size});
    if (!*send_goal->hash)
        return learn_by_name(v, send_goal, name, out, err);
    const ros_type *parts[3] = {0}, *whole = NULL;
    type_query first_part = {.name = send_goal->type, .hash = send_goal->hash};
    bool known = registry_find(v->types, first_part, &whole, err) == OK;
    status rc = learn_parts(v, send_goal, parts, err);
    if (rc)
        return rc;
    const ros_type *goal = type_part(type_part(parts[PART_GOAL], "request_message"), "goal");
    const ros_type *result = type_part(type_part(parts[PART_RESULT], "response_message"), "result");
    const ros_type *feedback = type_part(parts[PART_FEEDBACK], "feedback");
    if (!goal || !result || !feedback)
        return error_set(err, ERR_DATA, "the endpoints of %s are not those of an action", name);
    if ((rc = registry_make_action(v->types, name, goal, result, feedback, out, err)))
        return rc;
    /* Constants, such as error codes, come only with the text of the whole action. */
    type_query wanted = {.name = name, .hash = (*out)->hash};
    node_list nodes = {0};
    if (!known && (rc = find_nodes(v, send_goal, &nodes, err)) == OK)
        rc = ask_nodes(v, &nodes, wanted, &whole, err);
    if (registry_find(v->types, wanted, &whole, &(error){0}) == OK)
        *out = whole;
    return is_fatal(rc) ? rc : OK;
}
