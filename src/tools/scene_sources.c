#include "tools/scene_sources.h"

#include "base/text.h"
#include "observe/action_status.h"
#include "observe/silence.h"
#include "ros/odometry.h"

#include <stdio.h>

/* How long things are awaited, from when all subscriptions stand. */
#define LATCHED_TIME (150 * MILLISECOND) /* for history that may be on its way */
#define FOOTPRINT_TIME (400 * MILLISECOND)
#define ASK_TIME (500 * MILLISECOND) /* before asking whether a silent topic has a publisher */
#define STEADY_TIME                                                                                \
    (1200 * MILLISECOND)                /* for what is renewed each second: a plan, a slow edge    \
                                         */
#define FIRST_TIME (2500 * MILLISECOND) /* for the first of a stream, which discovery can delay */

enum { NAMED_MAX = 12, NAVIGATORS_MAX = 3, TAG_GOALS = SCENE_LAYERS_MAX };

typedef struct source {
    bool named, history_due;
    bool asked, hopeless; /* why it is silent; whether anything can still come */
    const char *type_name;
    error failure;
} source;

typedef struct gathering {
    tool_call *tool;
    scene *scene;
    const graph *graph;
    inbox *inbox;
    source sources[SCENE_LAYERS_MAX];
    const char *navigators[NAVIGATORS_MAX];
    size_t navigator_count;
    error tf_failure;
    link_info link;
    bool under_way; /* the robot has a goal, or moves */
    nanos start, deadline;
    nanos first_tf, first_static; /* when each was first heard, or 0 */
} gathering;

static bool is_published(const graph *g, const graph_entry *entry)
{
    return entry && (entry->providers || !(g->parts & GRAPH_ENDS));
}

static void add_layer(gathering *all, const char *topic, const graph_entry *entry, bool named)
{
    scene *s = all->scene;
    source *src = &all->sources[s->count];
    bool maybe_latched = entry && !entry->providers;
    for (size_t i = 0; entry && i < entry->providers; i++)
        maybe_latched |= !entry->ends[i].qos.known || entry->ends[i].qos.transient_local;
    *src = (source){.named = named,
                    .history_due = maybe_latched && !all->link.prompt_history,
                    .type_name = entry ? entry->type : ""};
    s->layers[s->count++] = (layer){.kind = layer_kind_of(topic, src->type_name), .topic = topic};
}

static bool has_kind(const scene *s, layer_kind kind)
{
    for (const layer *l = s->layers; l < s->layers + s->count; l++)
        if (l->kind == kind)
            return true;
    return false;
}

static status add_named(gathering *all, error *err)
{
    size_t count = arg_count(all->tool, "topics");
    if (count > NAMED_MAX)
        return error_set(err, ERR_LIMIT, "a scene takes at most %d `topics`", NAMED_MAX);
    for (size_t i = 0; i < count; i++) {
        const char *topic = arg_item(all->tool, "topics", i);
        const graph_entry *entry = graph_find(all->graph, NAME_TOPIC, topic);
        if (entry && layer_kind_of(topic, entry->type) == LAYER_KINDS)
            return error_set(err, ERR_INPUT,
                             "%s carries %s. A scene shows OccupancyGrid, LaserScan, PointCloud2, "
                             "Path, PolygonStamped, PoseStamped, PoseWithCovarianceStamped and "
                             "Odometry.",
                             topic, entry->type);
        if (!scene_has_topic(all->scene, topic))
            add_layer(all, topic, entry, true);
    }
    return OK;
}

/* What is shown unasked. Of the topics that qualify, those with the usual word come first. */
static const struct {
    layer_kind kind;
    unsigned most;
    const char *needed, *usual;
} habits[] = {
    {LAYER_MAP, 1, "", "/map"},
    {LAYER_COSTMAP, 1, "", "global"},
    {LAYER_SCAN, 4, "", "/scan"},
    {LAYER_PATH, 1, "", "/plan"},
    {LAYER_FOOTPRINT, 1, "footprint", "local"},
    {LAYER_POSE, 1, "goal", "/goal_pose"},
    {LAYER_ODOMETRY, 1, "", "odom"},
};

static const graph_entry *best_topic(const gathering *all, size_t habit)
{
    const graph *g = all->graph;
    const graph_entry *best = NULL;
    size_t best_rank = SIZE_MAX;
    for (size_t i = 0; i < g->counts[NAME_TOPIC]; i++) {
        const graph_entry *e = &g->entries[NAME_TOPIC][i];
        if (layer_kind_of(e->name, e->type) != habits[habit].kind || !is_published(g, e) ||
            !strstr(e->name, habits[habit].needed) || scene_has_topic(all->scene, e->name) ||
            strstr(e->name, "mask")) /* Nav2's keep-out and speed masks are grids, not maps */
            continue;
        size_t rank = strlen(e->name) + (strstr(e->name, habits[habit].usual) ? 0 : ROS_NAME_MAX);
        if (rank < best_rank) {
            best = e;
            best_rank = rank;
        }
    }
    return best;
}

static void add_found(gathering *all)
{
    const scene *s = all->scene;
    for (size_t habit = 0; habit < COUNT(habits); habit++) {
        layer_kind kind = habits[habit].kind;
        if (has_kind(s, kind) || (kind == LAYER_COSTMAP && has_kind(s, LAYER_MAP)))
            continue;
        const graph_entry *entry = NULL;
        for (unsigned n = 0; n < habits[habit].most && (entry = best_topic(all, habit)); n++)
            add_layer(all, entry->name, entry, false);
    }
    const graph *g = all->graph;
    for (size_t i = 0; has_kind(s, LAYER_PATH) && i < g->counts[NAME_ACTION]; i++) {
        const char *name = g->entries[NAME_ACTION][i].name;
        if (all->navigator_count < NAVIGATORS_MAX && strstr(name, "navigate"))
            all->navigators[all->navigator_count++] = name;
    }
}

/* One job for each layer, then one for each navigator, and one for TF. */
static void subscribe(void *context, size_t index)
{
    gathering *all = context;
    call *c = all->tool->call;
    size_t layers = all->scene->count;
    error err = {0};
    if (index < layers) {
        const layer *l = &all->scene->layers[index];

        feed_options options = {.tag = (int)index, .newest = true};
        if (l->kind != LAYER_KINDS &&
            inbox_watch(all->inbox, c, l->topic, all->sources[index].type_name, options,
                        all->deadline, &err))
            all->sources[index].failure = err;
    } else if (index < layers + all->navigator_count) {
        char topic[ROS_NAME_MAX + 16];
        snprintf(topic, sizeof topic, "%s/_action/status", all->navigators[index - layers]);
        inbox_watch(all->inbox, c, topic, "action_msgs/msg/GoalStatusArray",
                    (feed_options){.tag = TAG_GOALS}, all->deadline, &err); /* only a hint */
    } else if (tf_watch(all->inbox, c, all->deadline, &err)) {
        all->tf_failure = err;
    }
}

static bool has_active_goal(const sample *s)
{
    value root;
    error ignored;
    buf goals = {0};
    bool active = false;
    if (sample_open(s, &root, &ignored) == OK)
        action_read_status(root, &goals);
    for (size_t i = 0; i < goals.size / sizeof(listed_goal); i++)
        active |= ((const listed_goal *)goals.data)[i].status < GOAL_SUCCEEDED;
    buf_free(&goals);
    return active;
}

static void give_up(gathering *all, size_t index, const char *what, const char *why)
{
    all->sources[index].hopeless = true;
    all->scene->layers[index].problem = arena_printf(&all->scene->memory, "%s %s", what, why);
}

static void take(gathering *all, sample *s)
{
    if (s->tag == TF_TAG_DYNAMIC && !all->first_tf)
        all->first_tf = clock_now();
    if (s->tag == TF_TAG_STATIC && !all->first_static)
        all->first_static = clock_now();
    if (s->tag == TAG_GOALS)
        all->under_way |= has_active_goal(s);
    if (s->tag == TAG_GOALS || tf_add_sample(&all->scene->tf, s)) {
        sample_free(s);
        return;
    }
    size_t index = (size_t)s->tag;
    layer *l = &all->scene->layers[index];
    error why;
    odometry o;
    if (l->kind <= LAYER_CLOUD) /* one of these is all that the network should carry */
        inbox_stop_feed(all->inbox, s->tag);
    if (layer_take(l, s, &why))
        give_up(all, index, "It cannot be decoded:", why.text);
    else if (l->kind == LAYER_ODOMETRY && odometry_read(l->root, &o))
        all->under_way |= o.linear > 0.02 || o.angular > 0.05;
}

/* Whether the lack of a layer's message is worth a wait and an explanation. */
static bool is_expected(const gathering *all, size_t index)
{
    return all->sources[index].named || all->scene->layers[index].kind <= LAYER_SCAN;
}

/* When to ask why a layer is silent: early enough for the answer to come within the time-out. */
static nanos ask_time(const gathering *all)
{
    return all->start + clock_earlier(ASK_TIME, (all->deadline - all->start) / 2);
}

/* Until when a layer that has no message is awaited. */
static nanos patience_for(const gathering *all, size_t index, bool whole)
{
    const source *src = &all->sources[index];
    layer_kind kind = all->scene->layers[index].kind;
    if (is_expected(all, index) && !src->asked)
        return ask_time(all);
    if (src->named || kind <= LAYER_COSTMAP)
        return all->deadline;
    if (kind == LAYER_SCAN || (kind == LAYER_ODOMETRY && !whole))
        return all->start + FIRST_TIME;
    if (kind == LAYER_PATH && all->under_way)
        return all->start + STEADY_TIME;
    if (kind == LAYER_FOOTPRINT)
        return all->start + FOOTPRINT_TIME;
    return kind != LAYER_ODOMETRY && src->history_due ? all->start + LATCHED_TIME : 0;
}

/* Until when transforms are awaited, while something cannot be placed. */
static nanos patience_for_tf(const gathering *all)
{
    const graph *g = all->graph;
    if ((!all->first_tf && is_published(g, graph_find(g, NAME_TOPIC, "/tf"))) ||
        (!all->first_static && is_published(g, graph_find(g, NAME_TOPIC, "/tf_static"))))
        return all->start + FIRST_TIME;
    if (all->first_tf)
        return all->first_tf + STEADY_TIME;
    return all->link.prompt_history ? 0 : all->first_static + LATCHED_TIME;
}

/* The next time at which to look again, or 0 if nothing more is awaited. */
static nanos next_look(const gathering *all, nanos now)
{
    bool whole = scene_is_whole(all->scene);
    nanos next = NEVER, for_tf = patience_for_tf(all);
    if (!whole && for_tf > now)
        next = for_tf;
    for (size_t i = 0; i < all->scene->count; i++) {
        nanos until = patience_for(all, i, whole);
        if (!all->scene->layers[i].sample && !all->sources[i].hopeless && until > now)
            next = clock_earlier(next, until);
    }
    return next == NEVER || now >= all->deadline ? 0 : clock_earlier(next, all->deadline);
}

/* Gives a silent layer its reason, which stands unless a message still comes. */
static void explain(gathering *all, size_t index)
{
    tool_call *t = all->tool;
    resolved_name topic = {.kind = NAME_TOPIC};
    text_copy(topic.name, sizeof topic.name, span_of(all->scene->layers[index].topic));
    graph *g = NULL;
    error ignored;
    if (robot_graph(t->robot, t->call, GRAPH_TOPICS | GRAPH_ENDS, topic.name,
                    clock_earlier(clock_now() + ASK_TIME, all->deadline), &g, &ignored))
        g = NULL;
    silence why;
    silence_explain(g, &topic, &all->link, &why);
    graph_release(g);
    give_up(all, index, why.evidence, why.fix);
    all->sources[index].asked = true;
    all->sources[index].hopeless =
        why.cause == SILENCE_NO_TOPIC || why.cause == SILENCE_NO_PUBLISHER;
}

static void explain_silent(gathering *all)
{
    for (size_t i = 0; i < all->scene->count; i++)
        if (is_expected(all, i) && !all->scene->layers[i].sample && !all->sources[i].asked &&
            !all->sources[i].hopeless)
            explain(all, i);
}

static status listen_for_layers(gathering *all, error *err)
{
    for (nanos until = clock_now(); until;) {
        sample *s = NULL;
        status rc = inbox_next(all->inbox, all->tool->call, until, &s, err);
        /* All that is already here goes in before the scene is judged. */
        nanos now = clock_now();
        for (; rc == OK; rc = inbox_next(all->inbox, all->tool->call, now, &s, err))
            take(all, s);
        if (rc != ERR_TIMEOUT)
            return rc;
        if (now >= ask_time(all))
            explain_silent(all);
        until = next_look(all, now);
    }
    return OK;
}

status scene_gather(tool_call *t, scene *s, graph **g, error *err)
{
    gathering *all = arena_alloc(&t->memory, 1, sizeof *all);
    if (!all)
        return error_memory(err);
    nanos deadline = clock_after(arg_number(t, "timeout"));
    status rc =
        robot_graph(t->robot, t->call, GRAPH_TOPICS | GRAPH_ACTIONS, NULL, deadline, g, err);
    if (rc)
        return rc;
    *all = (gathering){t, s, *g, inbox_new(t->robot), .deadline = deadline};
    robot_get_link_info(t->robot, &all->link);
    rc = all->inbox ? add_named(all, err) : error_memory(err);
    if (rc)
        goto done;
    add_found(all);
    inbox_use_graph(all->inbox, *g);
    size_t jobs = s->count + all->navigator_count + 1;
    run_side_by_side(jobs, jobs, subscribe, all);
    if (all->tf_failure.code) {
        *err = all->tf_failure;
        rc = err->code;
        goto done;
    }
    for (size_t i = 0; i < s->count; i++) {
        if (all->sources[i].failure.code)
            give_up(all, i, "It cannot be read:", all->sources[i].failure.text);
        else if (s->layers[i].kind == LAYER_KINDS)
            explain(all, i);
    }
    all->start = clock_now();
    rc = listen_for_layers(all, err);
done:
    inbox_free(all->inbox);
    return rc;
}
