/* The link's operations. Each connects, makes one visit and ends it. */
#include "link/zenoh/zenoh_link.h"

#include "base/text.h"
#include "link/zenoh/pool.h"
#include "link/zenoh/visit.h"

#include <stdlib.h>

typedef struct zenoh_link {
    ros_link base;
    link_settings settings;
    pool_slot *slot;
    goal_list goals;
    pthread_mutex_t lock;
    scope scope; /* once known, it never changes */
} zenoh_link;

static scope present_scope(zenoh_link *z)
{
    pthread_mutex_lock(&z->lock);
    scope s = z->scope;
    pthread_mutex_unlock(&z->lock);
    return s;
}

/* The caller ends the visit, whether or not this succeeds. */
static status begin(ros_link *link, call *c, nanos deadline, visit *v, error *err)
{
    zenoh_link *z = (zenoh_link *)link;
    *v = (visit){.settings = &z->settings,
                 .types = pool_types(z->slot),
                 .scope = present_scope(z),
                 .call = c,
                 .deadline = deadline};
    status rc = pool_connect(z->slot, c, deadline, &v->connection, err);
    if (rc || v->scope.known || (rc = scope_choose(v, err)))
        return rc;
    pthread_mutex_lock(&z->lock);
    if (!z->scope.known)
        z->scope = v->scope;
    v->scope = z->scope;
    pthread_mutex_unlock(&z->lock);
    return OK;
}

static status finish(visit *v, status rc)
{
    visit_end(v);
    return rc;
}

static void op_info(ros_link *link, link_info *out)
{
    zenoh_link *z = (zenoh_link *)link;
    scope s = present_scope(z);
    connection *cn = pool_peek(z->slot);
    *out = (link_info){.name = "zenoh",
                       .domain = s.known ? s.domain : z->settings.domain,
                       .connected = cn != NULL,
                       .connected_since = cn ? cn->opened : 0,
                       .sends = FORMAT_CDR,
                       .shows_end_types = true,
                       .qos_can_block = s.flavour == FLAVOUR_BRIDGE,
                       .strips_namespace = s.flavour == FLAVOUR_BRIDGE,
                       .prompt_history = s.known && s.flavour == FLAVOUR_RMW,
                       .shows_joining = s.known && s.flavour == FLAVOUR_RMW,
                       .shows_goal_ids = true};
    if (s.known)
        out->flavour = s.flavour == FLAVOUR_RMW ? "rmw_zenoh" : "ros2dds";
    if (s.flavour == FLAVOUR_BRIDGE)
        out->caveats.unlisted = "See list_topics, and check that the bridge's allow list has it.";
    out->caveats.latched = "It is latched, so if it has ever published, check that the router's "
                           "access rules allow **/@adv/**.";
    out->caveats.large =
        "Zenoh also drops large messages that the network does not take in time: "
        "read a compressed or smaller topic, or raise wait_before_drop on the robot.";
    text_copy(out->address, sizeof out->address, zenoh_endpoint_shown(pool_endpoint(z->slot)));
    connection_release(cn);
}

static status op_connect(ros_link *link, call *c, nanos deadline, error *err)
{
    visit v;
    return finish(&v, begin(link, c, deadline, &v, err));
}

static status op_ping(ros_link *link, call *c, nanos deadline, error *err)
{
    visit v;
    status rc = begin(link, c, deadline, &v, err);
    return finish(&v, rc ? rc : exchange_ping(v.connection, c, deadline, err));
}

static status op_graph(ros_link *link, call *c, unsigned parts, const char *name, nanos deadline,
                       graph **out, error *err)
{
    (void)name; /* the whole graph costs no more than a part */
    visit v;
    status rc = begin(link, c, deadline, &v, err);
    return finish(&v, rc ? rc : visit_graph(&v, parts, out, err));
}

static status op_resolve(ros_link *link, call *c, resolved_name *t, bool to_write, nanos deadline,
                         error *err)
{
    visit v;
    status rc = begin(link, c, deadline, &v, err);
    return finish(&v, rc ? rc : resolve_target(&v, t, to_write, err));
}

static status op_find_type(ros_link *link, call *c, const char *type_name, nanos deadline,
                           const ros_type **out, error *err)
{
    visit v;
    status rc = begin(link, c, deadline, &v, err);
    return finish(&v, rc ? rc : resolve_type_name(&v, type_name, out, err));
}

static status op_subscribe(ros_link *link, call *c, const resolved_name *t, sample_sink sink,
                           nanos deadline, subscription **out, error *err)
{
    visit v;
    status rc = begin(link, c, deadline, &v, err);
    return finish(&v, rc ? rc : subscription_start(&v, t, sink, out, err));
}

static void op_unsubscribe(ros_link *link, subscription *s)
{
    (void)link;
    subscription_end(s);
}

static status op_catch_up(ros_link *link, call *c, subscription *s, nanos deadline, error *err)
{
    (void)link;
    return subscription_catch_up(s, c, deadline, err);
}

static void op_drop(ros_link *link)
{
    pool_drop(((zenoh_link *)link)->slot);
}

static status op_publish(ros_link *link, call *c, const resolved_name *t, span bytes,
                         presend_check clear, nanos deadline, error *err)
{
    visit v;
    status rc = begin(link, c, deadline, &v, err);
    return finish(&v, rc ? rc : publish_bytes(&v, t, bytes, clear, err));
}

static status op_peers(ros_link *link, call *c, const resolved_name *t, nanos deadline,
                       topic_peers *out, error *err)
{
    visit v;
    status rc = begin(link, c, deadline, &v, err);
    return finish(&v, rc ? rc : publish_peers(&v, t, out, err));
}

static status op_call_service(ros_link *link, call *c, const resolved_name *t, span bytes,
                              presend_check clear, nanos deadline, sample **response, error *err)
{
    if (!t->type)
        return error_set(err, ERR_NOT_FOUND, "%s", t->why_no_type.text);
    visit v;
    service_request request = {
        .name = t->name, .suffix = "", .type = t->type, .bytes = bytes, .clear = clear};
    status rc = begin(link, c, deadline, &v, err);
    return finish(&v, rc ? rc : service_call_bytes(&v, request, response, err));
}

static status op_send_goal(ros_link *link, call *c, const resolved_name *t, goal_id id, span json,
                           goal_sink sink, nanos deadline, error *err)
{
    visit v;
    goal_list *goals = &((zenoh_link *)link)->goals;
    status rc = begin(link, c, deadline, &v, err);
    return finish(&v, rc ? rc : action_send(&v, goals, t, id, json, sink, err));
}

static status op_cancel_goal(ros_link *link, call *c, const char *action, const goal_id *id,
                             nanos deadline, cancel_outcome *out, error *err)
{
    visit v;
    status rc = begin(link, c, deadline, &v, err);
    return finish(&v, rc ? rc : action_cancel(&v, action, id, out, err));
}

static status op_goal_result(ros_link *link, call *c, const resolved_name *t, goal_id id,
                             nanos deadline, goal_status *end, sample **result, error *err)
{
    visit v;
    status rc = begin(link, c, deadline, &v, err);
    return finish(&v, rc ? rc : action_result(&v, t, id, end, result, err));
}

static void op_close(ros_link *link)
{
    zenoh_link *z = (zenoh_link *)link;
    action_stop_following(&z->goals);
    pool_let_go(z->slot);
    pthread_mutex_destroy(&z->goals.lock);
    pthread_mutex_destroy(&z->lock);
    free(z);
}

static const link_ops zenoh_ops = {
    .info = op_info,
    .connect = op_connect,
    .ping = op_ping,
    .graph = op_graph,
    .resolve = op_resolve,
    .find_type = op_find_type,
    .subscribe = op_subscribe,
    .unsubscribe = op_unsubscribe,
    .catch_up = op_catch_up,
    .call_service = op_call_service,
    .goal_result = op_goal_result,
    .close = op_close,
};

static const control_ops zenoh_control = {
    .publish = op_publish,
    .peers = op_peers,
    .send_goal = op_send_goal,
    .cancel_goal = op_cancel_goal,
    .drop = op_drop,
};

status zenoh_link_new(const link_settings *settings, zenoh_pool *pool, ros_link **out, error *err)
{
    zenoh_link *z = calloc(1, sizeof *z);
    status rc = z ? pool_hold(pool, settings, &z->slot, err) : error_memory(err);
    if (rc) {
        free(z);
        return rc;
    }
    z->base = (ros_link){&zenoh_ops, &zenoh_control};
    z->settings = *settings;
    pthread_mutex_init(&z->goals.lock, NULL);
    pthread_mutex_init(&z->lock, NULL);
    *out = &z->base;
    return OK;
}
