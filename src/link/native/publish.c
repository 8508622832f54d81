/* Publishing, and who hears it. */
#include "link/native/operation.h"

#include "base/text.h"

static bool understands(const scope *s, const ros_endpoint *subscriber, const resolved_name *t)
{
    return strcmp(subscriber->type, t->type_name) == 0 &&
           (strcmp(subscriber->hash, t->hash) == 0 ||
            (s->over_dds && (!*subscriber->hash || !*t->hash)));
}

status publish_bytes(op_context *op, const resolved_name *t, span bytes, presend_check clear,
                     error *err)
{
    endpoint_list subscribers;
    if (!*t->type_name)
        return error_set(err, ERR_INPUT, "the type of %s is unknown; give msg_type", t->name);
    status rc = op_require_robot(op, err);
    if (rc || (rc = op_find(op, t->name, "", END_SUBSCRIBER, &subscribers, err)))
        return rc;
    /* A message in another definition can end a subscriber. */
    for (const ros_endpoint *e = subscribers.items; e < subscribers.items + subscribers.count; e++)
        if (scope_delivers(&op->scope, e, t->type_name, t->hash) && !understands(&op->scope, e, t))
            return error_set(err, ERR_REFUSED,
                             "nothing was sent: the subscriber of %s takes %s, in a definition "
                             "that differs from this %s. Leave the type out to use the robot's",
                             t->name, e->type, t->type_name);
    ros_endpoint ours = op_own_endpoint(op, END_PUBLISHER, t->name, t->type_name, t->hash);
    if (!ours.name)
        return error_memory(err);
    return op->transport->ops->publish(op, &ours, subscribers, bytes, clear, err);
}

/* A bridge has one endpoint for all the nodes at an end, so ask it for them. */
static status count_bridged(op_context *op, const resolved_name *t, topic_peers *out, error *err)
{
    graph *g = NULL;
    status rc = op_graph(op, GRAPH_ALL, NULL, &g, err);
    const graph_entry *entry = rc ? NULL : graph_find(g, NAME_TOPIC, t->name);
    for (size_t i = 0; entry && i < entry->users; i++)
        out->subscribers += strcmp(entry->ends[entry->providers + i].type, t->type_name) == 0;
    if (entry && entry->providers) {
        out->publishers = (int)entry->providers;
        text_copy(out->publisher, sizeof out->publisher, span_of(entry->ends->node));
    }
    graph_release(g);
    return rc;
}

status publish_peers(op_context *op, const resolved_name *t, topic_peers *out, error *err)
{
    *out = (topic_peers){0};
    status rc = op->transport->ops->flush(op, t->name, err);
    if (rc || op->scope.bridged)
        return rc ? rc : count_bridged(op, t, out, err);
    endpoint_list subscribers, publishers;
    if ((rc = op_find(op, t->name, "", END_SUBSCRIBER, &subscribers, err)) ||
        (rc = op_find(op, t->name, "", END_PUBLISHER, &publishers, err)))
        return rc;
    for (size_t i = 0; i < subscribers.count; i++)
        out->subscribers += understands(&op->scope, &subscribers.items[i], t);
    if (subscribers.count)
        out->last_joined = subscribers.items[subscribers.count - 1].serial + 1;
    out->publishers = (int)publishers.count;
    if (publishers.count)
        text_copy(out->publisher, sizeof out->publisher, span_of(publishers.items->node));
    return OK;
}
