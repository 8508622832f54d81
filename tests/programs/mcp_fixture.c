/*
 * An MCP server with no robot, for testing src/mcp: the conformance suite's fixtures, and tools
 * that wait, ask and flood. It tells what happens on stderr. Usage: mcp_fixture [--http ADDRESS]
 */
#include "base/text.h"
#include "cli/signals.h"
#include "mcp/parse.h"
#include "mcp/transport.h"

#include <stdlib.h>
#include <unistd.h>

#define PIXEL                                                                                      \
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
#define TEXT "{\"type\":\"text\",\"text\":\"Some text\"}"
#define IMAGE "{\"type\":\"image\",\"mimeType\":\"image/png\",\"data\":\"" PIXEL "\"}"
#define AUDIO                                                                                      \
    "{\"type\":\"audio\",\"mimeType\":\"audio/wav\",\"data\":"                                     \
    "\"UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=\"}"
#define RESOURCE                                                                                   \
    "{\"type\":\"resource\",\"resource\":{\"uri\":\"test://static-text\","                         \
    "\"mimeType\":\"text/plain\",\"text\":\"Some text\"}}"

typedef struct fixture {
    mcp_tool tool;
    const char *blocks; /* the content, if there is no function */
    status (*run)(call *c, json_t *args, buf *text, error *err);
} fixture;

static double number(json_t *args, const char *name)
{
    return json_number_value(json_object_get(args, name));
}

static status fail(call *c, json_t *args, buf *text, error *err)
{
    (void)c, (void)args, (void)text;
    return error_set(err, ERR_REMOTE, "this tool always fails");
}

static status echo(call *c, json_t *args, buf *text, error *err)
{
    (void)c, (void)err;
    puts("a library's stray output");
    fflush(stdout);
    char *json = json_dumps(args, JSON_COMPACT);
    jw_raw(text, "arguments", span_of(json ? json : "null"));
    free(json);
    return OK;
}

static status pause_for(call *c, json_t *args, buf *text, error *err)
{
    const char *tag = json_member_text(args, "tag");
    if (tag)
        fprintf(stderr, "%s began\n", tag);
    call_progress(c, "waiting");
    status code = call_wait_until(c, clock_after(number(args, "seconds")), err);
    if (tag)
        fprintf(stderr, "%s %s\n", tag, code == OK ? "finished" : "cancelled");
    jw_bool(text, "waited", code == OK);
    return code;
}

static status report(call *c, json_t *args, buf *text, error *err)
{
    (void)args, (void)text;
    status code = OK;
    for (int step = 0; step < 3 && code == OK; step++) {
        for (int burst = 0; burst < 100; burst++)
            call_progress(c, "step %d", step);
        code = call_wait_until(c, clock_after(0.11), err);
    }
    return code;
}

static status flood(call *c, json_t *args, buf *text, error *err)
{
    (void)c, (void)err;
    jw_printf(text, "filler", "%*s", (int)number(args, "bytes"), "");
    return OK;
}

static status ask(call *c, json_t *args, buf *text, error *err)
{
    status code = call_confirm(c, "First?", err);
    if (code == OK && json_is_true(json_object_get(args, "twice")))
        code = call_confirm(c, "Second?", err);
    jw_bool(text, "approved", code == OK);
    return code;
}

static const fixture fixtures[] = {
    {{.name = "echo", .instant = true}, .run = echo},
    {{.name = "wait"}, .run = pause_for},
    {{.name = "move", .writes = true}, .run = pause_for},
    {{.name = "stop", .writes = true, .urgent = true}, .run = pause_for},
    {{.name = "flood"}, .run = flood},
    {{.name = "ask", .writes = true}, .run = ask},
    {{.name = "test_simple_text"}, .blocks = TEXT},
    {{.name = "test_image_content"}, .blocks = IMAGE},
    {{.name = "test_audio_content"}, .blocks = AUDIO},
    {{.name = "test_embedded_resource"}, .blocks = RESOURCE},
    {{.name = "test_multiple_content_types"}, .blocks = TEXT "," IMAGE "," RESOURCE},
    {{.name = "test_error_handling"}, .run = fail},
    {{.name = "test_tool_with_progress"}, .run = report},
    {{.name = "test_elicitation"}, .run = ask},
    {{.name = "test_streaming_elicitation"}, .run = ask},
    {{.name = "test_logging_tool"}, .blocks = TEXT},
    {{.name = "test_input_required_result_elicitation"}, .run = ask},
    {{.name = "test_input_required_result_tampered_state"}, .run = ask},
};

static bool tool_at(void *context, size_t index, mcp_tool *out)
{
    (void)context;
    if (index >= COUNT(fixtures))
        return false;
    *out = fixtures[index].tool;
    out->title = out->description = "A fixture";
    return true;
}

static void write_schema(void *context, size_t index, buf *out, const char *key)
{
    (void)context, (void)index;
    jw_raw(out, key, span_of("{\"type\":\"object\",\"properties\":{}}"));
}

static status call_tool(void *context, size_t index, call *c, json_t *args, buf *content)
{
    (void)context;
    if (fixtures[index].blocks) {
        jw_raw(content, NULL, span_of(fixtures[index].blocks));
        return OK;
    }
    buf text = {0};
    error err;
    jw_object(&text, NULL);
    status code = fixtures[index].run(c, args, &text, &err);
    if (code != OK)
        jw_string(&text, "error", err.text);
    jw_end_object(&text);
    mcp_write_text(content, NULL, buf_span(&text));
    buf_free(&text);
    return code;
}

static void add_named(buf *out, const char *key, const char *name)
{
    jw_object(out, NULL);
    if (key)
        jw_string(out, key, name);
    jw_string(out, "name", name);
    jw_string(out, "description", "A fixture");
    jw_end_object(out);
}

static void list_resources(void *context, bool templates, buf *out)
{
    (void)context;
    if (templates) {
        add_named(out, "uriTemplate", "test://template/{id}/data");
    } else {
        add_named(out, "uri", "test://static-text");
        add_named(out, "uri", "test://static-binary");
    }
}

static status read_resource(void *context, call *c, const char *uri, buf *out, error *err)
{
    (void)context, (void)c;
    bool binary = strcmp(uri, "test://static-binary") == 0;
    if (!binary && strcmp(uri, "test://static-text") != 0 && !text_starts(uri, "test://template/"))
        return error_set(err, ERR_NOT_FOUND, "there is no such resource");
    jw_object(out, NULL);
    jw_string(out, "uri", uri);
    jw_string(out, "mimeType", binary ? "image/png" : "text/plain");
    jw_string(out, binary ? "blob" : "text", binary ? PIXEL : uri);
    jw_end_object(out);
    return OK;
}

static const struct {
    const char *name, *block; /* with no block, the arguments are the text */
} prompts[] = {{"test_simple_prompt", TEXT},
               {"test_prompt_with_arguments", NULL},
               {"test_prompt_with_embedded_resource", RESOURCE},
               {"test_prompt_with_image", IMAGE}};

static void list_prompts(void *context, buf *out)
{
    (void)context;
    for (size_t i = 0; i < COUNT(prompts); i++)
        add_named(out, NULL, prompts[i].name);
}

static status get_prompt(void *context, const char *name, json_t *args, buf *out, error *err)
{
    (void)context;
    for (size_t i = 0; i < COUNT(prompts); i++) {
        if (strcmp(prompts[i].name, name) != 0)
            continue;
        char *json = json_dumps(args, JSON_COMPACT);
        jw_object(out, NULL);
        jw_string(out, "role", "user");
        if (prompts[i].block)
            jw_raw(out, "content", span_of(prompts[i].block));
        else
            mcp_write_text(out, "content", span_of(json ? json : "none"));
        jw_end_object(out);
        free(json);
        return OK;
    }
    return error_set(err, ERR_NOT_FOUND, "there is no such prompt");
}

static void wind_down(void *context)
{
    (void)context;
    fputs("wound down\n", stderr);
}

int main(int argc, char **argv)
{
    static const mcp_service service = {.name = "fixture",
                                        .version = "1",
                                        .instructions = "For tests only.",
                                        .tool_at = tool_at,
                                        .write_schema = write_schema,
                                        .call_tool = call_tool,
                                        .list_resources = list_resources,
                                        .read_resource = read_resource,
                                        .list_prompts = list_prompts,
                                        .get_prompt = get_prompt,
                                        .wind_down = wind_down};
    unsigned idle_seconds = getenv("FIXTURE_IMPATIENT") ? 1 : HTTP_IDLE_SECONDS;
    int stop_fd = signals_open();
    error err;
    if (argc > 2 ? mcp_serve_http(&service, argv[2], getenv("ROSGATE_TOKEN"), idle_seconds, stop_fd,
                                  &err)
                 : mcp_serve_stdio(&service, stop_fd, &err)) {
        fprintf(stderr, "fixture: %s\n", err.text);
        _exit(1);
    }
    return 0;
}
