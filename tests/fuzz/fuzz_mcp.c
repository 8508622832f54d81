/* A client's lines, through the protocol and the checks of every tool's arguments. No tool runs. */
#include "support.h"

#include "cli/config_file.h"
#include "mcp/server.h"
#include "tools/args.h"
#include "tools/prompts.h"
#include "tools/table.h"

static fleet *robots;
static mcp_session session;

static bool describe_tool(void *context, size_t index, mcp_tool *out)
{
    (void)context;
    const tool *row = tool_at(index);
    if (row)
        *out = (mcp_tool){row->name, row->title, "A tool", .instant = true};
    return row != NULL;
}

static void write_schema(void *context, size_t index, buf *out, const char *key)
{
    (void)context, (void)index;
    jw_raw(out, key, span_of("{}"));
}

static status read_arguments(tool_call *t, error *err)
{
    const tool_arg *arg;
    value content;
    for (size_t i = 0; (arg = tool_arg_at(t->tool, t->fleet, i)); i++) {
        if (arg->kind == ARG_OBJECT && arg_value(t, arg->name, &content, err) == OK)
            result_add_message(t, arg->name, content);
        if ((arg->kind == ARG_NUMBER || arg->kind == ARG_INTEGER) && arg_given(t, arg->name)) {
            double number = arg_number(t, arg->name);
            require(number >= arg->min && (!arg->max || number <= arg->max),
                    "a number is in its range", span_of(arg->name));
        }
    }
    /* With a handshake, a question would wait for its answer. */
    bool asks = (t->tool->flags & TOOL_WRITES) && !session.can_elicit;
    return asks ? call_confirm(t->call, "Go on?", err) : OK;
}

static status call_tool(void *context, size_t index, call *c, json_t *args, buf *content)
{
    (void)context;
    tool harmless = *tool_at(index);
    harmless.run = read_arguments;
    harmless.flags &= ~(unsigned)TOOL_ANY_ROBOT;
    tool_result result;
    tool_run(&harmless, robots, c, args, &result);
    require_json(buf_span(&result.text));
    mcp_write_text(content, NULL, buf_span(&result.text));
    result_free(&result);
    return result.code;
}

static void list_resources(void *context, bool templates, buf *out)
{
    (void)context, (void)templates, (void)out;
}

static void list_prompts(void *context, buf *out)
{
    (void)context, (void)out;
}

static status get_prompt(void *context, const char *name, json_t *args, buf *messages, error *err)
{
    (void)context;
    buf text = {0};
    status code = prompt_get(robots, name, args, &text, err);
    mcp_write_text(messages, NULL, buf_span(&text));
    buf_free(&text);
    return code;
}

static status read_resource(void *context, call *c, const char *uri, buf *contents, error *err)
{
    (void)context, (void)c, (void)contents;
    return error_set(err, ERR_NOT_FOUND, "there is no %s", uri);
}

static void wind_down(void *context)
{
    (void)context;
}

static void send_message(void *owner, span text, bool droppable)
{
    (void)owner, (void)droppable;
    require_json(text);
}

static void finish(void *owner, buf *reply, rpc_code code)
{
    (void)code;
    if (reply->size) {
        require_json(buf_span(reply));
        require(!memchr(reply->data, '\n', reply->size), "a reply is one line", buf_span(reply));
    }
    buf_free(reply);
    --*(atomic_int *)owner;
}

static void make_fleet(void)
{
    static robot_settings two[2];
    static settings s = {.robots = two, .robot_count = COUNT(two), .max_output = 2000};
    s.zenoh = two[0] = two[1] = config_file_defaults().top;
    two[0].name = "rover";
    two[1].name = "arm";
    error err = {0};
    require(fleet_new(&s, &robots, &err) == OK, "there is a fleet", span_of(err.text));
}

void fuzz(span input)
{
    static const mcp_service service = {.name = "fuzz",
                                        .version = "1",
                                        .instructions = "None.",
                                        .tool_at = describe_tool,
                                        .write_schema = write_schema,
                                        .call_tool = call_tool,
                                        .list_resources = list_resources,
                                        .read_resource = read_resource,
                                        .list_prompts = list_prompts,
                                        .get_prompt = get_prompt,
                                        .wind_down = wind_down};
    if (!robots)
        make_fleet();
    mcp_server *server = server_new(&service);
    session = (mcp_session){0};
    atomic_int unfinished = 0;
    outlet to = {.send = send_message, .finish = finish, .owner = &unfinished};
    for (span rest = input; rest.size;) {
        parsed_json parsed;
        error err = {0};
        unfinished++;
        if (succeeded(json_parse(take_first_line(&rest), &parsed, &err), &err))
            server_receive(server, &session, &parsed, to);
        else
            server_reject(&session, &parsed, &err, to);
    }
    require(server_stop(server, SECOND), "every call ends", input);
    server_free(server);
    require(unfinished == 0, "each message is finished once", input);
}
