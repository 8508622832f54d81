/* Goals: three services and a topic. A thread follows each goal from acceptance to result. */
#include "link/zenoh/visit.h"

#include "base/json_writer.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

/* A goal id is the first 16 bytes of a feedback message, after the CDR header. */
enum { CDR_HEADER_SIZE = 4 };

typedef struct followed_goal {
    struct followed_goal *next;
    resolved_name action;
    goal_id id;
    goal_sink sink;
    subscription *feedback;
    visit visit;
    call call;
    pthread_t thread;
    atomic_bool over; /* the thread can be joined without waiting */
} followed_goal;

static void write_goal_id(buf *out, const goal_id *id)
{
    jw_object(out, "goal_id");
    jw_base64(out, "uuid", (span){(const char *)id->bytes, sizeof id->bytes});
    jw_end_object(out);
}

/* Calls one of an action's services, and frees json. */
static status call_part(visit *v, service_request request, buf *json, sample **response,
                        value *content, error *err)
{
    status rc = json->failed
                    ? error_memory(err)
                    : service_call_json(v, request, buf_span(json), response, content, err);
    buf_free(json);
    return rc;
}

status action_result(visit *v, const resolved_name *t, goal_id id, goal_status *end,
                     sample **result, error *err)
{
    service_request request = {.name = t->name,
                               .suffix = action_parts[PART_RESULT].suffix,
                               .type = type_part(t->type, "get_result_service"),
                               .preferred = "status"};
    if (!request.type)
        return error_set(err, ERR_NOT_FOUND, "%s", t->why_no_type.text);
    buf json = {0};
    value content;
    jw_object(&json, NULL);
    write_goal_id(&json, &id);
    jw_end_object(&json);
    status rc = call_part(v, request, &json, result, &content, err);
    if (rc)
        return rc;
    int64_t number = value_int(value_get(content, "status"));
    *end = number > 0 && number <= GOAL_ABORTED ? (goal_status)number : GOAL_UNKNOWN;
    (*result)->path = "result";
    if (*end != GOAL_UNKNOWN)
        return OK;
    sample_free(*result);
    *result = NULL;
    return error_set(err, ERR_REMOTE,
                     "%s does not know the goal; a server forgets a result after about 10 s",
                     t->name);
}

static void on_feedback(void *context, sample *s)
{
    const followed_goal *g = context;
    if (s && s->message.bytes.size >= CDR_HEADER_SIZE + sizeof g->id &&
        memcmp(s->message.bytes.data + CDR_HEADER_SIZE, &g->id, sizeof g->id) == 0) {
        s->path = "feedback";
        g->sink.feedback(g->sink.context, s);
    } else {
        sample_free(s);
    }
}

static status listen_to_feedback(visit *v, followed_goal *g, error *err)
{
    resolved_name topic = {.kind = NAME_TOPIC,
                           .type = type_part(g->action.type, "feedback_message")};
    snprintf(topic.name, sizeof topic.name, "%s%s", g->action.name,
             action_parts[PART_FEEDBACK].suffix);
    text_copy(topic.type_name, sizeof topic.type_name, span_of(topic.type->name));
    if (*g->action.hash)
        text_copy(topic.hash, sizeof topic.hash, span_of(topic.type->hash));
    sample_sink sink = {.sample = on_feedback, .context = g};
    return subscription_start(v, &topic, sink, &g->feedback, err);
}

/* The result is asked for at once and with no time limit: a server keeps it for only 10 s. */
static void *await_result(void *argument)
{
    followed_goal *g = argument;
    goal_status end = GOAL_UNKNOWN;
    sample *result = NULL;
    error why;
    g->visit.deadline = NEVER;
    status rc = action_result(&g->visit, &g->action, g->id, &end, &result, &why);
    subscription_end(g->feedback);
    visit_end(&g->visit);
    /* Only the server's own word shows that the goal is not running. */
    if (rc && rc != ERR_REMOTE)
        error_set(&why, ERR_LINK_LOST, "the goal may still be running, but its result was lost: %s",
                  why.text);
    g->sink.finished(g->sink.context, end, result, rc ? &why : NULL);
    g->over = true;
    return NULL;
}

static void free_goal(followed_goal *g)
{
    call_destroy(&g->call);
    free(g);
}

static void reap_goals(goal_list *goals, bool all)
{
    pthread_mutex_lock(&goals->lock);
    for (followed_goal **at = &goals->first, *g; (g = *at);) {
        if (!all && !g->over) {
            at = &g->next;
            continue;
        }
        *at = g->next;
        call_cancel(&g->call);
        pthread_join(g->thread, NULL);
        free_goal(g);
    }
    pthread_mutex_unlock(&goals->lock);
}

void action_stop_following(goal_list *goals)
{
    reap_goals(goals, true);
}

static status request_goal(visit *v, const resolved_name *t, goal_id id, span goal,
                           presend_check clear, error *err)
{
    service_request request = {.name = t->name,
                               .suffix = action_parts[PART_GOAL].suffix,
                               .type = type_part(t->type, "send_goal_service"),
                               .preferred = "accepted",
                               .clear = clear,
                               .lasting = true,
                               .urgent = true}; /* or its cancel could overtake it */
    /* The id takes 16 bytes, so the goal's fields keep their alignment behind it. */
    enum { CDR_HEADER = 4 };
    buf bytes = {0};
    buf_add(&bytes, goal.data, CDR_HEADER);
    buf_add(&bytes, id.bytes, sizeof id.bytes);
    buf_add(&bytes, goal.data + CDR_HEADER, goal.size - CDR_HEADER);
    request.bytes = buf_span(&bytes);
    sample *response = NULL;
    value content;
    status rc = bytes.failed ? error_memory(err) : service_call_bytes(v, request, &response, err);
    if (rc == OK)
        rc = sample_open(response, &content, err);
    buf_free(&bytes);
    if (rc == OK && !value_bool(value_get(content, "accepted")))
        rc = error_set(err, ERR_REMOTE, "%s rejected the goal; its log may say why", t->name);
    sample_free(response);
    return rc;
}

status action_send(visit *v, goal_list *goals, const resolved_name *t, goal_id id, span goal,
                   goal_sink sink, error *err)
{
    if (!type_part(t->type, "feedback_message") || !type_part(t->type, "send_goal_service"))
        return error_set(err, ERR_NOT_FOUND, "%s", t->why_no_type.text);
    reap_goals(goals, false);
    followed_goal *g = calloc(1, sizeof *g);
    if (!g)
        return error_memory(err);
    g->action = *t;
    g->id = id;
    g->sink = sink;
    call_init(&g->call, NULL, NULL);
    g->visit = visit_fork(v, &g->call);
    status rc = listen_to_feedback(v, g, err);
    if (rc == OK)
        rc = request_goal(v, t, id, goal, sink.clear, err);
    if (rc == OK && pthread_create(&g->thread, NULL, await_result, g))
        rc = error_set(err, ERR_LINK_LOST, "the goal is running, but no thread can follow it");
    if (rc) {
        if (g->feedback)
            subscription_end(g->feedback);
        visit_end(&g->visit);
        free_goal(g);
        return rc;
    }
    pthread_mutex_lock(&goals->lock);
    g->next = goals->first;
    goals->first = g;
    pthread_mutex_unlock(&goals->lock);
    return OK;
}

status action_cancel(visit *v, const char *action, const goal_id *id, cancel_outcome *out,
                     error *err)
{
    static const goal_id every_goal;
    if (id && memcmp(id, &every_goal, sizeof *id) == 0)
        return error_set(err, ERR_INPUT,
                         "a goal id of all zeros would cancel every client's goals");
    const action_part *part = &action_parts[PART_CANCEL];
    service_request request = {.name = action,
                               .suffix = part->suffix,
                               .preferred = "goals_canceling",
                               .urgent = true,
                               .stops = true};
    status rc = registry_find(v->types, (type_query){.name = part->type}, &request.type, err);
    if (rc)
        return rc;
    /* The stamp stays zero: any other would also cancel every goal accepted before it. */
    buf json = {0};
    sample *response = NULL;
    value content;
    jw_object(&json, NULL);
    jw_object(&json, "goal_info");
    write_goal_id(&json, id ? id : &every_goal);
    jw_end_object(&json);
    jw_end_object(&json);
    if ((rc = call_part(v, request, &json, &response, &content, err)) == OK)
        *out = action_read_cancel(content, id != NULL);
    sample_free(response);
    return rc;
}
