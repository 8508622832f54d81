/* Service calls, on which actions and type descriptions build too. */
#include "link/native/operation.h"

#include "base/text.h"
#include "types/encode.h"

static bool is_preferred(const char *preferred, const sample *s)
{
    value root;
    error ignored;
    if (sample_open(s, &root, &ignored))
        return false;
    value member = preferred ? value_get(root, preferred) : root;
    return !preferred || value_int(member) || value_count(member);
}

static bool on_answer(void *context, sample *s)
{
    service_call *sent = context;
    sent->dropped |= !s;
    bool enough = s && is_preferred(sent->request.preferred, s);
    if (enough || !sent->best) {
        sample_free(sent->best);
        sent->best = s;
    } else {
        sample_free(s);
    }
    return enough;
}

/* A request in another layout than the server's can end the server. */
static bool takes(const ros_endpoint *server, const ros_type *type)
{
    const ros_type *request = type_part(type, "request_message");
    return strcmp(server->type, type->name) == 0 &&
           (!*server->hash || strcmp(server->hash, type->hash) == 0) &&
           (!*server->request_hash || (request && !strcmp(server->request_hash, request->hash)));
}

static status choose_server(op_context *op, service_request request, request_plan *plan, error *err)
{
    status rc = op_require_robot(op, err);
    if (rc || (rc = op_find(op, request.name, request.suffix, END_SERVER, &plan->servers, err)))
        return rc;
    const ros_endpoint *other = NULL;
    bool misled = false;
    for (size_t i = plan->servers.count; i-- > 0;) {
        const ros_endpoint *e = &plan->servers.items[i];
        if (takes(e, request.type)) {
            plan->server = e;
        } else if (!misled) {
            other = e;
            misled = scope_delivers(&op->scope, e, request.type->name, request.type->hash);
        }
    }
    if (other && (misled || !plan->server))
        return error_set(err, ERR_REFUSED,
                         "nothing was sent to %s: its server's definition of %s is not that of "
                         "%s. Give the robot's own with --types DIR",
                         request.name, other->type, request.type->name);
    if (!plan->server)
        return error_set(err, ERR_NOT_FOUND, "nobody serves %s; check that its node is running",
                         request.name);
    return OK;
}

/* An exception in one of these handlers, which a mistyped name can raise, ends the process. */
static bool could_end_rosapi(const char *type_name)
{
    return text_starts(type_name, "rosapi_msgs/srv/") &&
           (text_ends(type_name, "Details") || text_ends(type_name, "/ActionType") ||
            strstr(type_name, "Param"));
}

status service_start(op_context *op, service_request request, nanos expires, service_call *out,
                     error *err)
{
    *out =
        (service_call){.request = request, .ops = op->transport->ops, .bridged = op->scope.bridged};
    if (could_end_rosapi(request.type->name))
        return error_set(err, ERR_REFUSED,
                         "%s can end the robot's rosapi, so it is not called. describe, "
                         "get_parameters and set_parameters do the same without it",
                         request.name);
    request_plan plan = {.bytes = request.bytes,
                         .response_type = type_part(request.type, "response_message"),
                         .purpose = request.purpose,
                         .clear = request.clear,
                         .expires = expires,
                         .answer = on_answer,
                         .context = out};
    status rc = choose_server(op, request, &plan, err);
    return rc ? rc : out->ops->request(op, &plan, &out->pending, err);
}

status service_report_timeout(const char *name, bool bridged, error *err)
{
    return error_set(err, ERR_TIMEOUT,
                     "%s did not answer in time; it may still act on the request%s", name,
                     bridged ? ". Behind zenoh-bridge-ros2dds, services and actions work only if "
                               "the node uses Cyclone DDS"
                             : "");
}

static status explain_silence(const service_call *sent, status rc, error *err)
{
    const char *name = sent->request.name;
    if (rc == ERR_TIMEOUT)
        return service_report_timeout(name, sent->bridged, err);
    if (rc == ERR_REMOTE)
        return error_set(err, rc, "%s failed: %s", name, err->text);
    if (rc)
        return rc;
    if (sent->dropped)
        return error_set(err, ERR_LIMIT, "the response of %s is too large to hold", name);
    /* A goal may have started all the same. */
    return error_set(err, sent->request.purpose == REQUEST_GOAL ? ERR_LINK_LOST : ERR_NOT_FOUND,
                     "the server of %s went away or dropped the request without an answer; see "
                     "its log",
                     name);
}

status service_finish(service_call *sent, call *c, sample **response, error *err)
{
    status rc = sent->ops->await_answers(sent->pending, c, err);
    sent->ops->end_request(sent->pending);
    /* One server's "no" is the answer only once no other can say "yes". */
    *response = rc == OK || rc == ERR_REMOTE ? sent->best : NULL;
    if (*response)
        return OK;
    sample_free(sent->best);
    return explain_silence(sent, rc, err);
}

status service_call_bytes(op_context *op, service_request request, sample **response, error *err)
{
    service_call sent;
    *response = NULL;
    status rc = service_start(op, request, op->deadline, &sent, err);
    return rc ? rc : service_finish(&sent, op->call, response, err);
}

status service_call_json(op_context *op, service_request request, span json, sample **response,
                         value *content, error *err)
{
    buf bytes = {0};
    *response = NULL;
    status rc = encode_text(&bytes, type_part(request.type, "request_message"), json,
                            (encode_options){.format = FORMAT_CDR}, err);
    request.bytes = buf_span(&bytes);
    if (rc == OK)
        rc = service_call_bytes(op, request, response, err);
    if (rc == OK && (rc = sample_open(*response, content, err))) {
        sample_free(*response);
        *response = NULL;
        error_format(err, "the answer of %s cannot be read: %s", request.name, err->text);
    }
    buf_free(&bytes);
    return rc;
}
