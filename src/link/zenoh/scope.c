/* Which flavour, domain and namespace on a Zenoh network is the robot. */
#include "link/zenoh/operations.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

enum { DOMAINS_LISTED = 16 };

static const char *below(const char *prefix, const char *name)
{
    size_t size = strlen(prefix);
    return strncmp(name, prefix, size) == 0 && name[size] == '/' ? name + size : NULL;
}

/* The domains in which there are tokens, with BRIDGE_DOMAIN as one of them. */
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
static domains find_domains(zenoh_connection *cn, const char *space, int wanted)
{
    domains found = {0};
    connection_lock(cn);
    const map_entry *cursor = NULL;
    for (const ros_endpoint *t; (t = directory_next(&cn->directory, &cursor));) {
        if ((!space || below(space, t->name)) &&
            (wanted < 0 || t->domain == wanted || t->domain == BRIDGE_DOMAIN) &&
            found.count < DOMAINS_LISTED && !has_domain(&found, t->domain))
            found.items[found.count++] = t->domain;
    }
    connection_unlock(cn);
    qsort(found.items, found.count, sizeof *found.items, compare_domains);
    return found;
}

static const char *list_domains(const domains *d, char *text, size_t size)
{
    buf list = {0};
    for (size_t i = 0; i < d->count; i++) {
        buf_add_text(&list, i ? ", " : "");
        if (d->items[i] == BRIDGE_DOMAIN)
            buf_add_text(&list, "a zenoh-bridge-ros2dds");
        else
            buf_printf(&list, "domain %d", d->items[i]);
    }
    text_copy(text, size, buf_span(&list));
    buf_free(&list);
    return text;
}

/* The namespace that all bridges share is no part of the names on the robot. */
static status choose_prefix(op_context *op, error *err)
{
    status rc = bridge_learn_prefixes(op, err);
    if (rc)
        return rc;
    const char *shared = NULL;
    pthread_mutex_lock(&op->directory->lock);
    for (const map_entry *e = NULL; (e = map_next(&connection_of(op)->tokens.peers, e));) {
        const peer *p = e->value;
        if (!p || !p->bridge)
            continue;
        const char *prefix = p->prefix ? p->prefix : "";
        shared = !shared || strcmp(shared, prefix) == 0 ? prefix : "";
    }
    text_copy(op->scope.prefix, sizeof op->scope.prefix, span_of(shared ? shared : ""));
    pthread_mutex_unlock(&op->directory->lock);
    return OK;
}

static status explain_absence(const op_context *op, error *err)
{
    domains seen = find_domains(connection_of(op), NULL, -1);
    char list[400];
    if (seen.count)
        return error_set(err, ERR_NOT_FOUND,
                         "no ROS 2 node at %s is in the configured domain and namespace, but there "
                         "is %s. Check --domain, ROS_DOMAIN_ID and `namespace`",
                         connection_of(op)->address, list_domains(&seen, list, sizeof list));
    return error_set(err, ERR_NOT_FOUND,
                     "the Zenoh router at %s shows no ROS 2 node. Start the robot with "
                     "RMW_IMPLEMENTATION=rmw_zenoh_cpp, or start zenoh-bridge-ros2dds. If the "
                     "router has access rules, they must name @ros2_lv/** and @/*/@ros2_lv/**",
                     connection_of(op)->address);
}

status scope_choose(op_context *op, error *err)
{
    const char *space = op->transport->settings.ros_namespace;
    int wanted = op->transport->settings.domain;
    if (space && !space[*space == '/'])
        space = NULL;
    domains seen = find_domains(connection_of(op), space, wanted);
    /* A robot that is not up yet must not be taken for its neighbour behind a bridge. */
    if (!space && wanted >= 0 && !has_domain(&seen, wanted) &&
        find_domains(connection_of(op), NULL, -1).count > 1)
        seen.count = 0;
    if (wanted >= 0 && has_domain(&seen, wanted))
        seen = (domains){{wanted}, 1};
    char list[400];
    if (seen.count > 1)
        return error_set(err, ERR_INPUT,
                         "there are several ROS 2 systems at %s: %s. Choose one with --domain N%s",
                         connection_of(op)->address, list_domains(&seen, list, sizeof list),
                         has_domain(&seen, BRIDGE_DOMAIN) ? ", or a bridge by its `namespace`"
                                                          : "");
    if (seen.count == 0)
        return explain_absence(op, err);
    bool bridge = seen.items[0] == BRIDGE_DOMAIN;
    op->scope =
        (scope){.known = true, .over_dds = bridge, .bridged = bridge, .domain = seen.items[0]};
    if (bridge && space)
        text_copy(op->scope.prefix, sizeof op->scope.prefix, span_of(space));
    status rc = bridge && !space ? choose_prefix(op, err) : OK;
    op->scope.known = rc == OK;
    return rc;
}
