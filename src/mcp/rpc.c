#include "mcp/rpc.h"

#include "mcp/service.h"

static const char *const dates[] = {
    [REVISION_2024_11] = "2024-11-05",   [REVISION_2025_03] = "2025-03-26",
    [REVISION_2025_06] = "2025-06-18",   [REVISION_2025_11] = "2025-11-25",
    [REVISION_STATELESS] = "2026-07-28",
};

const char *revision_name(revision r)
{
    return dates[r];
}

revision revision_find(const char *name)
{
    for (revision r = REVISION_STATELESS; name && r > REVISION_NONE; r--) {
        if (strcmp(dates[r], name) == 0)
            return r;
    }
    return REVISION_NONE;
}

void revision_write_all(buf *out, const char *key)
{
    jw_array(out, key);
    for (revision r = REVISION_STATELESS; r > REVISION_NONE; r--)
        jw_string(out, NULL, dates[r]);
    jw_end_array(out);
}

json_t *rpc_stated_version(const json_t *message)
{
    json_t *meta = json_object_get(json_object_get(message, "params"), "_meta");
    return json_object_get(meta, MCP_META "protocolVersion");
}

void rpc_begin(buf *out, span id)
{
    buf_add_text(out, "{\"jsonrpc\":\"2.0\"");
    if (id.size)
        jw_raw(out, "id", id);
}

void rpc_write_error(buf *out, span id, revision r, const rpc_error *e)
{
    buf_free(out);
    /* Only the later revisions let an unreadable id be left out. */
    bool null_id = id.size == 0 && r < REVISION_2025_11;
    rpc_begin(out, null_id ? span_of("null") : id);
    bool renumbered = e->code == RPC_NO_RESOURCE && r == REVISION_STATELESS;
    jw_object(out, "error");
    jw_int(out, "code", renumbered ? RPC_INVALID_PARAMS : e->code);
    jw_string(out, "message", e->why.text);
    if (e->code == RPC_NO_VERSION) {
        jw_object(out, "data");
        revision_write_all(out, "supported");
        jw_string(out, "requested", e->subject);
        jw_end_object(out);
    } else if (e->code == RPC_NO_ELICITATION) {
        jw_raw(out, "data", span_of("{\"requiredCapabilities\":{\"elicitation\":{\"form\":{}}}}"));
    } else if (e->code == RPC_NO_RESOURCE) {
        jw_object(out, "data");
        jw_string(out, "uri", e->subject);
        jw_end_object(out);
    }
    jw_end_object(out);
    jw_end_object(out);
}

void rpc_write_id(buf *out, const char *key, const json_t *id)
{
    if (json_is_string(id))
        jw_span(out, key, (span){json_string_value(id), json_string_length(id)});
    else
        jw_int(out, key, json_integer_value(id));
}

void mcp_write_text(buf *out, const char *key, span text)
{
    jw_object(out, key);
    jw_string(out, "type", "text");
    jw_span(out, "text", text);
    jw_end_object(out);
}

void mcp_write_image(buf *out, const char *key, span bytes, const char *mime_type)
{
    jw_object(out, key);
    jw_string(out, "type", "image");
    jw_base64(out, "data", bytes);
    jw_string(out, "mimeType", mime_type);
    jw_end_object(out);
}
