/* Which flavour, domain and namespace on a Zenoh network is the robot. */
#include "link/zenoh/visit.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

enum { DOMAINS_LISTED = 16, BRIDGE = -1 };

static const char *below(const char *prefix, const char *name)
{
    size_t size = strlen(prefix);
    return strncmp(name, prefix, size) == 0 && name[size] == '/' ? name + size : NULL;
}

const char *scope_strip(const scope *s, const char *name)
{
    return below(s->prefix, name);
}

bool scope_has(const scope *s, const token *t, const char **name)
{
    if (!s->known || t->domain != s->domain)
        return false;
    const char *stripped = t->kind == TOKEN_NODE ? t->name : scope_strip(s, t->name);
    if (name)
        *name = stripped;
    return stripped != NULL;
}

bool scope_lacks_hashes(visit *v)
{
    const map *records = &v->connection->directory.records;
    bool with = false, without = false;
    pthread_mutex_lock(&v->connection->lock);
    for (const map_entry *e = NULL; !with && (e = map_next(records, e));) {
        const record *r = e->value;
        if (r && r->token->kind <= TOKEN_SUBSCRIBER && scope_has(&v->scope, r->token, NULL)) {
            with = *r->token->hash;
            without = true;
        }
    }
    pthread_mutex_unlock(&v->connection->lock);
    return without && !with;
}

/* The domains in which there are tokens, with BRIDGE as one of them. */
typedef struct domains {
    int items[DOMAINS_LISTED];
    size_t count;
} domains;

static bool has_domain(const domains *d, int domain)
{
    for (size_t i = 0; i < d->count; i++)
        if (d->items[i] == domain)
            return true;
    return false;
}

static int compare_domains(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

/* Looks only below `space` unless it is NULL, and only at `wanted` and bridges unless it is -1. */
static domains find_domains(connection *cn, const char *space, int wanted)
{
    domains found = {0};
    pthread_mutex_lock(&cn->lock);
    for (const map_entry *e = NULL; (e = map_next(&cn->directory.records, e));) {
        const token *t = e->value ? ((const record *)e->value)->token : NULL;
        if (t && (!space || below(space, t->name)) &&
            (wanted < 0 || t->domain == wanted || t->domain == BRIDGE) &&
            found.count < DOMAINS_LISTED && !has_domain(&found, t->domain))
            found.items[found.count++] = t->domain;
    }
    pthread_mutex_unlock(&cn->lock);
    qsort(found.items, found.count, sizeof *found.items, compare_domains);
    return found;
}

static const char *list_domains(const domains *d, char *text, size_t size)
{
    buf list = {0};
    for (size_t i = 0; i < d->count; i++) {
        buf_add_text(&list, i ? ", " : "");
        if (d->items[i] == BRIDGE)
            buf_add_text(&list, "a zenoh-bridge-ros2dds");
        else
            buf_printf(&list, "domain %d", d->items[i]);
    }
    text_copy(text, size, buf_span(&list));
    buf_free(&list);
    return text;
}

/* The namespace that all bridges share is no part of the names on the robot. */
static status choose_prefix(visit *v, error *err)
{
    status rc = bridge_learn_prefixes(v, err);
    if (rc)
        return rc;
    const char *shared = NULL;
    pthread_mutex_lock(&v->connection->lock);
    const map *records = &v->connection->directory.records;
    for (const map_entry *e = NULL; (e = map_next(records, e));) {
        const record *r = e->value;
        if (!r || r->token->flavour != FLAVOUR_BRIDGE)
            continue;
        const char *prefix = r->peer->prefix ? r->peer->prefix : "";
        shared = !shared || strcmp(shared, prefix) == 0 ? prefix : "";
    }
    text_copy(v->scope.prefix, sizeof v->scope.prefix, span_of(shared ? shared : ""));
    pthread_mutex_unlock(&v->connection->lock);
    return OK;
}

status scope_choose(visit *v, error *err)
{
    const char *space = v->settings->ros_namespace;
    int wanted = v->settings->domain;
    if (space && !space[*space == '/'])
        space = NULL;
    domains seen = find_domains(v->connection, space, wanted);
    /* A robot that is not up yet must not be taken for its neighbour behind a bridge. */
    if (!space && wanted >= 0 && !has_domain(&seen, wanted) &&
        find_domains(v->connection, NULL, -1).count > 1)
        seen.count = 0;
    if (wanted >= 0 && has_domain(&seen, wanted))
        seen = (domains){{wanted}, 1};
    char list[400];
    if (seen.count > 1)
        return error_set(err, ERR_INPUT,
                         "there are several ROS 2 systems at %s: %s. Choose one with --domain N%s",
                         v->connection->address, list_domains(&seen, list, sizeof list),
                         has_domain(&seen, BRIDGE) ? ", or a bridge by its `namespace`" : "");
    if (seen.count == 0)
        return OK;
    bool bridge = seen.items[0] == BRIDGE;
    v->scope = (scope){
        .known = true, .flavour = bridge ? FLAVOUR_BRIDGE : FLAVOUR_RMW, .domain = seen.items[0]};
    if (bridge && space)
        text_copy(v->scope.prefix, sizeof v->scope.prefix, span_of(space));
    status rc = bridge && !space ? choose_prefix(v, err) : OK;
    v->scope.known = rc == OK;
    return rc;
}

status scope_require(const visit *v, error *err)
{
    if (v->scope.known)
        return OK;
    domains seen = find_domains(v->connection, NULL, -1);
    char list[400];
    if (seen.count)
        return error_set(err, ERR_NOT_FOUND,
                         "no ROS 2 node at %s is in the configured domain and namespace, but there "
                         "is %s. Check --domain, ROS_DOMAIN_ID and `namespace`",
                         v->connection->address, list_domains(&seen, list, sizeof list));
    return error_set(err, ERR_NOT_FOUND,
                     "the Zenoh router at %s shows no ROS 2 node. Start the robot with "
                     "RMW_IMPLEMENTATION=rmw_zenoh_cpp, or start zenoh-bridge-ros2dds. If the "
                     "router has access rules, they must name @ros2_lv/** and @/*/@ros2_lv/**",
                     v->connection->address);
}
