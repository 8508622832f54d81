#include "cli/client_config.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/configure.h"
#include "cli/help.h"
#include "cli/terminal.h"
#include "mcp/http_guard.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct client {
    const char *place;
    const char *servers; /* the key of its JSON; NULL for TOML */
    bool typed;          /* an entry names its transport */
    const char *url_key; /* NULL if its file takes no URL */
    const char *token;   /* how its file refers to the variable */
} client;

const char *const client_names[] = {"claude-code", "claude-desktop", "cursor", "vscode",
                                    "codex",       "gemini",         NULL};

static const client clients[] = {
    {".mcp.json in your project", "mcpServers", true, "url", "${ROSGATE_TOKEN}"},
    {"claude_desktop_config.json (Settings, Developer)", "mcpServers", false, NULL, NULL},
    {"~/.cursor/mcp.json", "mcpServers", false, "url", "${env:ROSGATE_TOKEN}"},
    {".vscode/mcp.json in your project", "servers", true, "url", "${env:ROSGATE_TOKEN}"},
    {"~/.codex/config.toml", NULL, false, "url", NULL},
    {"~/.gemini/settings.json", "mcpServers", false, "httpUrl", "${ROSGATE_TOKEN}"},
};

/* The parts of a snippet as JSON values, which serve as TOML too. */
typedef struct launch {
    buf command, args, url;
    bool needs_token;
} launch;

/* A client starts rosgate in a directory of its own choosing, so paths are made absolute. */
static void add_flag(buf *args, flag_id id, const char *text)
{
    char directory[PATH_MAX];
    jw_printf(args, NULL, "--%s", flags[id].name);
    if (flag_takes_path(&flags[id]) && text[0] != '/' && text[0] != '~' &&
        getcwd(directory, sizeof directory))
        jw_printf(args, NULL, "%s/%s", directory, text);
    else if (flags[id].value)
        jw_string(args, NULL, text);
}

static status describe_process(const options *o, launch *out, error *err)
{
    char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path))
        return error_set(err, ERR_SYSTEM, "cannot find rosgate's own path: %s", strerror(errno));
    jw_string(&out->command, NULL, path);
    jw_array(&out->args, NULL);
    for (flag_id id = 0; id < FLAG_COUNT; id++) {
        if (o->values[id] && id != FLAG_TYPES)
            add_flag(&out->args, id, o->values[id]);
    }
    for (const char **type = o->types; *type; type++)
        add_flag(&out->args, FLAG_TYPES, *type);
    jw_end_array(&out->args);
    return OK;
}

static status describe_url(const options *o, launch *out, error *err)
{
    /* Printing a URL for --readonly would promise what only the server's own flags can keep. */
    for (flag_id id = 0; id < FLAG_COUNT; id++) {
        if (o->values[id] && id != FLAG_HTTP)
            return error_set(err, ERR_INPUT,
                             "a client that connects by URL cannot pass --%s. Give that flag to "
                             "the server, and only --http here",
                             flags[id].name);
    }
    http_address address;
    if (http_address_read(o->values[FLAG_HTTP], &address, err))
        return err->code;
    const char *token = getenv("ROSGATE_TOKEN");
    out->needs_token = !http_is_loopback(address.host) || (token && *token);
    if (strcmp(address.host, "0.0.0.0") == 0 || strcmp(address.host, "::") == 0)
        gethostname(address.host, sizeof address.host);
    char url[HTTP_URL_MAX];
    http_address_url(&address, url);
    jw_string(&out->url, NULL, url);
    return OK;
}

/* Clients pass a server almost no environment, so the snippet carries the variables set here. */
static const char *variable_of(const flag *row)
{
    const char *text = row->variable ? getenv(row->variable) : NULL;
    return text && *text ? text : NULL;
}

static void write_json(buf *out, const client *to, const launch *how)
{
    buf json = {0};
    jw_object(&json, NULL);
    jw_object(&json, to->servers);
    jw_object(&json, "rosgate");
    if (to->typed)
        jw_string(&json, "type", how->url.size ? "http" : "stdio");
    if (how->url.size) {
        jw_raw(&json, to->url_key, buf_span(&how->url));
    } else {
        jw_raw(&json, "command", buf_span(&how->command));
        jw_raw(&json, "args", buf_span(&how->args));
    }
    size_t closed = json.size;
    jw_object(&json, how->url.size ? "headers" : "env");
    size_t empty = json.size;
    if (how->needs_token)
        jw_printf(&json, "Authorization", "Bearer %s", to->token);
    for (const flag *row = flags; !how->url.size && row < flags + FLAG_COUNT; row++) {
        if (variable_of(row))
            jw_string(&json, row->variable, variable_of(row));
    }
    if (json.size == empty)
        json.size = closed;
    else
        jw_end_object(&json);
    buf_add_text(&json, "}}}");
    terminal_indent(out, buf_span(&json));
    buf_add_char(out, '\n');
    out->failed |= json.failed;
    buf_free(&json);
}

static void write_toml(buf *out, launch *how)
{
    buf_add_text(out, "[mcp_servers.rosgate]\n");
    if (how->url.size) {
        buf_printf(out, "url = %s\n%s", buf_text(&how->url),
                   how->needs_token ? "bearer_token_env_var = \"ROSGATE_TOKEN\"\n" : "");
        return;
    }
    buf_printf(out, "command = %s\nargs = %s\n", buf_text(&how->command), buf_text(&how->args));
    for (const flag *row = flags; row < flags + FLAG_COUNT; row++) {
        if (!variable_of(row))
            continue;
        buf text = {0};
        jw_string(&text, NULL, variable_of(row));
        buf_printf(out, "env.%s = %s\n", row->variable, buf_text(&text));
        out->failed |= text.failed;
        buf_free(&text);
    }
}

/* A client would bury a start-up error in its log, so it comes out here. */
static status check_settings(const options *o, error *err)
{
    arena memory = {0};
    settings s;
    status code = configure(o, &memory, &s, err);
    arena_free(&memory);
    return code;
}

status client_config_write(buf *out, const options *o, error *err)
{
    size_t index;
    if (help_choose("client-config", o->words[1], client_names, &index, err) ||
        check_settings(o, err))
        return err->code;
    const client *to = &clients[index];
    if (o->values[FLAG_HTTP] && !to->url_key)
        return error_set(err, ERR_INPUT, "the file of %s takes no URL. Leave out --http",
                         client_names[index]);
    launch how = {0};
    status code =
        o->values[FLAG_HTTP] ? describe_url(o, &how, err) : describe_process(o, &how, err);
    if (code == OK) {
        fprintf(stderr, "Add this to %s:\n", to->place);
        if (to->servers)
            write_json(out, to, &how);
        else
            write_toml(out, &how);
    }
    out->failed |= how.command.failed || how.args.failed || how.url.failed;
    buf_free(&how.command);
    buf_free(&how.args);
    buf_free(&how.url);
    return code;
}
