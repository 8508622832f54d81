#include "diagnose/plan.h"

#include "base/text.h"

#include <stdio.h>

/* Enough to know a rate. A bridge then spends no more on a fast or a large stream. */
enum { SENSOR_MESSAGES = 40, BULKY_MESSAGES = 5 };

static void put(observations *o, const char *name)
{
    map_entry *entry = *name ? map_put(&o->scope, span_of(name)) : NULL;
    if (entry)
        entry->value = entry;
    else if (*name)
        o->memory.failed = true;
}

static void index_ends(observations *o)
{
    for (size_t i = 0; i < o->graph->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &o->graph->entries[NAME_TOPIC][i];
        for (size_t k = 0; k < topic->providers + topic->users; k++) {
            const graph_end *end = &topic->ends[k];
            if (!*end->node)
                continue;
            map_entry *entry = map_put(&o->ends, span_of(end->node));
            if (entry && !entry->value)
                entry->value = arena_alloc(&o->memory, 1, sizeof(buf));
            buf *list = entry ? entry->value : NULL;
            if (list)
                buf_add(list, &end, sizeof(graph_end *));
            o->memory.failed |= !list || list->failed;
        }
    }
}

static void put_node_and_inputs(observations *o, const char *node)
{
    size_t count;
    const graph_end *const *ends = seen_ends(o, node, &count);
    if (node_is_onlooker(node))
        return;
    put(o, node);
    for (size_t i = 0; i < count; i++)
        if (!ends[i]->provides)
            put(o, ends[i]->name);
}

/* A topic, its ends, and what its publishers need in order to publish. */
static void put_topic(observations *o, const graph_entry *topic)
{
    put(o, topic->name);
    for (size_t i = 0; i < topic->providers + topic->users; i++) {
        if (topic->ends[i].provides)
            put_node_and_inputs(o, topic->ends[i].node);
        else
            put(o, topic->ends[i].node);
    }
}

static void put_nodes_under(observations *o, span space)
{
    for (size_t i = 0; i < o->graph->node_count; i++)
        if (name_is_under(o->graph->nodes[i], space))
            put(o, o->graph->nodes[i]);
    /* A link may show services and no nodes. */
    for (size_t i = 0; i < o->graph->counts[NAME_SERVICE]; i++) {
        const char *service = o->graph->entries[NAME_SERVICE][i].name;
        const char *node = arena_copy(&o->memory, name_parent(service));
        if (node && name_is_under(node, space))
            put(o, node);
    }
}

/* Everything in a namespace, and all that its nodes publish and take. */
static void put_space(observations *o, span space)
{
    put_nodes_under(o, space);
    for (size_t i = 0; i < o->graph->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &o->graph->entries[NAME_TOPIC][i];
        bool inside = name_is_under(topic->name, space);
        for (size_t k = 0; !inside && k < topic->providers + topic->users; k++)
            inside = name_is_under(topic->ends[k].node, space);
        if (inside)
            put(o, topic->name);
    }
}

static bool touches_scope(const observations *o, const graph_entry *topic)
{
    for (size_t i = 0; i < topic->providers + topic->users; i++)
        if (seen_in_scope(o, topic->ends[i].node) && !node_is_onlooker(topic->ends[i].node))
            return true;
    return seen_in_scope(o, topic->name);
}

/* The commands that are connected to the scope, or with `all` every one, and their nodes. */
static void put_chain(observations *o, bool all)
{
    size_t before = 0;
    for (int pass = 0; pass < WATCHES_IN_A_ROLE && (!pass || o->scope.count > before); pass++) {
        before = o->scope.count;
        for (size_t i = 0; i < o->graph->counts[NAME_TOPIC]; i++) {
            const graph_entry *topic = &o->graph->entries[NAME_TOPIC][i];
            if (!seen_is_command(o, topic) || !(all || touches_scope(o, topic)))
                continue;
            put(o, topic->name);
            for (size_t k = 0; k < topic->providers + topic->users; k++)
                put_node_and_inputs(o, topic->ends[k].node);
        }
    }
}

static bool bears_on_driving(const graph_entry *topic)
{
    return odometry_is_type(topic->type) || strcmp(topic->type, SCAN_TYPE) == 0 ||
           text_starts(topic->type, "tf2_msgs/") || text_starts(topic->type, "diagnostic_msgs/") ||
           text_ends(topic->type, "/CollisionMonitorState");
}

/* `from` is a topic, a node or a namespace, or NULL for every chain. */
static void put_driving(observations *o, const char *from)
{
    const graph *g = o->graph;
    span space = span_of("");
    if (from && (graph_find(g, NAME_TOPIC, from) || graph_has_node(g, from))) {
        put(o, from);
        space = name_parent(from);
    } else if (from) {
        space = span_of(from);
        put_space(o, space);
    }
    put_chain(o, !from);
    /* A node that is not configured has no topics yet, so it cannot be found by them. */
    put_nodes_under(o, space);
    for (size_t i = 0; i < g->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &g->entries[NAME_TOPIC][i];
        if (bears_on_driving(topic) && (name_is_under(topic->name, space) ||
                                        !name_parent(topic->name).size || touches_scope(o, topic)))
            put(o, topic->name);
    }
    o->space = space;
    o->drives = true;
}

static status put_action(observations *o, error *err)
{
    const graph_entry *action = o->name ? graph_find(o->graph, NAME_ACTION, o->name) : NULL;
    char hint[512];
    if (o->name && !action && (o->graph->parts & GRAPH_ACTIONS))
        return error_set(err, ERR_NOT_FOUND, "there is no action %s.%s list_actions shows them all",
                         o->name, graph_hint(o->graph, NAME_ACTION, o->name, hint, sizeof hint));
    const char *server = action && action->providers ? action->ends->node : "";
    const char *space = o->name ? arena_copy(&o->memory, o->space) : NULL;
    if (!o->name || name_is_mission(o->name) || seen_in_chain(o, server))
        put_driving(o, space && *space ? space : NULL);
    put_node_and_inputs(o, server);
    /* What a goal moves also tells the robot's time. */
    for (size_t i = 0; space && i < o->graph->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &o->graph->entries[NAME_TOPIC][i];
        if ((odometry_is_type(topic->type) || strcmp(topic->type, JOINTS_TYPE) == 0) &&
            name_is_under(o->name, name_parent(topic->name)))
            put(o, topic->name);
    }
    if (space)
        put(o, space); /* a controller's action is named after it */
    return OK;
}

static void put_arm(observations *o)
{
    const graph_entry *named = o->name ? graph_find(o->graph, NAME_TOPIC, o->name) : NULL;
    span space = !o->name ? span_of("") : named ? name_parent(o->name) : span_of(o->name);
    put_nodes_under(o, space);
    for (size_t i = 0; i < o->graph->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &o->graph->entries[NAME_TOPIC][i];
        bool joints = named ? topic == named : strcmp(topic->type, JOINTS_TYPE) == 0;
        if ((joints || text_starts(topic->type, "trajectory_msgs/") ||
             strcmp(name_leaf(topic->name), "robot_description") == 0) &&
            name_is_under(topic->name, space))
            put(o, topic->name);
    }
}

static status check_name(const observations *o, error *err)
{
    const graph *g = o->graph;
    nearest near = {.wanted = o->name};
    for (size_t i = 0; i < g->node_count + g->counts[NAME_TOPIC]; i++) {
        const char *name =
            i < g->node_count ? g->nodes[i] : g->entries[NAME_TOPIC][i - g->node_count].name;
        if (name_is_under(name, span_of(o->name)))
            return OK;
        nearest_offer(&near, name);
    }
    char hint[512];
    return error_set(err, ERR_NOT_FOUND,
                     "no topic, node or namespace is named %s.%s Leave `name` out to check all",
                     o->name, nearest_hint(&near, hint, sizeof hint));
}

static status find_scope(observations *o, error *err)
{
    const graph_entry *topic = o->name ? graph_find(o->graph, NAME_TOPIC, o->name) : NULL;
    if (o->focus == FOCUS_TOPIC && o->name && !topic && graph_has_node(o->graph, o->name))
        o->focus = FOCUS_HEALTH; /* which checks all of that node's topics */
    o->space = !o->name                 ? span_of("")
               : o->focus == FOCUS_GOAL ? name_parent(o->name)
                                        : span_of(o->name);
    if (o->focus == FOCUS_GOAL)
        return put_action(o, err);
    if (o->name && o->focus != FOCUS_TOPIC && check_name(o, err))
        return err->code;
    if (o->focus == FOCUS_MOTION)
        put_driving(o, o->name);
    else if (o->focus == FOCUS_ARM)
        put_arm(o);
    else if (topic)
        put_topic(o, topic);
    else if (o->name && o->focus == FOCUS_HEALTH)
        put_space(o, span_of(o->name));
    return OK;
}

/* The watches while they are being chosen. */
typedef struct choice {
    observations *seen;
    buf watches;
    size_t counts[WATCH_ROLES];
} choice;

static void choose(choice *c, watch w, bool named)
{
    if (w.name && (named || c->counts[w.role]++ < WATCHES_IN_A_ROLE))
        buf_add(&c->watches, &w, sizeof w);
    else
        c->seen->left_out++;
}

/* Either of tf and tf_static is half of a tree, so they are heard together. */
static bool has_tf_in_scope(const observations *o, const char *topic)
{
    char name[ROS_NAME_MAX + 16];
    span space = name_parent(topic);
    if (strcmp(name_leaf(topic), "tf") != 0 && strcmp(name_leaf(topic), "tf_static") != 0)
        return false;
    snprintf(name, sizeof name, "%.*s/tf_static", (int)space.size, space.data);
    if (seen_in_scope(o, name))
        return true;
    name[space.size + strlen("/tf")] = '\0';
    return seen_in_scope(o, name);
}

/* WATCH_NAMED for a topic that no check has a use for. */
static watch_role role_of(const observations *o, const graph_entry *topic)
{
    const char *leaf = name_leaf(topic->name), *type = topic->type;
    /* A bag may have the types of ROS 1 or of Foxglove. */
    if (text_ends(type, "Log") && strcmp(leaf, "rosout") == 0)
        return WATCH_LOG;
    if (strcmp(topic->name, "/clock") == 0)
        return WATCH_CLOCK;
    if (strcasestr(type, "/TFMessage") && has_tf_in_scope(o, topic->name))
        return strcmp(leaf, "tf") == 0 ? WATCH_TF : WATCH_TF_STATIC;
    if (!seen_in_scope(o, topic->name))
        return WATCH_NAMED;
    if (strcmp(type, "diagnostic_msgs/msg/DiagnosticArray") == 0 &&
        strcmp(leaf, "diagnostics") == 0)
        return WATCH_DIAGNOSTICS;
    if (o->focus == FOCUS_ARM && strcmp(leaf, "robot_description") == 0)
        return WATCH_MODEL;
    if (topic_is_sensor(topic) || (odometry_is_type(type) && !name_is_order(topic->name)))
        return WATCH_SENSOR;
    if (text_ends(type, "/CollisionMonitorState"))
        return WATCH_MONITOR;
    return seen_is_command(o, topic) ? WATCH_COMMAND : WATCH_NAMED;
}

static size_t enough_for(const observations *o, const watch *w)
{
    if (o->link.past)
        return 0;
    if (topic_is_bulky(w->entry))
        return BULKY_MESSAGES;
    bool to_the_end = odometry_is_type(w->type) || o->focus == FOCUS_ARM;
    return w->role == WATCH_NAMED || (w->role == WATCH_SENSOR && !to_the_end) ? SENSOR_MESSAGES : 0;
}

static void choose_topics(choice *c)
{
    const observations *o = c->seen;
    bool by_name = o->name && (o->focus == FOCUS_TOPIC || o->focus == FOCUS_HEALTH);
    for (size_t i = 0; i < o->graph->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &o->graph->entries[NAME_TOPIC][i];
        watch w = {topic->name, topic->type, role_of(o, topic), .entry = topic};
        bool named = by_name && strcmp(topic->name, o->name) == 0;
        w.enough = enough_for(o, &w);
        /* The graph hides our own publishers, and we may be the one who commands. */
        bool published = topic->providers || (w.role == WATCH_COMMAND && o->drives);
        if (named || (w.role != WATCH_NAMED && published))
            choose(c, w, named);
    }
    if (o->focus == FOCUS_TOPIC && !graph_find(o->graph, NAME_TOPIC, o->name) &&
        (!o->graph->parts || name_is_hidden(o->name)))
        choose(c, (watch){o->name, "", .enough = BULKY_MESSAGES}, true);
}

static void choose_action(choice *c, const graph_entry *action, bool named)
{
    observations *o = c->seen;
    choose(c,
           (watch){arena_printf(&o->memory, "%s/_action/status", action->name),
                   "action_msgs/msg/GoalStatusArray", WATCH_GOALS, .entry = action},
           named);
    /* A bridge that hides goal ids cannot load the type of a feedback message either. */
    if (o->focus != FOCUS_GOAL || !o->link.shows_goal_ids || !*action->type || (o->name && !named))
        return;
    const char *type = arena_printf(&o->memory, "%s_FeedbackMessage", action->type);
    choose(c,
           (watch){arena_printf(&o->memory, "%s/_action/feedback", action->name), type ? type : "",
                   WATCH_FEEDBACK, .entry = action},
           named);
}

/* The other actions of a namespace show what a goal did: planning, following and recoveries. */
static void choose_actions(choice *c)
{
    observations *o = c->seen;
    if (o->focus == FOCUS_TOPIC || o->focus == FOCUS_ARM)
        return;

    for (size_t i = 0; i < o->graph->counts[NAME_ACTION]; i++) {
        const graph_entry *action = &o->graph->entries[NAME_ACTION][i];
        bool drives = name_is_mission(action->name) ||
                      (action->providers && seen_in_chain(o, action->ends->node));
        if (action->providers && name_is_under(action->name, o->space) &&
            (o->focus != FOCUS_MOTION || drives))
            choose_action(c, action, o->name && strcmp(action->name, o->name) == 0);
    }
    graph_entry *unseen = arena_alloc(&o->memory, 1, sizeof *unseen);
    if (unseen && o->focus == FOCUS_GOAL && o->name && !(o->graph->parts & GRAPH_ACTIONS)) {
        *unseen = (graph_entry){o->name, .type = ""};
        choose_action(c, unseen, true);
    }
}

static void share_tf_buffers(observations *o)
{
    for (watch *w = o->watches; w < o->watches + o->watch_count; w++) {
        if (w->role != WATCH_TF && w->role != WATCH_TF_STATIC)
            continue;
        span space = name_parent(w->name);
        for (const watch *other = o->watches; other < w && !w->tf; other++)
            if (name_parent(other->name).size == space.size && name_is_under(other->name, space))
                w->tf = other->tf;
        if (!w->tf)
            w->tf = arena_alloc(&o->memory, 1, sizeof *w->tf);
    }
}

static void plan_watches(observations *o)
{
    choice c = {.seen = o};
    choose_topics(&c);
    choose_actions(&c);
    size_t count = c.watches.size / sizeof(watch);
    o->watches = arena_alloc(&o->memory, count + 1, sizeof(watch));
    o->memory.failed |= c.watches.failed;
    if (o->watches && count) {
        memcpy(o->watches, c.watches.data, c.watches.size);
        o->watch_count = count;
        share_tf_buffers(o);
    }
    buf_free(&c.watches);
}

static void plan_queries(observations *o)
{
    static const char *const leaves[] = {[QUERY_CONTROLLERS] = "list_controllers",
                                         [QUERY_HARDWARE] = "list_hardware_components",
                                         [QUERY_STATE] = "get_state",
                                         [QUERY_SIM_TIME] = "get_parameters"};
    size_t services = o->graph->counts[NAME_SERVICE];
    o->queries = arena_alloc(&o->memory, (services < QUERIES_MAX ? services : QUERIES_MAX) + 1,
                             sizeof(query));
    for (query_kind kind = 0; o->queries && kind < COUNT(leaves); kind++) {
        for (size_t i = 0; i < services; i++) {
            const graph_entry *service = &o->graph->entries[NAME_SERVICE][i];
            if (strcmp(name_leaf(service->name), leaves[kind]) != 0 ||
                (service->users && !service->providers))
                continue;
            const char *node = arena_copy(&o->memory, name_parent(service->name));
            if (!node || (kind >= QUERY_STATE && (node_is_helper(node) || !seen_in_scope(o, node))))
                continue;
            if (o->query_count < QUERIES_MAX)
                o->queries[o->query_count++] = (query){kind, node, .service = service->name};
            else
                o->left_out++;
        }
    }
}

status plan_observations(observations *o, error *err)
{
    o->log.least_level = LOG_INFO;
    index_ends(o);
    status rc = find_scope(o, err);
    if (rc)
        return rc;
    plan_watches(o);
    plan_queries(o);
    return o->memory.failed ? error_memory(err) : OK;
}
