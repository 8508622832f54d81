/* Goals: three services and a topic. A thread follows each goal from its request to its result. */
#include "link/native/operation.h"

#include "base/json_writer.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

/* A goal's id is the first 16 bytes of its request and of its feedback, after the CDR header. */
enum { CDR_HEADER_SIZE = 4 };

/* How long after its sender has given up a goal may still be accepted, and so hold up a cancel. */
#define LATE_ACCEPTANCE (30 * SECOND)

typedef struct followed_goal {
    goal_list *list;
    resolved_name action;
    goal_id id;
    goal_sink sink;
    subscription *feedback;
    service_call request;
    op_context op; /* of the thread that follows it */
    call call;
    /* The list's lock guards the rest. */
    LIST_ENTRY(followed_goal) in_list;
    int users;     /* its sender and that thread */
    bool answered; /* the server has had the request, or never will */
    bool given_up; /* by its sender, before the answer */
    error verdict; /* its code is OK for a goal that was accepted */
} followed_goal;

static void write_goal_id(buf *out, const goal_id *id)
{
    jw_object(out, "goal_id");
    jw_base64(out, "uuid", (span){(const char *)id->bytes, sizeof id->bytes});
    jw_end_object(out);
}

/* Calls one of an action's services, and frees json. */
static status call_part(op_context *op, service_request request, buf *json, sample **response,
                        value *content, error *err)
{
    status rc = json->failed
                    ? error_memory(err)
                    : service_call_json(op, request, buf_span(json), response, content, err);
    buf_free(json);
    return rc;
}

status action_result(op_context *op, const resolved_name *t, goal_id id, goal_status *end,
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
    status rc = call_part(op, request, &json, result, &content, err);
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

static status listen_to_feedback(op_context *op, followed_goal *g, error *err)
{
    resolved_name topic = {.kind = NAME_TOPIC,
                           .type = type_part(g->action.type, "feedback_message")};
    snprintf(topic.name, sizeof topic.name, "%s%s", g->action.name,
             action_parts[PART_FEEDBACK].suffix);
    text_copy(topic.type_name, sizeof topic.type_name, span_of(topic.type->name));
    if (*g->action.hash)
        text_copy(topic.hash, sizeof topic.hash, span_of(topic.type->hash));
    sample_sink sink = {.sample = on_feedback, .context = g};
    return subscription_start(op, &topic, sink, &g->feedback, err);
}

static void release_goal(followed_goal *g)
{
    goal_list *list = g->list;
    pthread_mutex_lock(&list->lock);
    if (--g->users == 0) {
        LIST_REMOVE(g, in_list);
        op_end(&g->op);
        call_destroy(&g->call);
        free(g);
        waitlist_wake(&list->changed);
    }
    pthread_mutex_unlock(&list->lock);
}

static status read_acceptance(followed_goal *g, error *err)
{
    sample *response = NULL;
    value content;
    status rc = service_finish(&g->request, &g->call, &response, err);
    if (rc == OK && sample_open(response, &content, err))
        rc = error_set(err, ERR_LINK_LOST, "the answer of %s cannot be read: %s", g->action.name,
                       err->text);
    if (rc == OK && !value_bool(value_get(content, "accepted")))
        rc =
            error_set(err, ERR_REMOTE, "%s rejected the goal; its log may say why", g->action.name);
    sample_free(response);
    return rc;
}

/* Records the answer to the request. True if the goal is now for its thread to follow. */
static bool settle(followed_goal *g, status rc, const error *why)
{
    pthread_mutex_lock(&g->list->lock);
    if (rc)
        error_set(&g->verdict, rc, "%s", why->text);
    g->answered = true;
    bool followed = rc == OK && !g->given_up;
    waitlist_wake(&g->list->changed);
    pthread_mutex_unlock(&g->list->lock);
    return followed;
}

/* The result is asked for at once and with no time limit: a server keeps it for only 10 s. */
static void await_result(followed_goal *g)
{
    goal_status end = GOAL_UNKNOWN;
    sample *result = NULL;
    error why;
    status rc = action_result(&g->op, &g->action, g->id, &end, &result, &why);
    subscription_end(g->feedback);
    /* Only the server's own word shows that the goal is not running. */
    if (rc && rc != ERR_REMOTE)
        error_set(&why, ERR_LINK_LOST, "the goal may still be running, but its result was lost: %s",
                  why.text);
    g->sink.finished(g->sink.context, end, result, rc ? &why : NULL);
}

static void *follow_goal(void *argument)
{
    followed_goal *g = argument;
    error why;
    if (settle(g, read_acceptance(g, &why), &why))
        await_result(g);
    release_goal(g);
    return NULL;
}

void action_stop_following(goal_list *list)
{
    call c;
    error ignored;
    call_init(&c, NULL, NULL);
    pthread_mutex_lock(&list->lock);
    for (followed_goal *g = LIST_FIRST(&list->goals); g; g = LIST_NEXT(g, in_list))
        call_cancel(&g->call);
    while (!LIST_EMPTY(&list->goals))
        call_wait(&c, &list->changed, &list->lock, NEVER, &ignored);
    pthread_mutex_unlock(&list->lock);
    call_destroy(&c);
}

static status send_request(op_context *op, followed_goal *g, span goal, error *err)
{
    /* The id takes 16 bytes, so the goal's fields keep their alignment behind it. */
    buf bytes = {0};
    buf_add(&bytes, goal.data, CDR_HEADER_SIZE);
    buf_add(&bytes, g->id.bytes, sizeof g->id.bytes);
    buf_add(&bytes, goal.data + CDR_HEADER_SIZE, goal.size - CDR_HEADER_SIZE);
    service_request request = {.name = g->action.name,
                               .suffix = action_parts[PART_GOAL].suffix,
                               .type = type_part(g->action.type, "send_goal_service"),
                               .bytes = buf_span(&bytes),
                               .preferred = "accepted",
                               .clear = g->sink.clear,
                               .purpose = REQUEST_GOAL};
    nanos expires = op->deadline < NEVER - LATE_ACCEPTANCE ? op->deadline + LATE_ACCEPTANCE : NEVER;
    status rc =
        bytes.failed ? error_memory(err) : service_start(op, request, expires, &g->request, err);
    buf_free(&bytes);
    return rc;
}

static status start_following(followed_goal *g, error *err)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, follow_goal, g) == 0) {
        pthread_detach(thread);
        return OK;
    }
    call_cancel(&g->call);
    read_acceptance(g, err);
    return error_set(err, ERR_LINK_LOST, "the goal may be running, but no thread can follow it");
}

static status await_acceptance(op_context *op, followed_goal *g, error *err)
{
    status rc = OK;
    pthread_mutex_lock(&g->list->lock);
    while (rc == OK && !g->answered)
        rc = call_wait(op->call, &g->list->changed, &g->list->lock, op->deadline, err);
    g->given_up = !g->answered;
    if (g->answered && (rc = g->verdict.code))
        *err = g->verdict;
    pthread_mutex_unlock(&g->list->lock);
    return rc == ERR_TIMEOUT ? service_report_timeout(g->action.name, op->scope.bridged, err) : rc;
}

status action_send(op_context *op, goal_list *list, const resolved_name *t, goal_id id, span goal,
                   goal_sink sink, error *err)
{
    if (!type_part(t->type, "feedback_message") || !type_part(t->type, "send_goal_service"))
        return error_set(err, ERR_NOT_FOUND, "%s", t->why_no_type.text);
    followed_goal *g = malloc(sizeof *g);
    if (!g)
        return error_memory(err);
    *g = (followed_goal){.list = list, .action = *t, .id = id, .sink = sink, .users = 2};
    call_init(&g->call, NULL, NULL);
    g->op = op_fork(op, &g->call);
    pthread_mutex_lock(&list->lock);
    LIST_INSERT_HEAD(&list->goals, g, in_list);
    pthread_mutex_unlock(&list->lock);
    status rc = listen_to_feedback(op, g, err);
    if (rc || (rc = send_request(op, g, goal, err)) || (rc = start_following(g, err))) {
        settle(g, rc, err);
        g->users--; /* there is no thread */
    } else {
        rc = await_acceptance(op, g, err);
    }
    if (rc && g->feedback)
        subscription_end(g->feedback);
    release_goal(g);
    return rc;
}

static const goal_id every_goal;

static status send_cancel(op_context *op, const char *action, const goal_id *id,
                          cancel_outcome *out, error *err)
{
    const action_part *part = &action_parts[PART_CANCEL];
    service_request request = {.name = action,
                               .suffix = part->suffix,
                               .preferred = "goals_canceling",
                               .purpose = REQUEST_CANCEL};
    status rc =
        registry_find(op->transport->types, (type_query){.name = part->type}, &request.type, err);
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
    if ((rc = call_part(op, request, &json, &response, &content, err)) == OK)
        *out = action_read_cancel(content, id != NULL);
    sample_free(response);
    return rc;
}

/* Whether a goal that the cancel is for may yet reach its server. The caller holds the lock. */
static bool any_on_its_way(const goal_list *list, const char *action, const goal_id *id)
{
    for (const followed_goal *g = LIST_FIRST(&list->goals); g; g = LIST_NEXT(g, in_list))
        if (!g->answered && !strcmp(g->action.name, action) &&
            (!id || !memcmp(id, &g->id, sizeof *id)))
            return true;
    return false;
}

/*
 * Goals and cancels go to different services, so nothing keeps them in order, and a large goal is
 * soon overtaken. A cancel goes at once, and again when such a goal has been answered.
 */
status action_cancel(op_context *op, goal_list *list, const char *action, const goal_id *id,
                     cancel_outcome *out, error *err)
{
    if (id && memcmp(id, &every_goal, sizeof *id) == 0)
        return error_set(err, ERR_INPUT,
                         "a goal id of all zeros would cancel every client's goals");
    pthread_mutex_lock(&list->lock);
    bool early = any_on_its_way(list, action, id);
    pthread_mutex_unlock(&list->lock);
    status rc = send_cancel(op, action, id, out, err);
    if (rc || !early || (id && *out == CANCEL_ACCEPTED))
        return rc;
    pthread_mutex_lock(&list->lock);
    while (rc == OK && any_on_its_way(list, action, id))
        rc = call_wait(op->call, &list->changed, &list->lock, op->deadline, err);
    pthread_mutex_unlock(&list->lock);
    if (rc == ERR_TIMEOUT)
        error_format(err, "%s has yet to accept the goal, so the cancel may not hold; try again",
                     action);
    cancel_outcome first = *out;
    if (rc || (rc = send_cancel(op, action, id, out, err)))
        return rc;
    if (first == CANCEL_ACCEPTED && *out != CANCEL_REFUSED)
        *out = first;
    return OK;
}
