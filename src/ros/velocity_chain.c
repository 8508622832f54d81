#include "ros/velocity_chain.h"

#include "base/text.h"
#include "ros/velocity.h"

/* One bit for each of a chain's topics. */
typedef uint64_t topic_set;

/* The twist topics that have a subscriber. */
typedef struct chain {
    const graph *graph;
    const graph_entry *topics[CHAIN_TOPICS_MAX];
    size_t count;
} chain;

static topic_set only(size_t index)
{
    return (topic_set)1 << index;
}

static const char *leaf_of(const char *name)
{
    return strrchr(name, '/') + 1;
}

static chain chain_of(const graph *g)
{
    chain c = {g, .count = 0};
    for (size_t i = 0; i < g->counts[NAME_TOPIC] && c.count < CHAIN_TOPICS_MAX; i++) {
        const graph_entry *topic = &g->entries[NAME_TOPIC][i];
        if (velocity_is_twist(topic->type) && topic->users)
            c.topics[c.count++] = topic;
    }
    return c;
}

static bool has_end(const graph_entry *topic, const char *node, bool provides)
{
    for (size_t i = 0; *node && i < topic->providers + topic->users; i++)
        if (topic->ends[i].provides == provides && strcmp(topic->ends[i].node, node) == 0)
            return true;
    return false;
}

/* The topics that a node publishes, or subscribes to. */
static topic_set topics_of(const chain *c, const char *node, bool provides)
{
    topic_set found = 0;
    for (size_t i = 0; i < c->count; i++)
        found |= has_end(c->topics[i], node, provides) ? only(i) : 0;
    return found;
}

static bool is_monitor_state(const graph_entry *topic)
{
    return text_ends(topic->type, "/CollisionMonitorState");
}

bool chain_may_have_monitor(const graph *g)
{
    /* Humble's monitor publishes no state, but as a lifecycle node it has a topic of its name. */
    for (size_t i = 0; i < g->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &g->entries[NAME_TOPIC][i];
        if (is_monitor_state(topic) || strstr(topic->name, "collision_monitor"))
            return true;
    }
    return false;
}

static bool is_monitor(const graph *g, const char *node)
{
    for (size_t i = 0; i < g->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &g->entries[NAME_TOPIC][i];
        if (is_monitor_state(topic) && has_end(topic, node, true))
            return true;
    }
    return text_ends(node, "collision_monitor");
}

static bool is_smoother(const graph *g, const char *node)
{
    (void)g;
    return strstr(node, "smoother") != NULL;
}

/* The topics that nodes of some kind subscribe to. */
static topic_set inputs_of(const chain *c, bool (*is_kind)(const graph *g, const char *node))
{
    topic_set found = 0;
    for (size_t i = 0; i < c->count; i++) {
        const graph_entry *topic = c->topics[i];
        for (size_t end = topic->providers; end < topic->providers + topic->users; end++)
            found |= is_kind(c->graph, topic->ends[end].node) ? only(i) : 0;
    }
    return found;
}

/* A topic, and all that its subscribers pass it on to. */
static topic_set flow_from(const chain *c, size_t index, topic_set seen)
{
    const graph_entry *topic = c->topics[index];
    seen |= only(index);
    for (size_t end = topic->providers; end < topic->providers + topic->users; end++) {
        topic_set next = topics_of(c, topic->ends[end].node, true);
        for (size_t i = 0; i < c->count; i++)
            if (next & ~seen & only(i))
                seen = flow_from(c, i, seen);
    }
    return seen;
}

/*
 * Goes upstream through a smoother alone. Other nodes, such as Nav2's behavior_server with its
 * cmd_vel_teleop, pass a velocity on only at times.
 */
static size_t ahead_of_smoother(const chain *c, size_t index)
{
    const graph_entry *topic = c->topics[index];
    for (size_t end = 0; end < topic->providers; end++) {
        const char *node = topic->ends[end].node;
        topic_set inputs = is_smoother(c->graph, node) ? topics_of(c, node, false) : 0;
        if (inputs & ~only(index))
            return (size_t)__builtin_ctzll(inputs & ~only(index));
    }
    return index;
}

static bool is_plain_entry(const char *name)
{
    static const char *const leaves[] = {"cmd_vel", "cmd_vel_unstamped", "reference",
                                         "reference_unstamped"};
    for (size_t i = 0; i < COUNT(leaves); i++)
        if (strcmp(leaf_of(name), leaves[i]) == 0)
            return true;
    return false;
}

/* Whether a topic lies in a namespace above another's, or has the usual name in the same one. */
static bool outranks(const char *name, const char *other)
{
    size_t space = (size_t)(leaf_of(name) - name);
    return strncmp(name, other, space) == 0 &&
           (strchr(other + space, '/') || strcmp(leaf_of(name), "cmd_vel") == 0);
}

static topic_set find_candidates(const chain *c)
{
    topic_set guarded = inputs_of(c, is_monitor), found = 0, plain = 0, named = 0;
    for (size_t i = 0; i < c->count; i++) {
        found |= guarded & only(i) ? only(ahead_of_smoother(c, i)) : 0;
        plain |= is_plain_entry(c->topics[i]->name) ? only(i) : 0;
        named |= strstr(c->topics[i]->name, "cmd_vel") ? only(i) : 0;
    }
    if (found || (found = inputs_of(c, is_smoother)))
        return found;
    found = plain ? plain : named;
    topic_set outranked = 0;
    for (size_t i = 0; i < c->count; i++)
        for (size_t j = 0; (found & only(i)) && j < c->count; j++)
            outranked |= i != j && outranks(c->topics[i]->name, c->topics[j]->name) ? only(j) : 0;
    return found & ~outranked;
}

status chain_find_entry(const graph *g, const graph_entry **out, error *err)
{
    chain c = chain_of(g);
    topic_set found = find_candidates(&c);
    if (__builtin_popcountll(found) == 1) {
        *out = c.topics[__builtin_ctzll(found)];
        return OK;
    }
    if (!found)
        return error_set(err, ERR_NOT_FOUND, "%s",
                         g->why_empty ? g->why_empty
                                      : "no node subscribes to a Twist or TwistStamped topic with "
                                        "a name like cmd_vel. Name the base's topic in `topic`, or "
                                        "call diagnose with focus=motion");
    buf names = {0};
    for (size_t i = 0; i < c.count; i++)
        if (found & only(i))
            buf_printf(&names, "%s%s", names.size ? ", " : "", c.topics[i]->name);
    error_format(err, "several topics could drive a base: %.600s. Name one in `topic`",
                 buf_text(&names));
    buf_free(&names);
    return error_with(err, ERR_INPUT);
}

static topic_set flow_from_name(const chain *c, const char *topic)
{
    for (size_t i = 0; i < c->count; i++)
        if (strcmp(c->topics[i]->name, topic) == 0)
            return flow_from(c, i, 0);
    return 0;
}

const graph_entry *chain_find_bypassed(const graph *g, const char *topic)
{
    chain c = chain_of(g);
    topic_set ours = flow_from_name(&c, topic), guarded = inputs_of(&c, is_monitor);
    /* This covers a multiplexer's other inputs too, which join the chain behind the monitor. */
    for (size_t i = 0; i < c.count && !(ours & guarded); i++)
        if ((guarded & only(i)) && (flow_from(&c, i, 0) & ours))
            return c.topics[ahead_of_smoother(&c, i)];
    return NULL;
}

size_t chain_list_downstream(const graph *g, const char *topic, const char *out[CHAIN_TOPICS_MAX])
{
    chain c = chain_of(g);
    topic_set flow = flow_from_name(&c, topic);
    size_t count = 0;
    for (size_t i = 0; i < c.count; i++)
        if ((flow & only(i)) && strcmp(c.topics[i]->name, topic) != 0)
            out[count++] = c.topics[i]->name;
    return count;
}

/* The length of the namespace that two names have in common. */
static size_t shared_namespace(const char *a, const char *b)
{
    size_t shared = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        shared = a[i] == '/' ? i + 1 : shared;
    return shared;
}

bool chain_is_anothers(const graph *g, const char *topic, const char *sensor)
{
    chain c = chain_of(g);
    topic_set flow = flow_from_name(&c, topic);
    size_t ours = shared_namespace(topic, sensor), theirs = 0;
    for (size_t i = 0; i < c.count; i++) {
        size_t *nearest_of = flow & only(i) ? &ours : &theirs;
        size_t shared = shared_namespace(c.topics[i]->name, sensor);
        *nearest_of = shared > *nearest_of ? shared : *nearest_of;
    }
    return theirs > ours;
}
