#include "control/base_graph.h"

#include "base/text.h"
#include "ros/velocity.h"

#include <stdlib.h>

enum { QUESTIONS_AT_ONCE = 8 };

typedef struct question {
    const char *topic;
    graph *answer;
    error failure;
} question;

typedef struct survey {
    robot *robot;
    call *call;
    nanos deadline;
    question *questions;
} survey;

static bool matters(const graph_entry *topic)
{
    return velocity_is_twist(topic->type) || text_ends(topic->type, "/LaserScan") ||
           text_ends(topic->type, "/CollisionMonitorState") ||
           (text_ends(topic->type, "/PolygonStamped") && text_ends(topic->name, "footprint"));
}

static void ask(void *context, size_t index)
{
    const survey *s = context;
    question *q = &s->questions[index];
    q->failure.code = robot_graph(s->robot, s->call, GRAPH_TOPICS | GRAPH_ENDS, q->topic,
                                  s->deadline, &q->answer, &q->failure);
}

static status join_answers(graph *g, const question *questions, size_t count, error *err)
{
    unsigned parts = GRAPH_TOPICS | GRAPH_ENDS;
    for (const question *q = questions; q < questions + count; q++) {
        if (q->failure.code)
            return error_set(err, q->failure.code, "%s", q->failure.text);
        const graph_entry *topic = graph_find(q->answer, NAME_TOPIC, q->topic);
        for (size_t i = 0; topic && i < topic->providers + topic->users; i++)
            graph_add_end(g, topic->ends[i]);
        parts &= q->answer->parts;
    }
    return graph_finish(g, parts, err);
}

status base_read_graph(robot *r, call *c, const graph *topics, nanos deadline, graph **out,
                       error *err)
{
    size_t count = 0;
    survey s = {r, c, deadline, calloc(topics->counts[NAME_TOPIC] + 1, sizeof(question))};
    graph *g = graph_new();
    status rc = g && s.questions ? OK : error_memory(err);
    for (size_t i = 0; rc == OK && i < topics->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &topics->entries[NAME_TOPIC][i];
        graph_add_end(g, (graph_end){NAME_TOPIC, topic->name, topic->type, .name_only = true});
        if (matters(topic))
            s.questions[count++].topic = topic->name;
    }
    if (rc == OK && topics->why_empty)
        graph_explain_empty(g, topics->why_empty);
    if (count)
        run_side_by_side(count, QUESTIONS_AT_ONCE, ask, &s);
    if (rc == OK)
        rc = join_answers(g, s.questions, count, err);
    for (size_t i = 0; i < count; i++)
        graph_release(s.questions[i].answer);
    free(s.questions);
    if (rc)
        graph_release(g);
    *out = rc ? NULL : g;
    return rc;
}
