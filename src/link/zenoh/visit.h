/* What the operations of the Zenoh link share. Nothing outside link/zenoh/ includes this. */
#pragma once

#include "link/link.h"
#include "link/zenoh/exchange.h"

/* The part of a Zenoh network that is one robot. */
typedef struct scope {
    bool known; /* false until ROS was seen; until then nothing is in it */
    zenoh_flavour flavour;
    int domain;                /* -1 on a bridge */
    char prefix[ROS_NAME_MAX]; /* what a bridge puts before each name, or "" */
} scope;

/* One operation on one robot, on one thread. */
typedef struct visit {
    connection *connection;
    const link_settings *settings;
    type_registry *types;
    scope scope;
    call *call;
    nanos deadline;
    arena memory;
} visit;

/* A visit to the same robot, for another thread and another call. */
visit visit_fork(const visit *v, call *c);

/* Releases the connection and the memory. */
void visit_end(visit *v);

/* A deadline for a step that may go unanswered: `patience` ahead, and well before the visit's. */
nanos visit_step(const visit *v, nanos patience);

/* The code of such a step, with a time-out taken as success. */
static inline status unless_timeout(status rc)
{
    return rc == ERR_TIMEOUT ? OK : rc;
}

/* Chooses v->scope from the settings and the tokens. It stays unknown if there are none. */
status scope_choose(visit *v, error *err);

/* Whether a token is in the scope, and if so, in *name, its name there. name may be NULL. */
bool scope_has(const scope *s, const token *t, const char **name);

/* A name without the scope's prefix, or NULL if it lies outside. */
const char *scope_strip(const scope *s, const char *name);

/* Whether the robot's topics carry no type hashes, as on Humble. */
bool scope_lacks_hashes(visit *v);

/* ERR_NOT_FOUND, with the reason, if the scope is unknown. */
status scope_require(const visit *v, error *err);

/* A copy of a token, in the visit's memory. */
typedef struct endpoint {
    token token;
    uint64_t serial;
} endpoint;

typedef struct endpoints {
    endpoint *items; /* oldest first */
    size_t count;
} endpoints;

/* Copies a record. The caller holds the lock, and checks v->memory for failure. */
endpoint visit_copy(visit *v, const record *r);

/* The endpoints of one kind on name + suffix. */
status visit_find(visit *v, const char *name, const char *suffix, token_kind kind, endpoints *out,
                  error *err);

/* A token of our own. Its name is NULL when out of memory, which the two below pass on. */
token visit_own_token(visit *v, token_kind kind, const char *name, const char *type,
                      const char *hash);

/* The key of a token's endpoint, or NULL. */
const char *visit_key(visit *v, const token *t);

/* Numbers one of our rmw_zenoh tokens and gives its text, or NULL. Declares our node first. */
const char *visit_token_text(visit *v, token t);

/* snapshot.c: as link_ops.graph. */
status visit_graph(visit *v, unsigned parts, graph **out, error *err);

/* Adds a token's endpoint to a graph under `name`, or its action, or nothing if it is hidden. */
void graph_add_token(graph *g, const token *t, const char *name, const char *node);

/* bridge.c: learns the namespace of each bridge that has not told it yet. */
status bridge_learn_prefixes(visit *v, error *err);

/* Adds the nodes behind the bridges to a graph, and if `with_ends` their endpoints. */
status bridge_add_nodes(visit *v, graph *g, bool with_ends, error *err);

/* What a bridge says of the route of a topic that is published behind it. */
typedef struct bridge_route {
    bool idle;         /* it is known not to be reading the topic, so its cache may be old */
    size_t publishers; /* 0 if unknown */
} bridge_route;

status bridge_ask_route(visit *v, const token *publisher, bridge_route *out, error *err);

/* The hash on DDS topic `<folder><ROS name><suffix>` behind a bridge, or "" if it shows none. */
status bridge_ask_hash(visit *v, const char *zid, const char *folder, span name, const char *suffix,
                       char out[ROS_HASH_SIZE], error *err);

/* ERR_REFUSED for a server behind a bridge that would misread the bridge's request. */
status bridge_check_server(visit *v, const endpoint *server, error *err);

/* layout.c: the attachment layout that all receivers with the key of `like` take. */
status layout_choose(visit *v, endpoints receivers, const token *like, attachment_layout *out,
                     error *err);

/* Notes the layout of a sample's sender. */
void layout_observe(connection *cn, const z_loaned_sample_t *s);

/* service.c */
typedef struct service_request {
    const char *name, *suffix; /* together, the service */
    const ros_type *type;
    span bytes;
    /* With several servers, a response in which this member is neither zero nor empty wins. */
    const char *preferred;
    presend_check clear;
    bool urgent;
    bool stops;   /* it is a cancel, which waits for no check of the server */
    bool lasting; /* it starts something, so a lost answer is ERR_LINK_LOST */
} service_request;

/* As link_ops.call_service. */
status service_call_bytes(visit *v, service_request request, sample **response, error *err);

/* The same with a request given as JSON. Also opens the response. */
status service_call_json(visit *v, service_request request, span json, sample **response,
                         value *content, error *err);

/* resolve.c: as link_ops.resolve and link_ops.find_type. */
status resolve_target(visit *v, resolved_name *t, bool to_write, error *err);
status resolve_type_name(visit *v, const char *type_name, const ros_type **out, error *err);

/* learn.c: the definition of an endpoint's type, from the registry or from the robot. */
status learn_type(visit *v, const token *t, const ros_type **out, error *err);

/* The same for the whole action to which a send_goal endpoint belongs. */
status learn_action(visit *v, const token *send_goal, const ros_type **out, error *err);

/* Whether a failure ends the operation, as opposed to leaving it without a definition. */
static inline bool is_fatal(status rc)
{
    return rc == ERR_CANCELLED || rc == ERR_LINK_LOST || rc == ERR_SYSTEM;
}

/* subscribe.c: as link_ops.subscribe and link_ops.unsubscribe. */
status subscription_start(visit *v, const resolved_name *t, sample_sink sink, subscription **out,
                          error *err);
void subscription_end(subscription *s);
status subscription_catch_up(subscription *s, call *c, nanos deadline, error *err);

/* publish.c: as link_ops.publish and link_ops.audience. */
status publish_bytes(visit *v, const resolved_name *t, span bytes, presend_check clear, error *err);
status publish_peers(visit *v, const resolved_name *t, topic_peers *out, error *err);

/* action.c: the goals that a link follows. Start from {0} and initialise the lock. */
typedef struct goal_list {
    pthread_mutex_t lock;
    struct followed_goal *first;
} goal_list;

/* As link_ops.send_goal, cancel_goal and goal_result. */
status action_send(visit *v, goal_list *goals, const resolved_name *t, goal_id id, span goal,
                   goal_sink sink, error *err);
status action_cancel(visit *v, const char *action, const goal_id *id, cancel_outcome *out,
                     error *err);
status action_result(visit *v, const resolved_name *t, goal_id id, goal_status *end,
                     sample **result, error *err);

/* Stops following every goal. */
void action_stop_following(goal_list *goals);
