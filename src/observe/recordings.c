#include "observe/recordings.h"

#include "base/text.h"
#include "observe/coverage.h"
#include "observe/robot_state.h"
#include "ros/latched_topics.h"

#include <stdio.h>
#include <stdlib.h>

/* Opening a bag with no index takes a scan, and an agent asks many questions of one bag. */
enum { IDLE_KEPT = 4 };

struct recordings {
    type_registry *types;
    pthread_mutex_t lock;
    recording *first; /* the one used last comes first */
};

recordings *recordings_new(type_registry *types)
{
    recordings *all = calloc(1, sizeof *all);
    if (all) {
        all->types = types;
        pthread_mutex_init(&all->lock, NULL);
    }
    return all;
}

static void recording_free(recording *r)
{
    graph_release(r->graph);
    map_free(&r->topics, NULL);
    free(r->same_name);
    buf_free(&r->state_text);
    buf_free(&r->coverage_text);
    bag_close(r->bag);
    free(r);
}

void recordings_free(recordings *all)
{
    if (!all)
        return;
    for (recording *r = all->first, *next; r; r = next) {
        next = r->next;
        recording_free(r);
    }
    pthread_mutex_destroy(&all->lock);
    free(all);
}

void recording_find(const recording *r, const char *name, buf *numbers)
{
    const bag_topic *first = map_get(&r->topics, span_of(name));
    for (size_t n = first ? first->number : 0; first; first = (n = r->same_name[n]) ? first : NULL)
        buf_add(numbers, &n, sizeof n);
}

bool recording_is_latched(const bag_topic *topic)
{
    bool stated = topic->publisher_count && topic->publishers->qos.known;
    return topic->latched || (!stated && topic_is_usually_latched(topic->name));
}

/* A document that is absent or damaged leaves the bag a plain one. */
static value read_document(const recording *r, const char *name, buf *text)
{
    value root;
    error absent;
    return bag_attachment(r->bag, name, text, &absent) ||
                   value_open_json(buf_span(text), &root, &absent) || root.kind != VALUE_OBJECT
               ? (value){0}
               : root;
}

/* An action shows by its status topic, and its type by that of its feedback. */
static void add_action(const recording *r, const char *status_topic, bool name_only)
{
    char name[ROS_NAME_MAX], feedback[2 * ROS_NAME_MAX], type[ROS_NAME_MAX] = "";
    text_copy(name, sizeof name,
              (span){status_topic, strlen(status_topic) - strlen("/_action/status")});
    snprintf(feedback, sizeof feedback, "%s/_action/feedback", name);
    const bag_topic *t = map_get(&r->topics, span_of(feedback));
    if (t && text_ends(t->type_name, "_FeedbackMessage"))
        text_copy(type, sizeof type,
                  (span){t->type_name, strlen(t->type_name) - strlen("_FeedbackMessage")});
    graph_add_end(r->graph, (graph_end){NAME_ACTION, name, type, .provides = !name_only,
                                        .name_only = name_only});
}

static void add_topic(const recording *r, const bag_topic *t, map *nodes)
{
    graph_end end = {NAME_TOPIC, t->name, t->type_name, t->hash, .provides = true};
    for (size_t i = 0; i == 0 || i < t->publisher_count; i++) {
        if (t->publisher_count) {
            end.qos = t->publishers[i].qos;
            end.node = t->publishers[i].node;
        }
        graph_add_end(r->graph, end);
        size_t known = nodes->count;
        if (end.node && *end.node && map_put(nodes, span_of(end.node)) && nodes->count > known)
            graph_add_node(r->graph, end.node);
    }
}

/* A topic that had gone by the end of the recording is still there to be read. */
static status read_graph(const recording *r, error *err)
{
    unsigned parts = state_read_graph(r->state, r->graph);
    for (size_t i = 0; i < bag_get_info(r->bag)->topics; i++) {
        const bag_topic *t = bag_get_topic(r->bag, i);
        if (text_ends(t->name, STATUS_ENDING))
            add_action(r, t->name, true);
        else if (!name_is_hidden(t->name))
            graph_add_end(r->graph,
                          (graph_end){NAME_TOPIC, t->name, t->type_name, .name_only = true});
    }
    return graph_finish(r->graph, parts, err);
}

static status index_topics(recording *r, error *err)
{
    size_t count = bag_get_info(r->bag)->topics;
    if (!(r->same_name = calloc(count + 1, sizeof *r->same_name)) || !(r->graph = graph_new()))
        return error_memory(err);
    for (size_t i = count; i--;) {
        const bag_topic *t = bag_get_topic(r->bag, i);
        map_entry *entry = map_put(&r->topics, span_of(t->name));
        if (!entry)
            return error_memory(err);
        r->same_name[i] = entry->value ? ((const bag_topic *)entry->value)->number : 0;
        entry->value = (void *)t;
    }
    r->coverage = read_document(r, COVERAGE_ATTACHMENT, &r->coverage_text);
    r->state = read_document(r, STATE_ATTACHMENT, &r->state_text);
    if (r->state.kind)
        return read_graph(r, err);
    map nodes = {0};
    for (size_t i = 0; i < count; i++) {
        const bag_topic *t = bag_get_topic(r->bag, i);
        if (text_ends(t->name, "/_action/status"))
            add_action(r, t->name, false);
        else if (!strstr(t->name, "/_action/"))
            add_topic(r, t, &nodes);
    }
    map_free(&nodes, NULL);
    return graph_finish(r->graph, GRAPH_TOPICS | GRAPH_ACTIONS | GRAPH_TYPES | GRAPH_ENDS, err);
}

/* Takes the open recording of a path out of the list, if its files are unchanged. */
static recording *take_current(recordings *all, const char *path)
{
    for (recording **at = &all->first, *r; (r = *at); at = &r->next) {
        if (strcmp(bag_get_info(r->bag)->path, path) == 0 && bag_is_current(r->bag)) {
            *at = r->next;
            return r;
        }
    }
    return NULL;
}

static void put_first(recordings *all, recording *r)
{
    r->users++;
    r->next = all->first;
    all->first = r;
}

status recordings_open(recordings *all, const char *path, call *c, recording **out, error *err)
{
    char *real = realpath(path, NULL);
    pthread_mutex_lock(&all->lock);
    if ((*out = real ? take_current(all, real) : NULL))
        put_first(all, *out);
    pthread_mutex_unlock(&all->lock);
    free(real);
    if (*out)
        return OK;
    recording *r = calloc(1, sizeof *r);
    if (!r)
        return error_memory(err);
    r->types = all->types;
    status rc = bag_open(path, all->types, c, &r->bag, err);
    if (rc || (rc = index_topics(r, err))) {
        recording_free(r);
        return rc;
    }
    pthread_mutex_lock(&all->lock);
    put_first(all, *out = r);
    pthread_mutex_unlock(&all->lock);
    return OK;
}

void recordings_release(recordings *all, recording *r)
{
    if (!r)
        return;
    recording *oldest = NULL;
    size_t idle = 0;
    pthread_mutex_lock(&all->lock);
    r->users--;
    for (recording **at = &all->first; *at && !oldest; at = oldest ? at : &(*at)->next) {
        if (!(*at)->users && ++idle > IDLE_KEPT) {
            oldest = *at;
            *at = oldest->next;
        }
    }
    pthread_mutex_unlock(&all->lock);
    if (oldest)
        recording_free(oldest);
}
