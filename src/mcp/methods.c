/* The requests that a client can make. */
#include "base/log.h"
#include "base/text.h"
#include "mcp/request.h"

void method_write_identity(const request *r, buf *out, const char *key)
{
    jw_object(out, key);
    jw_string(out, "name", r->server->service->name);
    jw_string(out, "version", r->server->service->version);
    jw_end_object(out);
}

static void write_offer(const request *r, buf *out)
{
    jw_raw(out, "capabilities", span_of("{\"tools\":{},\"resources\":{},\"prompts\":{}}"));
    jw_string(out, "instructions", r->server->service->instructions);
}

static rpc_code initialize(request *r, buf *out, rpc_error *e)
{
    const char *wanted = json_member_text(r->params, "protocolVersion");
    if (!wanted)
        return rpc_fail(e, RPC_INVALID_PARAMS, "initialize needs a protocolVersion");
    revision agreed = revision_find(wanted);
    if (agreed == REVISION_NONE || agreed == REVISION_STATELESS)
        agreed = REVISION_2025_11;
    r->session.revision = agreed;
    r->session.can_elicit =
        agreed >= REVISION_2025_06 && consent_can_ask(json_object_get(r->params, "capabilities"));
    const char *client = json_member_text(json_object_get(r->params, "clientInfo"), "name");
    log_debug("client %s speaks %s and %s ask a person", client ? client : "(unnamed)",
              revision_name(agreed), r->session.can_elicit ? "can" : "cannot");
    jw_string(out, "protocolVersion", revision_name(agreed));
    method_write_identity(r, out, "serverInfo");
    write_offer(r, out);
    return RPC_OK;
}

static rpc_code discover(request *r, buf *out, rpc_error *e)
{
    (void)e;
    revision_write_all(out, "supportedVersions");
    write_offer(r, out);
    return RPC_OK;
}

static rpc_code ping(request *r, buf *out, rpc_error *e)
{
    (void)r, (void)out, (void)e;
    return RPC_OK;
}

static void write_annotations(buf *out, const mcp_tool *tool)
{
    jw_object(out, "annotations");
    jw_bool(out, "readOnlyHint", !tool->writes);
    jw_bool(out, "destructiveHint", tool->writes);
    jw_bool(out, "idempotentHint", !tool->writes || tool->idempotent);
    /* Some clients ask the person to review every open-world result, even a plain read. */
    jw_bool(out, "openWorldHint", tool->writes);
    jw_end_object(out);
}

static rpc_code list_tools(request *r, buf *out, rpc_error *e)
{
    (void)e;
    const mcp_service *service = r->server->service;
    mcp_tool tool;
    jw_array(out, "tools");
    for (size_t i = 0; service->tool_at(service->context, i, &tool); i++) {
        jw_object(out, NULL);
        jw_string(out, "name", tool.name);
        if (tool.title && r->session.revision >= REVISION_2025_06)
            jw_string(out, "title", tool.title);
        jw_string(out, "description", tool.description);
        service->write_schema(service->context, i, out, "inputSchema");
        if (r->session.revision >= REVISION_2025_03)
            write_annotations(out, &tool);
        jw_end_object(out);
    }
    jw_end_array(out);
    return RPC_OK;
}

rpc_code method_find_tool(request *r, rpc_error *e)
{
    const mcp_service *service = r->server->service;
    const char *name = json_member_text(r->params, "name");
    if (!name)
        return rpc_fail(e, RPC_INVALID_PARAMS, "tools/call needs the name of a tool");
    for (; service->tool_at(service->context, r->tool_index, &r->tool); r->tool_index++) {
        if (strcmp(r->tool.name, name) == 0)
            return RPC_OK;
    }
    nearest near = {.wanted = name};
    for (size_t i = 0; service->tool_at(service->context, i, &r->tool); i++)
        nearest_offer(&near, r->tool.name);
    char hint[256];
    return rpc_fail(e, RPC_INVALID_PARAMS, "there is no tool named %.128s.%s", name,
                    nearest_hint(&near, hint, sizeof hint));
}

/* A call's arguments, or NULL for none. */
static rpc_code get_arguments(const request *r, json_t **out, rpc_error *e)
{
    json_t *args = json_object_get(r->params, "arguments");
    *out = json_is_object(args) ? args : NULL;
    if (args && !*out && !json_is_null(args))
        return rpc_fail(e, RPC_INVALID_PARAMS, "arguments must be an object");
    return RPC_OK;
}

static rpc_code call_tool(request *r, buf *out, rpc_error *e)
{
    const mcp_service *service = r->server->service;
    json_t *args;
    if (get_arguments(r, &args, e) != RPC_OK)
        return e->code;
    if (r->session.revision == REVISION_STATELESS && consent_resume(r, e) != RPC_OK)
        return e->code;
    size_t start = out->size;
    jw_array(out, "content");
    status code = service->call_tool(service->context, r->tool_index, &r->call, args, out);
    if (code != OK && r->consent.unaskable && r->session.revision == REVISION_STATELESS)
        return rpc_fail(e, RPC_NO_ELICITATION,
                        "%s needs a person's approval here, and this MCP client cannot ask for it, "
                        "so nothing was sent. Use a client that supports elicitation forms, or "
                        "`rosgate call` in a terminal",
                        r->tool.name);
    if (code != OK && r->consent.open.size) {
        out->size = start;
        return consent_write_question(r, out, e);
    }
    jw_end_array(out);
    jw_bool(out, "isError", code != OK);
    return RPC_OK;
}

static rpc_code list_resources(request *r, buf *out, rpc_error *e)
{
    (void)e;
    jw_array(out, "resources");
    r->server->service->list_resources(r->server->service->context, false, out);
    jw_end_array(out);
    return RPC_OK;
}

static rpc_code list_templates(request *r, buf *out, rpc_error *e)
{
    (void)e;
    jw_array(out, "resourceTemplates");
    r->server->service->list_resources(r->server->service->context, true, out);
    jw_end_array(out);
    return RPC_OK;
}

static rpc_code read_resource(request *r, buf *out, rpc_error *e)
{
    const mcp_service *service = r->server->service;
    const char *uri = json_member_text(r->params, "uri");
    if (!uri)
        return rpc_fail(e, RPC_INVALID_PARAMS, "resources/read needs a uri");
    jw_array(out, "contents");
    status code = service->read_resource(service->context, &r->call, uri, out, &e->why);
    jw_end_array(out);
    e->subject = uri;
    e->code = code == OK              ? RPC_OK
              : code == ERR_NOT_FOUND ? RPC_NO_RESOURCE
              : code == ERR_INPUT     ? RPC_INVALID_PARAMS
                                      : RPC_INTERNAL;
    return e->code;
}

static rpc_code list_prompts(request *r, buf *out, rpc_error *e)
{
    (void)e;
    jw_array(out, "prompts");
    r->server->service->list_prompts(r->server->service->context, out);
    jw_end_array(out);
    return RPC_OK;
}

static rpc_code get_prompt(request *r, buf *out, rpc_error *e)
{
    const mcp_service *service = r->server->service;
    const char *name = json_member_text(r->params, "name");
    if (!name)
        return rpc_fail(e, RPC_INVALID_PARAMS, "prompts/get needs the name of a prompt");
    json_t *args;
    if (get_arguments(r, &args, e) != RPC_OK)
        return e->code;
    for (void *at = json_object_iter(args); at; at = json_object_iter_next(args, at)) {
        if (!json_text(json_object_iter_value(at)))
            return rpc_fail(e, RPC_INVALID_PARAMS, "the argument %.64s must be a string",
                            json_object_iter_key(at));
    }
    jw_array(out, "messages");
    status code = service->get_prompt(service->context, name, args, out, &e->why);
    jw_end_array(out);
    e->code = code == OK ? RPC_OK : code == ERR_SYSTEM ? RPC_INTERNAL : RPC_INVALID_PARAMS;
    return e->code;
}

static const method methods[] = {
    {"tools/call", METHOD_TOOL | METHOD_WAITS, call_tool},
    {"tools/list", METHOD_LIST | METHOD_CACHE_HINTS, list_tools},
    {"initialize", METHOD_HANDSHAKE_ONLY | METHOD_NO_SESSION, initialize},
    {"ping", METHOD_HANDSHAKE_ONLY | METHOD_NO_SESSION, ping},
    {"server/discover", METHOD_STATELESS_ONLY | METHOD_CACHE_HINTS, discover},
    {"resources/list", METHOD_LIST | METHOD_CACHE_HINTS, list_resources},
    {"resources/templates/list", METHOD_LIST | METHOD_CACHE_HINTS, list_templates},
    {"resources/read", METHOD_WAITS | METHOD_CACHE_HINTS, read_resource},
    {"prompts/list", METHOD_LIST | METHOD_CACHE_HINTS, list_prompts},
    {"prompts/get", 0, get_prompt},
};

const method *method_find(const char *name, revision r)
{
    unsigned barred = r == REVISION_STATELESS ? METHOD_HANDSHAKE_ONLY
                      : r == REVISION_NONE    ? 0
                                              : METHOD_STATELESS_ONLY;
    for (size_t i = 0; i < COUNT(methods); i++) {
        if (strcmp(methods[i].name, name) == 0 && !(methods[i].flags & barred))
            return &methods[i];
    }
    return NULL;
}
