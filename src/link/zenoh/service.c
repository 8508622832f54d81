/* Service calls, on which actions and type descriptions build too. */
#include "link/zenoh/visit.h"

#include "base/text.h"
#include "types/encode.h"

typedef struct answers {
    const ros_type *type;
    const char *preferred;
    sample *best;
    bool dropped;
    char refusal[200];
} answers;

static bool is_preferred(const answers *a, const sample *s)
{
    value root;
    error ignored;
    if (sample_open(s, &root, &ignored))
        return false;
    value member = a->preferred ? value_get(root, a->preferred) : root;
    return !a->preferred || value_int(member) || value_count(member);
}

static bool on_reply(void *context, const z_loaned_reply_t *reply)
{
    answers *a = context;
    const z_loaned_sample_t *ok = z_reply_ok(reply);
    sample *s = payload_sample(ok ? z_sample_payload(ok) : z_reply_err_payload(z_reply_err(reply)),
                               a->type);
    a->dropped |= !s;
    if (s && !ok)
        text_copy(a->refusal, sizeof a->refusal, s->message.bytes);
    bool enough = s && ok && is_preferred(a, s);
    if (enough || (ok && !a->best)) {
        sample_free(a->best);
        a->best = s;
    } else {
        sample_free(s);
    }
    return enough;
}

/* A request in another layout than the server's can end the server. */
static bool takes(const token *server, const ros_type *type)
{
    return strcmp(server->type, type->name) == 0 &&
           (!*server->hash || strcmp(server->hash, type->hash) == 0);
}

static status choose_server(visit *v, service_request request, endpoints *servers,
                            const token **out, error *err)
{
    status rc = scope_require(v, err);
    if (rc || (rc = visit_find(v, request.name, request.suffix, TOKEN_SERVER, servers, err)))
        return rc;
    const token *other = NULL;
    *out = NULL;
    for (size_t i = servers->count; i-- > 0;)
        *(takes(&servers->items[i].token, request.type) ? out : &other) = &servers->items[i].token;
    /* A bridge's key has no type in it, so every server gets the request. */
    if (other && (!*out || v->scope.flavour == FLAVOUR_BRIDGE))
        return error_set(err, ERR_REFUSED,
                         "nothing was sent to %s: its server's definition of %s is not that of "
                         "%s. Give the robot's own with --types DIR",
                         request.name, other->type, request.type->name);
    return *out ? OK
                : error_set(err, ERR_NOT_FOUND, "nobody serves %s; check that its node is running",
                            request.name);
}

static status explain_silence(const visit *v, service_request request, const answers *a, status rc,
                              error *err)
{
    const char *name = request.name;
    bool bridge = v->scope.flavour == FLAVOUR_BRIDGE;
    if (rc == ERR_TIMEOUT)
        return error_set(err, rc, "%s did not answer in time; it may still act on the request%s",
                         name,
                         bridge ? ". Behind zenoh-bridge-ros2dds, services and actions work only "
                                  "if the node uses Cyclone DDS"
                                : "");
    if (rc)
        return rc;
    if (a->dropped)
        return error_set(err, ERR_LIMIT, "the response of %s is too large to hold", name);
    if (*a->refusal)
        return error_set(err, ERR_REMOTE, "%s failed: %s", name, a->refusal);
    return error_set(err, request.lasting ? ERR_LINK_LOST : ERR_NOT_FOUND,
                     "the server of %s went away or dropped the request without an answer; see "
                     "its log",
                     name);
}

/* An exception in one of these handlers, which a mistyped name can raise, ends the process. */
static bool could_end_rosapi(const char *type_name)
{
    return text_starts(type_name, "rosapi_msgs/srv/") &&
           (text_ends(type_name, "Details") || text_ends(type_name, "/ActionType") ||
            strstr(type_name, "Param"));
}

status service_call_bytes(visit *v, service_request request, sample **response, error *err)
{
    endpoints servers;
    const token *server = NULL;
    *response = NULL;
    if (could_end_rosapi(request.type->name))
        return error_set(err, ERR_REFUSED,
                         "%s can end the robot's rosapi, so it is not called over Zenoh. describe, "
                         "get_parameters and set_parameters do the same without it",
                         request.name);
    status rc = choose_server(v, request, &servers, &server, err);
    bool bridged = rc == OK && server->flavour == FLAVOUR_BRIDGE && !request.stops;
    for (size_t i = 0; bridged && rc == OK && i < servers.count; i++)
        rc = bridge_check_server(v, &servers.items[i], err);
    if (rc)
        return rc;
    answers a = {.type = type_part(request.type, "response_message"),
                 .preferred = request.preferred};
    question q = {.what = {.key = visit_key(v, server),
                           .payload = request.bytes,
                           .lane = request.urgent ? LANE_URGENT : LANE_QUERIES},
                  .complete_only = server->flavour == FLAVOUR_RMW,
                  .expires = v->deadline,
                  .reply = on_reply,
                  .context = &a};
    if (!q.what.key)
        return error_memory(err);
    char bytes[ATTACHMENT_MAX];
    if (server->flavour == FLAVOUR_RMW) {
        attachment_layout layout = LAYOUT_UNKNOWN;
        if ((rc = layout_choose(v, servers, server, &layout, err)))
            return rc;
        attachment header = {.sequence = ++v->connection->counter, .time = clock_wall()};
        memcpy(header.gid, v->connection->gid, GID_SIZE);
        q.what.attachment = (span){bytes, attachment_write(bytes, &header, layout)};
    }
    if ((rc = presend_ask(request.clear, err)))
        return rc;
    rc = exchange_query(v->connection, v->call, q, err);
    /* One server's "no" is the answer only once no other can say "yes". */
    if (a.best && rc == OK) {
        *response = a.best;
        return OK;
    }
    sample_free(a.best);
    return explain_silence(v, request, &a, rc, err);
}

status service_call_json(visit *v, service_request request, span json, sample **response,
                         value *content, error *err)
{
    buf bytes = {0};
    *response = NULL;
    status rc = encode_text(&bytes, type_part(request.type, "request_message"), json,
                            (encode_options){.format = FORMAT_CDR}, err);
    request.bytes = buf_span(&bytes);
    if (rc == OK)
        rc = service_call_bytes(v, request, response, err);
    if (rc == OK && (rc = sample_open(*response, content, err))) {
        sample_free(*response);
        *response = NULL;
        rc = error_set(err, request.lasting ? ERR_LINK_LOST : rc,
                       "the answer of %s cannot be read: %s", request.name, err->text);
    }
    buf_free(&bytes);
    return rc;
}
