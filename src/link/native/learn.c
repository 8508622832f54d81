/* Definitions: from the registry where the hash agrees, and otherwise from the robot's nodes. */
#include "link/native/operation.h"

#include "base/text.h"

#define DESCRIPTION_SERVICE "type_description_interfaces/srv/GetTypeDescription"
/* A node answers only while it spins. */
#define NODE_PATIENCE (2 * SECOND)

enum { NODES_ASKED = 4 };

typedef struct node_list {
    const char *names[NODES_ASKED];
    size_t count;
} node_list;

static status offer_node(op_context *op, node_list *nodes, const char *node, error *err)
{
    for (size_t i = 0; i < nodes->count; i++)
        if (strcmp(nodes->names[i], node) == 0)
            return OK;
    endpoint_list servers = {0};
    status rc = nodes->count < NODES_ASKED
                    ? op_find(op, node, "/get_type_description", END_SERVER, &servers, err)
                    : OK;
    if (rc == OK && servers.count &&
        !(nodes->names[nodes->count++] = arena_copy(&op->memory, span_of(node))))
        return error_memory(err);
    return rc;
}

static status offer_bridged_nodes(op_context *op, const char *name, node_list *nodes, error *err)
{
    graph *g = NULL;
    status rc = op_graph(op, GRAPH_ALL, NULL, &g, err);
    if (rc)
        return rc;
    const graph_entry *entry = graph_find(g, NAME_TOPIC, name);
    for (size_t i = 0; rc == OK && entry && i < entry->providers + entry->users; i++)
        rc = offer_node(op, nodes, entry->ends[i].node, err);
    graph_release(g);
    return rc;
}

/* The nodes that use an endpoint's type on its name, and can describe it. */
static status find_nodes(op_context *op, const ros_endpoint *e, node_list *nodes, error *err)
{
    const char *name = scope_strip(&op->scope, e->name);
    if (op->scope.bridged)
        return offer_bridged_nodes(op, name, nodes, err);
    status rc = OK;
    for (int kind = END_PUBLISHER; rc == OK && kind <= END_CLIENT; kind++) {
        endpoint_list ends = {0};
        rc = op_find(op, name, "", (end_kind)kind, &ends, err);
        for (size_t i = 0; rc == OK && i < ends.count; i++)
            if (*ends.items[i].node && strcmp(ends.items[i].hash, e->hash) == 0)
                rc = offer_node(op, nodes, ends.items[i].node, err);
    }
    return rc;
}

static status ask_node(op_context *op, const char *node, type_query wanted, const ros_type **out,
                       error *err)
{
    service_request request = {
        .name = arena_printf(&op->memory, "%s/get_type_description", node),
        .suffix = "",
        .preferred = "successful",
    };
    const char *json = arena_printf(
        &op->memory, "{\"type_name\":\"%s\",\"type_hash\":\"%s\",\"include_type_sources\":true}",
        wanted.name, wanted.hash);
    if (!request.name || !json)
        return error_memory(err);
    sample *response = NULL;
    value content;
    nanos deadline = op->deadline;
    op->deadline = op_step(op, NODE_PATIENCE);
    status rc = registry_find(op->transport->types, (type_query){.name = DESCRIPTION_SERVICE},
                              &request.type, err);
    if (rc == OK)
        rc = service_call_json(op, request, span_of(json), &response, &content, err);
    op->deadline = deadline;
    char reason[200];
    if (rc == OK && !value_bool(value_get(content, "successful")))
        rc = error_set(err, ERR_REMOTE, "%s says: %s", node,
                       value_text(value_get(content, "failure_reason"), reason, sizeof reason));
    if (rc == OK)
        rc = registry_learn_description(op->transport->types, content, wanted.hash, out, err);
    sample_free(response);
    return rc;
}

static status ask_nodes(op_context *op, const node_list *nodes, type_query wanted,
                        const ros_type **out, error *err)
{
    status rc = error_set(err, ERR_UNSUPPORTED, "its node has no get_type_description service");
    for (size_t i = 0; rc && !is_fatal(rc) && i < nodes->count; i++)
        rc = ask_node(op, nodes->names[i], wanted, out, err);
    return rc;
}

static status learn_by_hash(op_context *op, const ros_endpoint *e, const ros_type **out, error *err)
{
    type_query wanted = {.name = e->type, .hash = e->hash};
    if (registry_find(op->transport->types, wanted, out, err) == OK)
        return OK;
    node_list nodes = {0};
    /* DDS names an endpoint's node a moment after the endpoint. */
    bool unnamed = op->scope.over_dds && !op->scope.bridged && e->serial && !*e->node;
    status rc = unnamed ? op->transport->ops->endpoints(op, 0, err) : OK;
    if (rc == OK && (rc = find_nodes(op, e, &nodes, err)) == OK)
        rc = ask_nodes(op, &nodes, wanted, out, err);
    if (rc == OK || is_fatal(rc))
        return rc;
    return error_set(err, ERR_NOT_FOUND,
                     "no known definition of %s has the robot's hash, and the robot did not give "
                     "its own (%s). Give it with --types DIR",
                     e->type, err->text);
}

/* A message of a service or an action whose hash DDS shows, and the way to its type. */
typedef struct hashed_part {
    const action_part *of_action; /* NULL for a service */
    bool response;
    const char *outer, *inner;
} hashed_part;

static const hashed_part service_messages[] = {
    {NULL, false, "request_message", NULL},
    {NULL, true, "response_message", NULL},
    {0},
};

static const hashed_part action_messages[] = {
    {&action_parts[PART_GOAL], false, "send_goal_service", "request_message"},
    {&action_parts[PART_RESULT], true, "get_result_service", "response_message"},
    {&action_parts[PART_FEEDBACK], false, "feedback_message", NULL},
    {0},
};

/* The endpoint of another part of an action, on the same side as send_goal. */
static status find_part(op_context *op, const ros_endpoint *send_goal, const action_part *part,
                        const ros_endpoint **out, error *err)
{
    const char *name = scope_strip(&op->scope, send_goal->name);
    size_t size = strlen(name) - strlen(action_parts[PART_GOAL].suffix);
    const char *action = arena_copy(&op->memory, (span){name, size});
    end_kind kind = part->kind;
    if (send_goal->kind == END_CLIENT)
        kind = kind == END_SERVER ? END_CLIENT : END_SUBSCRIBER;
    endpoint_list ends = {0};
    status rc = action ? op_find(op, action, part->suffix, kind, &ends, err) : error_memory(err);
    if (rc == OK && ends.count == 0)
        return error_set(err, ERR_NOT_FOUND,
                         "%s has no %s, as while its server starts or stops; try again", action,
                         part->suffix + 1);
    *out = ends.items;
    return rc;
}

static status read_part_hash(op_context *op, const ros_endpoint *e, const hashed_part *part,
                             char out[ROS_HASH_SIZE], error *err)
{
    status rc = part->of_action ? find_part(op, e, part->of_action, &e, err) : OK;
    if (rc || op->scope.bridged)
        return rc ? rc : op->transport->ops->ask_hash(op, e, part->response, out, err);
    const char *of_service = part->response ? e->response_hash : e->request_hash;
    text_copy(out, ROS_HASH_SIZE, span_of(endpoint_is_topic(e) ? e->hash : of_service));
    return OK;
}

static bool has_hashes(const ros_type *type, const hashed_part *parts, char hashes[][ROS_HASH_SIZE])
{
    for (size_t i = 0; parts[i].outer; i++) {
        const ros_type *part = type_part(type, parts[i].outer);
        if (parts[i].inner)
            part = type_part(part, parts[i].inner);
        if (!part || (*hashes[i] && strcmp(part->hash, hashes[i]) != 0))
            return false;
    }
    return true;
}

/* A node describes a service or an action only by the hash of the whole, which DDS does not show.
 */
static status choose_variant(op_context *op, const ros_endpoint *e, const char *type_name,
                             const ros_type **out, error *err)
{
    static const char *const distros[] = {NULL, "jazzy", "kilted", "lyrical", "humble"};
    const hashed_part *parts = strcmp(type_name, e->type) ? action_messages : service_messages;
    char hashes[COUNT(action_messages)][ROS_HASH_SIZE] = {0};
    status rc = OK;
    for (size_t i = 0; rc == OK && parts[i].outer; i++)
        rc = read_part_hash(op, e, &parts[i], hashes[i], err);
    for (size_t i = 0; rc == OK && i < COUNT(distros); i++) {
        type_query wanted = {.name = type_name, .distro = distros[i]};
        if (registry_find(op->transport->types, wanted, out, err) == OK &&
            has_hashes(*out, parts, hashes))
            return OK;
    }
    return rc ? rc
              : error_set(
                    err, ERR_NOT_FOUND,
                    "the robot's %s differs from every definition that rosgate has, and a "
                    "node on DDS cannot be asked for it. Give the robot's own with --types DIR",
                    type_name);
}

/* Keeps `type`, unless it is NULL, with e's record, and gives the one that is kept there. */
static const ros_type *keep_checked(op_context *op, const ros_endpoint *e, const ros_type *type)
{
    pthread_mutex_lock(&op->directory->lock);
    record *r = directory_record(op->directory, e);
    if (r && type)
        r->checked = type;
    type = r ? r->checked : NULL;
    pthread_mutex_unlock(&op->directory->lock);
    return type;
}

static status learn_by_name(op_context *op, const ros_endpoint *e, const char *type_name,
                            const ros_type **out, error *err)
{
    bool served = op->scope.over_dds && !endpoint_is_topic(e);
    if (served && (*out = keep_checked(op, e, NULL)) && strcmp((*out)->name, type_name) == 0)
        return OK;
    bool humble = !op->scope.over_dds || op_lacks_hashes(op);
    type_query wanted = {.name = type_name, .distro = humble ? "humble" : NULL};
    status rc = registry_find(op->transport->types, wanted, out, err);
    if (rc == OK && served && !humble)
        rc = choose_variant(op, e, type_name, out, err);
    if (rc == OK && served)
        keep_checked(op, e, *out);
    return rc;
}

status learn_type(op_context *op, const ros_endpoint *e, const ros_type **out, error *err)
{
    status rc = *e->hash ? learn_by_hash(op, e, out, err) : learn_by_name(op, e, e->type, out, err);
    if (rc)
        *out = NULL;
    return rc;
}

/* The types of an action's first three parts, each by the hash of its own endpoint. */
static status learn_parts(op_context *op, const ros_endpoint *send_goal, const ros_type *parts[3],
                          error *err)
{
    status rc = learn_type(op, send_goal, &parts[PART_GOAL], err);
    for (int i = PART_RESULT; rc == OK && i <= PART_FEEDBACK; i++) {
        const ros_endpoint *e = NULL;
        if ((rc = find_part(op, send_goal, &action_parts[i], &e, err)) == OK)
            rc = learn_type(op, e, &parts[i], err);
    }
    return rc;
}

status learn_action(op_context *op, const ros_endpoint *send_goal, const ros_type **out, error *err)
{
    char name[ROS_NAME_MAX];
    size_t size = strlen(send_goal->type) - strlen(action_parts[PART_GOAL].type);
    text_copy(name, sizeof name, (span){send_goal->type, size});
    if (!*send_goal->hash)
        return learn_by_name(op, send_goal, name, out, err);
    const ros_type *parts[3] = {0}, *whole = NULL;
    type_query first_part = {.name = send_goal->type, .hash = send_goal->hash};
    bool known = registry_find(op->transport->types, first_part, &whole, err) == OK;
    status rc = learn_parts(op, send_goal, parts, err);
    if (rc)
        return rc;
    const ros_type *goal = type_part(type_part(parts[PART_GOAL], "request_message"), "goal");
    const ros_type *result = type_part(type_part(parts[PART_RESULT], "response_message"), "result");
    const ros_type *feedback = type_part(parts[PART_FEEDBACK], "feedback");
    if (!goal || !result || !feedback)
        return error_set(err, ERR_DATA, "the endpoints of %s are not those of an action", name);
    if ((rc = registry_make_action(op->transport->types, name, goal, result, feedback, out, err)))
        return rc;
    /* Constants, such as error codes, come only with the text of the whole action. */
    type_query wanted = {.name = name, .hash = (*out)->hash};
    node_list nodes = {0};
    if (!known && (rc = find_nodes(op, send_goal, &nodes, err)) == OK)
        rc = ask_nodes(op, &nodes, wanted, &whole, err);
    if (registry_find(op->transport->types, wanted, &whole, &(error){0}) == OK)
        *out = whole;
    return is_fatal(rc) ? rc : OK;
}
