/* What the files of link/native/ share. Nothing outside that folder includes this. */
#pragma once

#include "link/native/transport.h"

/* Whether a failure ends the operation, as opposed to leaving it without a definition. */
static inline bool is_fatal(status rc)
{
    return rc == ERR_CANCELLED || rc == ERR_LINK_LOST || rc == ERR_SYSTEM;
}

/* operation.c: asks the transport for the scope. That no robot is in sight is no error. */
status op_locate(op_context *op, error *err);

/* ERR_NOT_FOUND, with the reason, if the scope is unknown. */
status op_require_robot(const op_context *op, error *err);

/* Whether the robot's topics carry no type hashes, as on Humble. */
bool op_lacks_hashes(op_context *op);

/* Whether the middleware would hand e a message or a request of that type and hash. */
bool scope_delivers(const scope *s, const ros_endpoint *e, const char *type, const char *hash);

/* graph.c: as link_ops.graph. */
status op_graph(op_context *op, unsigned parts, const char *name, graph **out, error *err);

/* service.c */
typedef struct service_request {
    const char *name, *suffix; /* together, the service */
    const ros_type *type;
    span bytes;
    /* With several servers, a response in which this member is neither zero nor empty wins. */
    const char *preferred;
    presend_check clear;
    request_purpose purpose;
} service_request;

/* A request that has been sent. The fields are private, and it must stay where it is. */
typedef struct service_call {
    service_request request;
    const transport_ops *ops;
    pending_request *pending;
    bool bridged, dropped;
    sample *best;
} service_call;

/* Sends a request, whose answer is wanted until `expires`. Unless it fails, finish the call. */
status service_start(op_context *op, service_request request, nanos expires, service_call *out,
                     error *err);

/* Waits for the response, which the caller frees, and ends the call. Any one thread. */
status service_finish(service_call *sent, call *c, sample **response, error *err);

/* The error for a request that was sent, and not answered in time. */
status service_report_timeout(const char *name, bool bridged, error *err);

/* Both steps, as link_ops.call_service. */
status service_call_bytes(op_context *op, service_request request, sample **response, error *err);

/* The same with a request given as JSON. Also opens the response. */
status service_call_json(op_context *op, service_request request, span json, sample **response,
                         value *content, error *err);

/* resolve.c: as link_ops.resolve and link_ops.find_type. */
status resolve_name(op_context *op, resolved_name *t, bool to_write, error *err);
status resolve_type_name(op_context *op, const char *type_name, const ros_type **out, error *err);

/* learn.c: as learn_type, for the whole action to which a send_goal endpoint belongs. */
status learn_action(op_context *op, const ros_endpoint *send_goal, const ros_type **out,
                    error *err);

/* subscribe.c: as link_ops.subscribe, unsubscribe and catch_up. */
status subscription_start(op_context *op, const resolved_name *t, sample_sink sink,
                          subscription **out, error *err);
void subscription_end(subscription *s);
status subscription_catch_up(subscription *s, call *c, nanos deadline, error *err);

/* publish.c: as control_ops.publish and control_ops.peers. */
status publish_bytes(op_context *op, const resolved_name *t, span bytes, presend_check clear,
                     error *err);
status publish_peers(op_context *op, const resolved_name *t, topic_peers *out, error *err);

/* action.c: the goals that a link follows. Start from {0} and initialise the lock. */
typedef struct goal_list {
    pthread_mutex_t lock;
    waitlist changed;
    LIST_HEAD(, followed_goal) goals;
} goal_list;

/* As control_ops.send_goal, control_ops.cancel_goal and link_ops.goal_result. */
status action_send(op_context *op, goal_list *list, const resolved_name *t, goal_id id, span goal,
                   goal_sink sink, error *err);
status action_cancel(op_context *op, goal_list *list, const char *action, const goal_id *id,
                     cancel_outcome *out, error *err);
status action_result(op_context *op, const resolved_name *t, goal_id id, goal_status *end,
                     sample **result, error *err);

/* Stops following every goal, and waits for their sinks to finish. */
void action_stop_following(goal_list *list);
