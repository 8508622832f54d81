/* Publishing, and who hears it. */
#include "link/zenoh/visit.h"

#include "base/text.h"
#include "link/zenoh/listening.h"

#include <stdlib.h>

/* Topics beyond these share one anonymous publisher, so that a stop is never refused. */
enum { PUBLISHERS_MAX = 1024 };

typedef struct publisher {
    attachment last;
    bool bulk; /* once set, a small message cannot overtake a large one on its topic */
} publisher;

static bool hears(const token *subscriber, const token *ours)
{
    return strcmp(subscriber->type, ours->type) == 0 &&
           (strcmp(subscriber->hash, ours->hash) == 0 ||
            (ours->flavour == FLAVOUR_BRIDGE && (!*subscriber->hash || !*ours->hash)));
}

/* Counts one more message on key, and copies the publisher. Sets *fresh for a new one. */
static bool advance(connection *cn, const char *key, size_t size, publisher *out, bool *fresh)
{
    pthread_mutex_lock(&cn->lock);
    bool own = cn->publishers.count < PUBLISHERS_MAX || map_get(&cn->publishers, span_of(key));
    map_entry *entry = map_put(&cn->publishers, span_of(own ? key : ""));
    publisher *p = entry ? entry->value : NULL;
    *fresh = own && !p;
    if (entry && !p && (p = entry->value = calloc(1, sizeof *p))) {
        memcpy(p->last.gid, cn->gid, GID_SIZE);
        p->last.gid[0] ^= (uint8_t)cn->publishers.count;
        p->last.gid[1] ^= (uint8_t)(cn->publishers.count >> 8);
    }
    if (p) {
        p->last.sequence++;
        p->last.time = clock_wall();
        p->bulk |= size > BULK_SIZE;
        *out = *p;
    }
    pthread_mutex_unlock(&cn->lock);
    return p != NULL;
}

/* A bridge's key has no type in it, and a message of the wrong type can end a subscriber. */
static status check_bridged_types(endpoints subscribers, const resolved_name *t, const token *ours,
                                  error *err)
{
    for (size_t i = 0; i < subscribers.count; i++)
        if (!hears(&subscribers.items[i].token, ours))
            return error_set(err, ERR_REFUSED,
                             "nothing was sent: the subscriber of %s takes %s, in a definition "
                             "that differs from this %s. Leave the type out to use the robot's",
                             t->name, subscribers.items[i].token.type, t->type_name);
    return OK;
}

status publish_bytes(visit *v, const resolved_name *t, span bytes, presend_check clear, error *err)
{
    endpoints subscribers;
    attachment_layout layout = LAYOUT_UNKNOWN;
    if (!*t->type_name)
        return error_set(err, ERR_INPUT, "the type of %s is unknown; give msg_type", t->name);
    status rc = scope_require(v, err);
    if (rc || (rc = visit_find(v, t->name, "", TOKEN_SUBSCRIBER, &subscribers, err)))
        return rc;
    token ours = visit_own_token(v, TOKEN_PUBLISHER, t->name, t->type_name, t->hash);
    outgoing what = {.key = visit_key(v, &ours), .payload = bytes};
    if (!what.key)
        return error_memory(err);
    rc = ours.flavour == FLAVOUR_RMW ? layout_choose(v, subscribers, &ours, &layout, err)
                                     : check_bridged_types(subscribers, t, &ours, err);
    if (rc || (rc = presend_ask(clear, err)))
        return rc;
    publisher p;
    bool fresh = false;
    char header[ATTACHMENT_MAX];
    if (!advance(v->connection, what.key, bytes.size, &p, &fresh))
        return error_memory(err);
    what.lane = p.bulk ? LANE_BULK : LANE_URGENT;
    if (layout)
        what.attachment = (span){header, attachment_write(header, &p.last, layout)};
    const char *text = layout && fresh ? visit_token_text(v, ours) : NULL;
    if (text)
        exchange_announce(v->connection, text);
    return exchange_put(v->connection, v->call, what, v->deadline, err);
}

/* A bridge has one token for all the nodes at an end, so ask it for them. */
static status count_bridged(visit *v, const resolved_name *t, topic_peers *out, error *err)
{
    graph *g = NULL;
    status rc = visit_graph(v, GRAPH_ALL, &g, err);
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

status publish_peers(visit *v, const resolved_name *t, topic_peers *out, error *err)
{
    *out = (topic_peers){0};
    status rc = exchange_ping(v->connection, v->call, v->deadline, err);
    if (rc || v->scope.flavour == FLAVOUR_BRIDGE)
        return rc ? rc : count_bridged(v, t, out, err);
    endpoints subscribers, publishers;
    if ((rc = visit_find(v, t->name, "", TOKEN_SUBSCRIBER, &subscribers, err)) ||
        (rc = visit_find(v, t->name, "", TOKEN_PUBLISHER, &publishers, err)))
        return rc;
    const token ours = {.type = t->type_name, .hash = t->hash};
    for (size_t i = 0; i < subscribers.count; i++)
        out->subscribers += hears(&subscribers.items[i].token, &ours);
    if (subscribers.count)
        out->last_joined = subscribers.items[subscribers.count - 1].serial + 1;
    out->publishers = (int)publishers.count;
    if (publishers.count)
        text_copy(out->publisher, sizeof out->publisher, span_of(publishers.items->token.node));
    return OK;
}
