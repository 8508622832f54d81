/*
 * Which attachment layout an rmw_zenoh node takes. The wrong one aborts it, and tokens do not
 * tell, so the evidence is, in order: its own latched messages, its Zenoh version, its own live
 * messages, the other nodes' messages if they all agree, and the `attachment` setting.
 */
#include "link/zenoh/visit.h"

#include "base/text.h"
#include "link/zenoh/listening.h"

#include <stdlib.h>

#define QUERY_PATIENCE (500 * MILLISECOND)
#define OWN_TRAFFIC_PATIENCE (300 * MILLISECOND)
#define ANY_TRAFFIC_PATIENCE (1100 * MILLISECOND)

/* Every release that bundles this Zenoh, or a later one, came long after the change of layout. */
enum { SETTLING_MAJOR = 1, SETTLING_MINOR = 8 };
enum { SOURCES_MAX = 8 };

static void note(connection *cn, const char *zid, attachment_layout layout)
{
    pthread_mutex_lock(&cn->lock);
    peer *p = map_get(&cn->directory.peers, span_of(zid));
    if (p && layout)
        p->layout = layout;
    pthread_mutex_unlock(&cn->lock);
}

/* A timestamp names the session that made it. A router's own is of no peer. */
void layout_observe(connection *cn, const z_loaned_sample_t *s)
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
static unsigned layouts_shown(visit *v, const char *zid)
{
    unsigned shown = 0;
    pthread_mutex_lock(&v->connection->lock);
    const directory *d = &v->connection->directory;
    const peer *p = zid ? map_get(&d->peers, span_of(zid)) : NULL;
    if (p)
        shown = 1u << p->layout;
    for (const record *r = zid ? NULL : directory_named(d, ""); r; r = LIST_NEXT(r, same_name))
        if (scope_has(&v->scope, r->token, NULL))
            shown |= 1u << r->peer->layout;
    pthread_mutex_unlock(&v->connection->lock);
    return shown & ~(1u << LAYOUT_UNKNOWN);
}

/* Whether listening costs the robot little, and is likely to bring something. */
static bool is_good_source(const token *t)
{
    return !strstr(t->type, "Image") && !strstr(t->type, "PointCloud") &&
           !text_ends(t->type, "/ParameterEvent");
}

/* Some publishers of one peer, or of any, with the logs first, since those are small. */
static size_t find_sources(visit *v, const char *zid, bool latched, endpoint out[SOURCES_MAX])
{
    size_t count = 0;
    pthread_mutex_lock(&v->connection->lock);
    const map *records = &v->connection->directory.records;
    for (int logs = latched; logs >= 0; logs--) {
        for (const map_entry *e = NULL; count < SOURCES_MAX && (e = map_next(records, e));) {
            const token *t = e->value ? ((const record *)e->value)->token : NULL;
            if (t && t->kind == TOKEN_PUBLISHER && t->qos.transient_local == latched &&
                (!zid || strcmp(t->zid, zid) == 0) && scope_has(&v->scope, t, NULL) &&
                text_ends(t->type, "/Log") == logs && is_good_source(t) &&
                (!logs || count < SOURCES_MAX / 2))
                out[count++] = visit_copy(v, e->value);
        }
    }
    pthread_mutex_unlock(&v->connection->lock);
    return v->memory.failed ? 0 : count;
}

/* A wait for one message with an attachment. */
typedef struct probe {
    connection *connection;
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

static status read_history(visit *v, const char *zid, error *err)
{
    endpoint sources[SOURCES_MAX];
    size_t count = find_sources(v, zid, true, sources);
    /* A caller's haste must end in a time-out, not in weaker evidence than the node's own. */
    nanos deadline = clock_earlier(clock_now() + QUERY_PATIENCE, v->deadline);
    status rc = OK;
    /* Each source is asked in both forms; before `@adv` the history was at `<zid>/<key>`. */
    for (size_t i = 0; rc == OK && i < 2 * count && !layouts_shown(v, zid); i++) {
        const token *t = &sources[i % count].token;
        const char *key = visit_key(v, t);
        if (key)
            key = i < count ? arena_printf(&v->memory, "%s/@adv/pub/%s/**", key, t->zid)
                            : arena_printf(&v->memory, "%s/%s", t->zid, key);
        probe p = {.connection = v->connection, .zid = t->zid};
        question q = {.what = {.key = key, .lane = LANE_QUERIES},
                      .parameters = "_max=1;_anyke",
                      .expires = deadline,
                      .reply = on_history,
                      .context = &p};
        rc = key ? exchange_query(v->connection, v->call, q, err) : error_memory(err);
    }
    return deadline < v->deadline ? unless_timeout(rc) : rc;
}

static status read_version(visit *v, const char *zid, error *err)
{
    reply_list replies = {0};
    const char *key = arena_printf(&v->memory, "@/%s/*", zid);
    status rc = key ? exchange_collect(v->connection, v->call, key, visit_step(v, QUERY_PATIENCE),
                                       &replies, err)
                    : error_memory(err);
    char version[32] = "", *end = NULL;
    if (replies.first)
        value_text(value_get(reply_json(replies.first), "version"), version, sizeof version);
    long major = strtol(version + (*version == 'v'), &end, 10);
    long minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    if (major > SETTLING_MAJOR || (major == SETTLING_MAJOR && minor >= SETTLING_MINOR))
        note(v->connection, zid, LAYOUT_CURRENT);
    reply_list_free(&replies);
    return unless_timeout(rc);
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

static status hear_traffic(visit *v, const char *zid, nanos patience, error *err)
{
    endpoint sources[SOURCES_MAX];
    listener *listeners[SOURCES_MAX] = {0};
    size_t count = find_sources(v, zid, false, sources), heard = 0;
    probe p = {.connection = v->connection, .lock = PTHREAD_MUTEX_INITIALIZER};
    nanos deadline = visit_step(v, patience);
    status rc = OK;
    for (size_t i = 0; rc == OK && i < count; i++) {
        const token *t = &sources[i].token;
        const char *key = visit_key(v, t);
        const char *text =
            visit_token_text(v, visit_own_token(v, TOKEN_SUBSCRIBER, t->name, t->type, t->hash));
        rc = key && text ? listener_start(v->connection, v->call, key, text, on_traffic, &p,
                                          deadline, &listeners[i], err)
                         : error_memory(err);
    }
    while (rc == OK && count && !layouts_shown(v, zid) && clock_now() < deadline) {
        pthread_mutex_lock(&p.lock);
        if (heard == p.heard)
            rc = call_wait(v->call, &p.waiters, &p.lock, deadline, err);
        heard = p.heard;
        pthread_mutex_unlock(&p.lock);
    }
    for (size_t i = 0; i < count; i++)
        listener_end(listeners[i]);
    pthread_mutex_destroy(&p.lock);
    return unless_timeout(rc);
}

/* Gathers evidence on one peer, or, with NULL, on any. */
static status search(visit *v, const char *zid, error *err)
{
    status rc = layouts_shown(v, zid) ? OK : read_history(v, zid, err);
    if (rc == OK && zid && !layouts_shown(v, zid))
        rc = read_version(v, zid, err);
    if (rc == OK && !layouts_shown(v, zid))
        rc = hear_traffic(v, zid, zid ? OWN_TRAFFIC_PATIENCE : ANY_TRAFFIC_PATIENCE, err);
    return rc;
}

static attachment_layout only_layout(unsigned shown)
{
    return shown == 1u << LAYOUT_CURRENT    ? LAYOUT_CURRENT
           : shown == 1u << LAYOUT_LABELLED ? LAYOUT_LABELLED
                                            : LAYOUT_UNKNOWN;
}

static attachment_layout configured_layout(const visit *v)
{
    const char *setting = v->settings->attachment;
    return !setting                           ? LAYOUT_UNKNOWN
           : strcmp(setting, "labelled") == 0 ? LAYOUT_LABELLED
                                              : LAYOUT_CURRENT;
}

static status find_layout(visit *v, const char *zid, attachment_layout *out, error *err)
{
    connection *cn = v->connection;
    pthread_mutex_lock(&cn->lock);
    peer *p = map_get(&cn->directory.peers, span_of(zid));
    bool searched = p && p->searched;
    *out = !p ? LAYOUT_UNKNOWN : p->layout ? p->layout : p->assumed;
    pthread_mutex_unlock(&cn->lock);
    if (*out || (searched && (*out = configured_layout(v))))
        return OK;
    status rc = search(v, zid, err);
    if (rc || (*out = only_layout(layouts_shown(v, zid))))
        return rc;
    /* Silence says something about the nodes only if the router answers. */
    if ((rc = search(v, NULL, err)) || (rc = exchange_ping(cn, v->call, v->deadline, err)))
        return rc;
    attachment_layout assumed = only_layout(layouts_shown(v, NULL));
    pthread_mutex_lock(&cn->lock);
    if ((p = map_get(&cn->directory.peers, span_of(zid)))) {
        p->assumed = assumed;
        p->searched = true;
    }
    pthread_mutex_unlock(&cn->lock);
    *out = assumed ? assumed : configured_layout(v);
    return OK;
}

/* With no receiver in sight, one may yet be there without a token, and is like the other nodes. */
static status find_common_layout(visit *v, attachment_layout *out, error *err)
{
    if ((*out = only_layout(layouts_shown(v, NULL))))
        return OK;
    endpoints nodes;
    status rc = visit_find(v, "", "", TOKEN_NODE, &nodes, err);
    if (rc == OK && nodes.count)
        return find_layout(v, nodes.items->token.zid, out, err);
    *out = configured_layout(v);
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

status layout_choose(visit *v, endpoints receivers, const token *like, attachment_layout *out,
                     error *err)
{
    const token *first = NULL;
    for (size_t i = 0; i < receivers.count; i++) {
        const token *t = &receivers.items[i].token;
        attachment_layout layout = LAYOUT_UNKNOWN;
        if (strcmp(t->type, like->type) != 0 || strcmp(t->hash, like->hash) != 0)
            continue;
        status rc = find_layout(v, t->zid, &layout, err);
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
    status rc = first ? OK : find_common_layout(v, out, err);
    return rc || *out ? rc : refuse_unknown(like->name, "this robot", err);
}
