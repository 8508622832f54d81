#include "cli/serve.h"

#include "cli/ssh_watch.h"
#include "mcp/transport.h"
#include "tools/prompts.h"
#include "tools/resources.h"
#include "tools/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool describe_tool(void *context, size_t index, mcp_tool *out)
{
    (void)context;
    const tool *row = tool_at(index);
    if (row)
        *out = (mcp_tool){.name = row->name,
                          .title = row->title,
                          .description = row->description,
                          .writes = row->flags & TOOL_WRITES,
                          .idempotent = row->flags & TOOL_IDEMPOTENT,
                          .urgent = row->flags & TOOL_URGENT,
                          .instant = row->flags & TOOL_INSTANT};
    return row != NULL;
}

static void write_schema(void *context, size_t index, buf *out, const char *key)
{
    tool_write_schema(out, key, tool_at(index), context);
}

static status call_tool(void *context, size_t index, call *c, json_t *args, buf *content)
{
    tool_result result;
    tool_run(tool_at(index), context, c, args, &result);
    mcp_write_text(content, NULL, buf_span(&result.text));
    if (result.image.size)
        mcp_write_image(content, NULL, buf_span(&result.image), result.image_type);
    result_free(&result);
    return result.code;
}

static void list_resources(void *context, bool templates, buf *out)
{
    resource item;
    for (size_t i = 0; resource_at(context, i, &item); i++) {
        if (item.is_template != templates)
            continue;
        jw_object(out, NULL);
        jw_string(out, templates ? "uriTemplate" : "uri", item.uri);
        jw_string(out, "name", item.name);
        jw_string(out, "description", item.description);
        jw_string(out, "mimeType", item.mime_type);
        jw_end_object(out);
    }
}

static status read_resource(void *context, call *c, const char *uri, buf *contents, error *err)
{
    buf text = {0};
    const char *mime_type = NULL;
    status code = resource_read(context, c, uri, &text, &mime_type, err);
    if (code == OK) {
        jw_object(contents, NULL);
        jw_string(contents, "uri", uri);
        jw_string(contents, "mimeType", mime_type);
        jw_span(contents, "text", buf_span(&text));
        jw_end_object(contents);
    }
    buf_free(&text);
    return code;
}

static void list_prompts(void *context, buf *out)
{
    const prompt *row;
    for (size_t i = 0; (row = prompt_at(i)); i++) {
        jw_object(out, NULL);
        jw_string(out, "name", row->name);
        jw_string(out, "description", row->description);
        jw_array(out, "arguments");
        const prompt_arg *arg;
        for (size_t k = 0; (arg = prompt_arg_at(row, context, k)); k++) {
            jw_object(out, NULL);
            jw_string(out, "name", arg->name);
            jw_string(out, "description", arg->description);
            jw_bool(out, "required", arg->required);
            jw_end_object(out);
        }
        jw_end_array(out);
        jw_end_object(out);
    }
}

static status get_prompt(void *context, const char *name, json_t *args, buf *messages, error *err)
{
    buf text = {0};
    status code = prompt_get(context, name, args, &text, err);
    if (code == OK) {
        jw_object(messages, NULL);
        jw_string(messages, "role", "user");
        mcp_write_text(messages, "content", buf_span(&text));
        jw_end_object(messages);
    }
    buf_free(&text);
    return code;
}

static void wind_down(void *context)
{
    fleet_wind_down(context, true);
}

int serve(const options *o, fleet *f, int stop_fd)
{
    const mcp_service service = {.name = "rosgate",
                                 .version = ROSGATE_VERSION,
                                 .instructions = prompt_instructions(f),
                                 .context = f,
                                 .tool_at = describe_tool,
                                 .write_schema = write_schema,
                                 .call_tool = call_tool,
                                 .list_resources = list_resources,
                                 .read_resource = read_resource,
                                 .list_prompts = list_prompts,
                                 .get_prompt = get_prompt,
                                 .wind_down = wind_down};
    const char *address = o->values[FLAG_HTTP];
    if (!address && isatty(STDIN_FILENO))
        fputs("rosgate: waiting for an MCP client on stdin. For the shell, see rosgate --help\n",
              stderr);
    ssh_watch *watch = o->values[FLAG_WATCH_SSH] ? ssh_watch_start(f) : NULL;
    error err;
    status code = address ? mcp_serve_http(&service, address, getenv("ROSGATE_TOKEN"),
                                           HTTP_IDLE_SECONDS, stop_fd, &err)
                          : mcp_serve_stdio(&service, stop_fd, &err);
    ssh_watch_end(watch);
    if (code != OK)
        fprintf(stderr, "rosgate: %s\n", err.text);
    if (code == ERR_TIMEOUT) /* a stuck thread may still use the fleet, which is wound down */
        _exit(EXIT_FAILED);
    return code == OK ? 0 : code == ERR_INPUT ? EXIT_WRONG_USE : EXIT_FAILED;
}
