/* Asks the person through elicitation: by a request after a handshake, else by a repeated call. */
#include "base/text.h"
#include "mcp/request.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <unistd.h>

#define ANSWER_TIME (300 * SECOND)
#define FIELD "confirm"

enum { TICKETS_MAX = 256 };

typedef struct question {
    struct question *next;
    int64_t id;
    bool answered, yes;
    waitlist asker;
} question;

/*
 * What a `requestState` stands for. The client holds only the random key, so it can neither alter
 * the state nor use it twice.
 */
typedef struct ticket {
    struct ticket *next;
    uint8_t key[16];
    uint8_t call_digest[SHA256_DIGEST_LENGTH];
    nanos expiry;
    buf approved, open;
} ticket;

bool consent_can_ask(const json_t *capabilities)
{
    json_t *modes = json_object_get(capabilities, "elicitation");
    return json_is_object(modes) &&
           (json_object_get(modes, "form") || !json_object_get(modes, "url"));
}

/* The form has a field because some clients accept an empty form without showing it. */
static void write_elicitation(buf *out, const char *text)
{
    jw_string(out, "method", "elicitation/create");
    jw_object(out, "params");
    jw_string(out, "message", text);
    jw_raw(out, "requestedSchema",
           span_of("{\"type\":\"object\",\"properties\":{\"" FIELD "\":{\"type\":\"boolean\","
                   "\"title\":\"Allow this\"}},\"required\":[\"" FIELD "\"]}"));
    jw_end_object(out);
}

static bool is_yes(const json_t *answer)
{
    const char *action = json_member_text(answer, "action");
    return action && strcmp(action, "accept") == 0 &&
           json_is_true(json_object_get(json_object_get(answer, "content"), FIELD));
}

static status declined(error *err)
{
    return error_set(err, ERR_REFUSED, "the person did not approve this; do not try it again");
}

static status send_question(request *r, int64_t id, const char *text, error *err)
{
    buf out = {0};
    rpc_begin(&out, (span){0});
    jw_int(&out, "id", id);
    write_elicitation(&out, text);
    jw_end_object(&out);
    status code = out.failed ? error_memory(err) : OK;
    if (code == OK)
        r->to.send(r->to.owner, buf_span(&out), false);
    buf_free(&out);
    return code;
}

/* Takes a question off the person's screen. */
static void withdraw_question(request *r, int64_t id)
{
    buf out = {0};
    rpc_begin(&out, (span){0});
    jw_string(&out, "method", "notifications/cancelled");
    jw_object(&out, "params");
    jw_int(&out, "requestId", id);
    jw_end_object(&out);
    jw_end_object(&out);
    if (!out.failed)
        r->to.send(r->to.owner, buf_span(&out), true);
    buf_free(&out);
}

static status ask_and_wait(request *r, const char *text, error *err)
{
    mcp_server *server = r->server;
    pthread_mutex_lock(&server->lock);
    question q = {.next = r->consent.waiting, .id = ++server->last_question};
    r->consent.waiting = &q;
    pthread_mutex_unlock(&server->lock);

    status code = send_question(r, q.id, text, err);
    nanos asked = clock_now();
    nanos deadline = clock_earlier(asked + ANSWER_TIME, call_approval_limit(&r->call));
    pthread_mutex_lock(&server->lock);
    while (code == OK && !q.answered)
        code = call_wait(&r->call, &q.asker, &server->lock, deadline, err);
    question **at = &r->consent.waiting;
    while (*at != &q)
        at = &(*at)->next;
    *at = q.next;
    pthread_mutex_unlock(&server->lock);

    if (!q.answered)
        withdraw_question(r, q.id);
    if (code == ERR_TIMEOUT)
        return error_set(err, ERR_REFUSED,
                         "this needs a person's approval, and none came in the %.0f s that the "
                         "call could wait, so nothing was sent. Call again to ask again",
                         clock_seconds(clock_now() - asked));
    return code != OK || q.yes ? code : declined(err);
}

void consent_take_response(request *r, const json_t *response)
{
    json_int_t id = json_integer_value(json_object_get(response, "id"));
    for (question *q = r->consent.waiting; q; q = q->next) {
        if (q->id == id && !q->answered) {
            q->answered = true;
            q->yes = is_yes(json_object_get(response, "result"));
            waitlist_wake(&q->asker);
        }
    }
}

static bool holds(const buf *questions, const char *text)
{
    for (size_t at = 0; at < questions->size; at += strlen(questions->data + at) + 1) {
        if (strcmp(questions->data + at, text) == 0)
            return true;
    }
    return false;
}

static status recall_or_open(consent *c, const char *text, error *err)
{
    if (holds(&c->approved, text))
        return OK;
    if (holds(&c->declined, text))
        return declined(err);
    if (c->open.size == 0)
        buf_add(&c->open, text, strlen(text) + 1);
    if (c->open.failed)
        return error_memory(err);
    return error_set(err, ERR_CONFIRM, "this needs a person's approval");
}

status consent_confirm(void *owner, const char *text, error *err)
{
    request *r = owner;
    if (!r->session.can_elicit) {
        r->consent.unaskable = true;
        return error_set(err, ERR_REFUSED,
                         "this needs a person's approval, and this MCP client cannot ask for it. "
                         "Use a client that supports elicitation, or `rosgate call` in a terminal");
    }
    if (r->session.revision != REVISION_STATELESS)
        return ask_and_wait(r, text, err);
    pthread_mutex_lock(&r->lock);
    status code = recall_or_open(&r->consent, text, err);
    pthread_mutex_unlock(&r->lock);
    return code;
}

static bool digest_call(const request *r, uint8_t digest[SHA256_DIGEST_LENGTH])
{
    json_t *named = json_pack("[s,O*]", r->tool.name, json_object_get(r->params, "arguments"));
    char *text = json_dumps(named, JSON_COMPACT | JSON_SORT_KEYS);
    bool done = text && SHA256((const uint8_t *)text, strlen(text), digest);
    free(text);
    json_decref(named);
    return done;
}

static void free_tickets(ticket *t)
{
    while (t) {
        ticket *next = t->next;
        buf_free(&t->approved);
        buf_free(&t->open);
        free(t);
        t = next;
    }
}

static void keep_ticket(mcp_server *server, ticket *t)
{
    pthread_mutex_lock(&server->lock);
    t->next = server->tickets;
    server->tickets = t;
    for (int kept = 1; t->next && kept < TICKETS_MAX; kept++)
        t = t->next;
    free_tickets(t->next);
    t->next = NULL;
    pthread_mutex_unlock(&server->lock);
}

static ticket *take_ticket(mcp_server *server, const char *state)
{
    uint8_t key[sizeof server->tickets->key];
    if (!state || !text_read_hex(key, sizeof key, span_of(state)))
        return NULL;
    pthread_mutex_lock(&server->lock);
    ticket **at = &server->tickets;
    while (*at && CRYPTO_memcmp((*at)->key, key, sizeof key) != 0)
        at = &(*at)->next;
    ticket *t = *at;
    if (t) {
        *at = t->next;
        t->next = NULL;
    }
    pthread_mutex_unlock(&server->lock);
    return t;
}

rpc_code consent_write_question(request *r, buf *out, rpc_error *e)
{
    ticket *t = calloc(1, sizeof *t);
    if (!t || getentropy(t->key, sizeof t->key) != 0 || !digest_call(r, t->call_digest)) {
        free(t);
        return rpc_fail(e, RPC_INTERNAL, "could not prepare the question for the person");
    }
    t->expiry = clock_now() + ANSWER_TIME;
    t->approved = r->consent.approved;
    t->open = r->consent.open;
    r->consent.approved = r->consent.open = (buf){0};

    jw_object(out, "inputRequests");
    jw_object(out, FIELD);
    write_elicitation(out, t->open.data);
    jw_end_object(out);
    jw_end_object(out);
    jw_key(out, "requestState");
    buf_add_char(out, '"');
    text_add_hex(out, (span){(const char *)t->key, sizeof t->key});
    buf_add_char(out, '"');
    keep_ticket(r->server, t);
    r->incomplete = true;
    return RPC_OK;
}

rpc_code consent_resume(request *r, rpc_error *e)
{
    json_t *state = json_object_get(r->params, "requestState");
    if (!state)
        return RPC_OK;
    ticket *t = take_ticket(r->server, json_text(state));
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!t || clock_now() > t->expiry || !digest_call(r, digest) ||
        memcmp(digest, t->call_digest, sizeof digest) != 0) {
        free_tickets(t);
        return rpc_fail(e, RPC_INVALID_PARAMS,
                        "requestState is unknown, spent, expired or from a call with other "
                        "arguments. Make the call again without it");
    }
    consent *c = &r->consent;
    c->approved = t->approved;
    t->approved = (buf){0};
    json_t *answer = json_object_get(json_object_get(r->params, "inputResponses"), FIELD);
    if (answer)
        buf_add(is_yes(answer) ? &c->approved : &c->declined, t->open.data, t->open.size);
    free_tickets(t);
    return RPC_OK;
}

void consent_free(consent *c)
{
    buf_free(&c->approved);
    buf_free(&c->declined);
    buf_free(&c->open);
}

void consent_free_tickets(mcp_server *server)
{
    free_tickets(server->tickets);
}
