#include "diagnose/observations.h"

#include "base/text.h"
#include "ros/velocity.h"

#include <math.h>

static void free_list(void *list)
{
    if (list)
        buf_free(list);
}

void seen_free(observations *o)
{
    for (size_t i = 0; i < o->watch_count; i++) {
        watch *w = &o->watches[i];
        sample_free(w->latest);
        buf_free(&w->goals);
        buf_free(&w->changes);
        buf_free(&w->motion);
        if (w->tf)
            tf_free(w->tf);
    }
    for (size_t i = 0; i < o->query_count; i++)
        sample_free(o->queries[i].response);
    map_free(&o->scope, NULL);
    map_free(&o->ends, free_list);
    map_free(&o->joints, NULL);
    map_free(&o->components, NULL);
    logbook_free(&o->log);
    goal_report_free(&o->goal);
    graph_release(o->graph);
    arena_free(&o->memory);
}

bool seen_in_scope(const observations *o, const char *name)
{
    return (o->focus == FOCUS_HEALTH && !o->name) || map_get(&o->scope, span_of(name));
}

const graph_end *const *seen_ends(const observations *o, const char *node, size_t *count)
{
    const buf *list = map_get(&o->ends, span_of(node));
    *count = list ? list->size / sizeof(graph_end *) : 0;
    return list ? (const graph_end *const *)list->data : NULL;
}

const watch *seen_watch(const observations *o, const char *topic)
{
    for (size_t i = 0; i < o->watch_count; i++)
        if (strcmp(o->watches[i].name, topic) == 0)
            return &o->watches[i];
    return NULL;
}

const watch *seen_next(const observations *o, watch_role role, const watch *previous)
{
    for (size_t i = previous ? (size_t)(previous - o->watches) + 1 : 0; i < o->watch_count; i++)
        if (o->watches[i].role == role && !o->watches[i].failure)
            return &o->watches[i];
    return NULL;
}

static bool measures(const observations *o, const char *node)
{
    size_t count;
    const graph_end *const *ends = seen_ends(o, node, &count);
    for (size_t i = 0; i < count; i++)
        if (ends[i]->provides &&
            (topic_is_sensor(graph_find(o->graph, NAME_TOPIC, ends[i]->name)) ||
             odometry_is_type(ends[i]->type)))
            return !node_is_onlooker(node);
    return false;
}

/* What a base or a sensor publishes is a measurement, even if it is called cmd_vel_out. */
bool seen_is_command(const observations *o, const graph_entry *topic)
{
    if (!topic || !velocity_is_type(topic->type))
        return false;
    if (topic_takers(topic) && name_is_order(topic->name))
        return true;
    for (size_t i = 0; i < topic->providers; i++)
        if (measures(o, topic->ends[i].node))
            return false;
    return topic_takers(topic) || name_is_order(topic->name);
}

bool seen_in_chain(const observations *o, const char *node)
{
    size_t count;
    const graph_end *const *ends = seen_ends(o, node, &count);
    for (size_t i = 0; i < count; i++)
        if (seen_is_command(o, graph_find(o->graph, NAME_TOPIC, ends[i]->name)))
            return true;
    return false;
}

/* A logger is the node's name with dots. A namespace that we do not see may come before it. */
bool seen_logged_by(const log_line *line, const char *node)
{
    char dotted[ROS_NAME_MAX];
    text_copy(dotted, sizeof dotted, span_of(node + strspn(node, "/")));
    for (char *slash = dotted; (slash = strchr(slash, '/'));)
        *slash = '.';
    size_t size = strlen(dotted);
    for (const char *at = line->logger; size && (at = strstr(at, dotted)); at++)
        if ((at == line->logger || at[-1] == '.') && (at[size] == '.' || at[size] == '\0'))
            return true;
    return false;
}

const char *seen_node_of_line(const observations *o, const log_line *line)
{
    const char *best = NULL;
    for (size_t i = 0; i < o->graph->node_count; i++)
        if (seen_logged_by(line, o->graph->nodes[i]) &&
            (!best || strlen(o->graph->nodes[i]) > strlen(best)))
            best = o->graph->nodes[i];
    return best ? best : line->logger;
}

double seen_seconds(const observations *o, const watch *w)
{
    return clock_seconds((w->until ? w->until : o->end) - w->since);
}

double seen_rate(const watch *w)
{
    nanos between = w->last.received - w->first.received;
    return between > 0 ? (double)(w->count - 1) / clock_seconds(between) : 0;
}

nanos seen_robot_time(const observations *o, nanos moment)
{
    const watch *clock = o->time.clock;
    if (!clock)
        return moment + o->wall + o->time.offset;
    return clock->last.stamp + (nanos)((double)(moment - clock->last.received) * o->time.rate);
}

double seen_lag(const observations *o, sighting s)
{
    return clock_seconds(seen_robot_time(o, s.received)) - clock_seconds(s.stamp);
}

nanos seen_log_time(const observations *o, nanos accepted)
{
    double ago = seen_lag(o, (sighting){accepted, o->end});
    if (!o->time.clock || ago < -60) /* then its server is on the wall clock */
        return accepted;
    return o->end + o->wall + o->time.wall_offset - (nanos)(fmin(ago / o->time.rate, 1e9) * 1e9);
}

const listed_goal *seen_latest_goal(const watch *w)
{
    size_t count = w->goals.size / sizeof(listed_goal);
    return count ? (const listed_goal *)w->goals.data + count - 1 : NULL;
}
