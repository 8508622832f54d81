/*
 * Which attachment layout an rmw_zenoh node takes. The wrong one aborts it, and tokens do not
 * tell, so the evidence is, in order: its own latched messages, its Zenoh version, its own live
 * messages, the other nodes' messages if they all agree, and the `attachment` setting.
 */
#include "link/zenoh/operations.h"

#include "base/text.h"
#include "link/zenoh/listening.h"
#include "ros/message_size.h"

#include <stdlib.h>

#define QUERY_PATIENCE (500 * MILLISECOND)
#define OWN_TRAFFIC_PATIENCE (300 * MILLISECOND)
#define ANY_TRAFFIC_PATIENCE (1100 * MILLISECOND)

/* Every release that bundles this Zenoh, or a later one, came long after the change of layout. */
enum { SETTLING_MAJOR = 1, SETTLING_MINOR = 8 };
enum { SOURCES_MAX = 8 };

static void note(zenoh_connection *cn, const char *zid, attachment_layout layout)
{
    connection_lock(cn);
    peer *p = map_get(&cn->tokens.peers, span_of(zid));
    if (p && layout)
        p->layout = layout;
    connection_unlock(cn);
}

/* A timestamp names the session that made it. A router's own is of no peer. */
void layout_observe(zenoh_connection *cn, const z_loaned_sample_t *s)
{
    attachment unused;
    char zid[ZID_TEXT_SIZE];
    const z_timestamp_t *stamp = z_sample_timestamp(s);
    if (stamp) {
        zenoh_id_text(z_timestamp_id(stamp), zid);
        note(cn, zid, sample_attachment(s, &unused));
    }
}

/* A bit for each layout that the scope's peers have shown, or that one of them has. */
static unsigned layouts_shown(op_context *op, const char *zid)
{
    unsigned shown = 0;
    pthread_mutex_lock(&op->directory->lock);
    const map *peers = &connection_of(op)->tokens.peers;
    const peer *p = zid ? map_get(peers, span_of(zid)) : NULL;
    if (p)
        shown = 1u << p->layout;
    for (const record *r = zid ? NULL : directory_named(op->directory, ""); r;
         r = LIST_NEXT(r, same_name))
        if (scope_has(&op->scope, r->endpoint, NULL) &&
            (p = map_get(peers, span_of(r->endpoint->process))))
            shown |= 1u << p->layout;
    pthread_mutex_unlock(&op->directory->lock);
    return shown & ~(1u << LAYOUT_UNKNOWN);
}

typedef enum source_kind { SOURCE_LOG, SOURCE_LATCHED, SOURCE_LIVE } source_kind;

/* Whether reading it costs the link little, and is likely to bring something. */
static bool is_source(const ros_endpoint *e, source_kind kind)
{
    source_kind own = !e->qos.transient_local      ? SOURCE_LIVE
                      : text_ends(e->type, "/Log") ? SOURCE_LOG
                                                   : SOURCE_LATCHED;
    return e->kind == END_PUBLISHER && own == kind && !message_is_large(e->type, NULL) &&
           !text_ends(e->type, "/ParameterEvent");
}

/* Some publishers of one peer, or of any. */
static size_t find_sources(op_context *op, const char *zid, source_kind kind,
                           ros_endpoint out[SOURCES_MAX])
{
    size_t count = 0, most = kind == SOURCE_LOG ? SOURCES_MAX / 2 : SOURCES_MAX;
    const map_entry *cursor = NULL;
    pthread_mutex_lock(&op->directory->lock);
    for (const ros_endpoint *e; count < most && (e = directory_next(op->directory, &cursor));)
        if ((!zid || strcmp(e->process, zid) == 0) && is_source(e, kind) &&
            scope_has(&op->scope, e, NULL))
            out[count++] = endpoint_copy(&op->memory, e);
    pthread_mutex_unlock(&op->directory->lock);
    return op->memory.failed ? 0 : count;
}

/* A wait for one message with an attachment. */
typedef struct probe {
    zenoh_connection *connection;
    const char *zid; /* of the sender, for history */
    pthread_mutex_t lock;
    waitlist waiters;
    size_t heard;
} probe;

static bool on_history(void *context, const z_loaned_reply_t *reply)
{
    const probe *p = context;
    attachment unused;
    attachment_layout layout =
        z_reply_is_ok(reply) ? sample_attachment(z_reply_ok(reply), &unused) : LAYOUT_UNKNOWN;
    note(p->connection, p->zid, layout);
    return layout != LAYOUT_UNKNOWN;
}

/* Asks all the sources at once, since a slow link makes each round trip count. */
static status read_history(op_context *op, const char *zid, source_kind kind, error *err)
{
    ros_endpoint sources[SOURCES_MAX];
    probe probes[2 * SOURCES_MAX];
    query *queries[2 * SOURCES_MAX] = {0};
    size_t count = find_sources(op, zid, kind, sources);
    /* A caller's haste must end in a time-out, not in weaker evidence than the node's own. */
    nanos deadline =
        clock_earlier(clock_now() + op->directory->round_trip + QUERY_PATIENCE, op->deadline);
    status rc = OK;
    /* Each source is asked in both forms; before `@adv` the history was at `<zid>/<key>`. */
    for (size_t i = 0; rc == OK && i < 2 * count; i++) {
        const ros_endpoint *e = &sources[i % count];
        const char *key = send_key(op, e);
        if (key)
            key = i < count ? arena_printf(&op->memory, "%s/@adv/pub/%s/**", key, e->process)
                            : arena_printf(&op->memory, "%s/%s", e->process, key);
        probes[i] = (probe){.connection = connection_of(op), .zid = e->process};
        query_plan q = {.what = {.key = key, .queue = QUEUE_QUERIES},
                        .parameters = "_max=1;_anyke",
                        .expires = deadline,
                        .reply = on_history,
                        .context = &probes[i]};
        rc = key ? query_start(control_of(op), q, &queries[i], err) : error_memory(err);
    }
    for (size_t i = 0; i < 2 * count; i++) {
        if (rc == OK && !layouts_shown(op, zid))
            rc = query_wait(queries[i], op->call, deadline, err);
        query_end(queries[i]);
    }
    return deadline < op->deadline ? unless_timeout(rc) : rc;
}

static bool settles_layout(const kept_reply *about)
{
    char version[32] = "", *end = NULL;
    value_text(value_get(reply_json(about), "version"), version, sizeof version);
    long major = strtol(version + (*version == 'v'), &end, 10);
    long minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    return major > SETTLING_MAJOR || (major == SETTLING_MAJOR && minor >= SETTLING_MINOR);
}

/* Asks for a peer's version along with its latched messages, which count first. */
static status read_history_or_version(op_context *op, const char *zid, error *err)
{
    reply_list replies = {0};
    query *version = NULL;
    nanos deadline = op_step(op, QUERY_PATIENCE);
    const char *key = arena_printf(&op->memory, "@/%s/*", zid);
    status rc = key ? query_start(control_of(op), exchange_collector(key, deadline, &replies),
                                  &version, err)
                    : error_memory(err);
    if (rc == OK)
        rc = read_history(op, zid, SOURCE_LATCHED, err);
    bool wanted = rc == OK && !layouts_shown(op, zid);
    if (wanted)
        rc = unless_timeout(query_wait(version, op->call, deadline, err));
    query_end(version);
    if (wanted && replies.first && settles_layout(replies.first))
        note(connection_of(op), zid, LAYOUT_CURRENT);
    reply_list_free(&replies);
    return rc;
}

static void on_traffic(void *context, const z_loaned_sample_t *s)
{
    probe *p = context;
    layout_observe(p->connection, s);
    pthread_mutex_lock(&p->lock);
    p->heard++;
    waitlist_wake(&p->waiters);
    pthread_mutex_unlock(&p->lock);
}

static status hear_traffic(op_context *op, const char *zid, nanos patience, error *err)
{
    ros_endpoint sources[SOURCES_MAX];
    listener *listeners[SOURCES_MAX] = {0};
    size_t count = find_sources(op, zid, SOURCE_LIVE, sources), heard = 0;
    probe p = {.connection = connection_of(op), .lock = PTHREAD_MUTEX_INITIALIZER};
    nanos deadline = op_step(op, patience);
    status rc = OK;
    for (size_t i = 0; rc == OK && i < count; i++) {
        const ros_endpoint *t = &sources[i];
        const char *key = send_key(op, t);
        const char *text =
            send_token_text(op, op_own_endpoint(op, END_SUBSCRIBER, t->name, t->type, t->hash));
        rc = key && text ? listener_start(control_of(op), op->call, key, text, on_traffic, &p,
                                          deadline, &listeners[i], err)
                         : error_memory(err);
    }
    while (rc == OK && count && !layouts_shown(op, zid) && clock_now() < deadline) {
        pthread_mutex_lock(&p.lock);
        if (heard == p.heard)
            rc = call_wait(op->call, &p.waiters, &p.lock, deadline, err);
        heard = p.heard;
        pthread_mutex_unlock(&p.lock);
    }
    for (size_t i = 0; i < count; i++)
        listener_end(listeners[i]);
    pthread_mutex_destroy(&p.lock);
    return unless_timeout(rc);
}

/* Gathers evidence on one peer, or, with NULL, on any. */
static status search(op_context *op, const char *zid, error *err)
{
    status rc = layouts_shown(op, zid) ? OK : read_history(op, zid, SOURCE_LOG, err);
    if (rc == OK && !layouts_shown(op, zid))
        rc = zid ? read_history_or_version(op, zid, err)
                 : read_history(op, zid, SOURCE_LATCHED, err);
    if (rc == OK && !layouts_shown(op, zid))
        rc = hear_traffic(op, zid, zid ? OWN_TRAFFIC_PATIENCE : ANY_TRAFFIC_PATIENCE, err);
    return rc;
}

static attachment_layout only_layout(unsigned shown)
{
    return shown == 1u << LAYOUT_CURRENT    ? LAYOUT_CURRENT
           : shown == 1u << LAYOUT_LABELLED ? LAYOUT_LABELLED
                                            : LAYOUT_UNKNOWN;
}

static attachment_layout configured_layout(const op_context *op)
{
    const char *setting = op->transport->settings.attachment;
    return !setting                           ? LAYOUT_UNKNOWN
           : strcmp(setting, "labelled") == 0 ? LAYOUT_LABELLED
                                              : LAYOUT_CURRENT;
}

static status find_layout(op_context *op, const char *zid, attachment_layout *out, error *err)
{
    zenoh_connection *cn = connection_of(op);
    connection_lock(cn);
    peer *p = map_get(&cn->tokens.peers, span_of(zid));
    bool searched = p && p->searched;
    *out = !p ? LAYOUT_UNKNOWN : p->layout ? p->layout : p->assumed;
    connection_unlock(cn);
    if (*out || (searched && (*out = configured_layout(op))))
        return OK;
    status rc = search(op, zid, err);
    if (rc || (*out = only_layout(layouts_shown(op, zid))))
        return rc;
    /* Silence says something about the nodes only if the router answers. */
    if ((rc = search(op, NULL, err)) ||
        (rc = exchange_ping(cn->control, QUEUE_COMMANDS, op->call, op->deadline, err)))
        return rc;
    attachment_layout assumed = only_layout(layouts_shown(op, NULL));
    connection_lock(cn);
    if ((p = map_get(&cn->tokens.peers, span_of(zid)))) {
        p->assumed = assumed;
        p->searched = true;
    }
    connection_unlock(cn);
    *out = assumed ? assumed : configured_layout(op);
    return OK;
}

/* With no receiver in sight, one may yet be there without a token, and is like the other nodes. */
static status find_common_layout(op_context *op, attachment_layout *out, error *err)
{
    if ((*out = only_layout(layouts_shown(op, NULL))))
        return OK;
    endpoint_list nodes;
    status rc = op_find(op, "", "", END_NODE, &nodes, err);
    if (rc == OK && nodes.count)
        return find_layout(op, nodes.items->process, out, err);
    *out = configured_layout(op);
    return rc;
}

static status refuse_unknown(const char *name, const char *node, error *err)
{
    return error_set(err, ERR_REFUSED,
                     "nothing was sent to %s: rmw_zenoh has two attachment layouts, the wrong one "
                     "aborts the receiver, and no message shows which one %s uses. Set "
                     "`attachment: current` in the --config file, or `attachment: labelled` for "
                     "rmw_zenoh before 0.2.4 (Jazzy) or 0.1.2 (Humble)",
                     name, node);
}

status layout_choose(op_context *op, endpoint_list receivers, const ros_endpoint *like,
                     attachment_layout *out, error *err)
{
    const ros_endpoint *first = NULL;
    for (size_t i = 0; i < receivers.count; i++) {
        const ros_endpoint *t = &receivers.items[i];
        attachment_layout layout = LAYOUT_UNKNOWN;
        if (strcmp(t->type, like->type) != 0 || strcmp(t->hash, like->hash) != 0)
            continue;
        status rc = find_layout(op, t->process, &layout, err);
        if (rc || !layout)
            return rc ? rc : refuse_unknown(like->name, t->node, err);
        if (first && layout != *out)
            return error_set(err, ERR_REFUSED,
                             "nothing was sent to %s: %s and %s run releases of rmw_zenoh with "
                             "different attachment layouts, so any message would abort one of "
                             "them. Give both the same release",
                             like->name, first->node, t->node);
        first = t;
        *out = layout;
    }
    status rc = first ? OK : find_common_layout(op, out, err);
    return rc || *out ? rc : refuse_unknown(like->name, "this robot", err);
}
