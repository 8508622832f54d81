#include "cli/client_config.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/config_file.h"
#include "cli/configure.h"
#include "cli/help.h"
#include "cli/terminal.h"
#include "mcp/http_guard.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* In seconds. The client waits longer than rosgate, so that it gets rosgate's own answer. */
enum { LONG_MAX_WAIT = 300, CLIENT_MARGIN = 30, ENDLESS_WAIT = 86400 };

typedef struct client {
    const char *place;
    const char *servers; /* the key of its JSON; NULL for TOML */
    bool typed;          /* an entry names its transport */
    const char *url_key; /* NULL if its file takes no URL */
    const char *token;   /* how its file refers to the variable */
    const char *timeout; /* the key for a tool's time-out, or NULL if it has no such setting */
} client;

const char *const client_names[] = {"claude-code", "claude-desktop", "cursor", "vscode",
                                    "codex",       "gemini",         NULL};

static const client clients[] = {
    {".mcp.json in your project", "mcpServers", true, "url", "${ROSGATE_TOKEN}", "timeout"},
    {"claude_desktop_config.json (Settings, Developer)", "mcpServers", false, NULL, NULL, NULL},
    {"~/.cursor/mcp.json", "mcpServers", false, "url", "${env:ROSGATE_TOKEN}", NULL},
    {".vscode/mcp.json in your project", "servers", true, "url", "${env:ROSGATE_TOKEN}", NULL},
    {"~/.codex/config.toml", NULL, false, "url", NULL, "tool_timeout_sec"},
    {"~/.gemini/settings.json", "mcpServers", false, "httpUrl", "${ROSGATE_TOKEN}", "timeout"},
};

/* The parts of a snippet as JSON values, which serve as TOML too. */
typedef struct launch {
    buf command, args, url;
    bool needs_token, needs_variables;
    int timeout;   /* seconds */
    bool lengthen; /* --max-wait is added */
} launch;

/* Clients pass a server almost no environment, so the snippet carries the variables set here. */
static const char *variable_of(const flag *row)
{
    const char *text = row->variable ? getenv(row->variable) : NULL;
    return text && *text ? text : NULL;
}

/* Adds a word to the arguments, or to the line that ssh gives to the robot's shell. */
static void add_word(buf *to, bool for_shell, const char *word)
{
    static const char safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/-.:=,";
    if (!for_shell) {
        jw_string(to, NULL, word);
    } else if (!word[strspn(word, safe)]) {
        buf_printf(to, " %s", word);
    } else {
        buf_add_text(to, " '");
        for (; *word; word++)
            *word == '\'' ? buf_add_text(to, "'\\''") : buf_add_char(to, *word);
        buf_add_char(to, '\'');
    }
}

/* A client starts rosgate in a directory of its own choosing, so paths are made absolute. */
static void add_flag(buf *to, bool for_shell, flag_id id, const char *text)
{
    char directory[PATH_MAX];
    buf word = {0};
    buf_printf(&word, "--%s", flags[id].name);
    add_word(to, for_shell, buf_text(&word));
    word.size = 0;
    if (flag_takes_path(&flags[id]) && text[0] != '/' && text[0] != '~' &&
        getcwd(directory, sizeof directory))
        buf_printf(&word, "%s/", directory);
    buf_add_text(&word, text);
    if (flags[id].value)
        add_word(to, for_shell, buf_text(&word));
    to->failed |= word.failed;
    buf_free(&word);
}

static void add_flags(buf *to, const options *o, const launch *how)
{
    bool for_shell = o->values[FLAG_SSH];
    for (flag_id id = 0; id < FLAG_COUNT; id++) {
        if (o->values[id] && id != FLAG_TYPES && id != FLAG_SSH)
            add_flag(to, for_shell, id, o->values[id]);
    }
    for (const char **type = o->types; *type; type++)
        add_flag(to, for_shell, FLAG_TYPES, *type);
    char seconds[16];
    snprintf(seconds, sizeof seconds, "%d", LONG_MAX_WAIT);
    if (how->lengthen)
        add_flag(to, for_shell, FLAG_MAX_WAIT, seconds);
}

static status describe_ssh(const options *o, const char *path, launch *out, error *err)
{
    /* --watch-ssh needs a sign of life each second, and a shared connection would not give it. */
    static const char *const options_of_ssh[] = {"BatchMode=yes", "ControlPath=none",
                                                 "ServerAliveInterval=1", "ServerAliveCountMax=60"};
    const char *host = o->values[FLAG_SSH], *colon = strchr(host, ':');
    if (*host == '-' || strpbrk(host, " \t\r\n'\""))
        return error_set(err, ERR_INPUT,
                         "--ssh needs [USER@]HOST[:PORT], or a name from ~/.ssh/config");
    jw_string(&out->command, NULL, "ssh");
    jw_string(&out->args, NULL, "-T");
    for (size_t i = 0; i < COUNT(options_of_ssh); i++)
        jw_printf(&out->args, NULL, "-o%s", options_of_ssh[i]);
    bool has_port =
        colon && !text_starts(host, "ssh://") && (*host == '[' || !strchr(colon + 1, ':'));
    jw_printf(&out->args, NULL, "%s%s", has_port ? "ssh://" : "", host);

    buf line = {0};
    buf_add_text(&line, "exec env");
    for (const flag *row = flags; row < flags + FLAG_COUNT; row++) {
        buf pair = {0};
        if (variable_of(row)) {
            buf_printf(&pair, "%s=%s", row->variable, variable_of(row));
            add_word(&line, true, buf_text(&pair));
        }
        line.failed |= pair.failed;
        buf_free(&pair);
    }
    if (span_is(buf_span(&line), "exec env"))
        line.size = strlen("exec");
    add_word(&line, true, path);
    add_flag(&line, true, FLAG_WATCH_SSH, "");
    add_flags(&line, o, out);
    jw_span(&out->args, NULL, buf_span(&line));
    out->args.failed |= line.failed;
    buf_free(&line);
    return OK;
}

static status describe_process(const options *o, launch *out, error *err)
{
    char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path))
        return error_set(err, ERR_SYSTEM, "cannot find rosgate's own path: %s", strerror(errno));
    jw_array(&out->args, NULL);
    status code = o->values[FLAG_SSH] ? describe_ssh(o, path, out, err) : OK;
    if (!o->values[FLAG_SSH]) {
        jw_string(&out->command, NULL, path);
        add_flags(&out->args, o, out);
        out->needs_variables = true;
    }
    jw_end_array(&out->args);
    return code;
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
    if (to->timeout)
        jw_int(&json, to->timeout, 1000L * how->timeout);
    size_t closed = json.size;
    jw_object(&json, how->url.size ? "headers" : "env");
    size_t empty = json.size;
    if (how->needs_token)
        jw_printf(&json, "Authorization", "Bearer %s", to->token);
    for (const flag *row = flags; how->needs_variables && row < flags + FLAG_COUNT; row++) {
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

static void write_toml(buf *out, const client *to, launch *how)
{
    buf_printf(out, "[mcp_servers.rosgate]\n%s = %d\n", to->timeout, how->timeout);
    if (how->url.size) {
        buf_printf(out, "url = %s\n%s", buf_text(&how->url),
                   how->needs_token ? "bearer_token_env_var = \"ROSGATE_TOKEN\"\n" : "");
        return;
    }
    buf_printf(out, "command = %s\nargs = %s\n", buf_text(&how->command), buf_text(&how->args));
    for (const flag *row = flags; row < flags + FLAG_COUNT; row++) {
        if (!how->needs_variables || !variable_of(row))
            continue;
        buf text = {0};
        jw_string(&text, NULL, variable_of(row));
        buf_printf(out, "env.%s = %s\n", row->variable, buf_text(&text));
        out->failed |= text.failed;
        buf_free(&text);
    }
}

status client_config_write(buf *out, const options *o, error *err)
{
    size_t index;
    double wait;
    /* A client would bury a start-up error in its log, so it comes out here. */
    if (help_choose("client-config", o->words[1], client_names, &index, err) ||
        configure_check(o, &wait, err))
        return err->code;
    const client *to = &clients[index];
    if (o->values[FLAG_HTTP] && !to->url_key)
        return error_set(err, ERR_INPUT, "the file of %s takes no URL. Leave out --http",
                         client_names[index]);
    launch how = {.lengthen = to->timeout && wait == config_file_defaults().max_wait &&
                              !o->values[FLAG_MAX_WAIT] && !variable_of(&flags[FLAG_MAX_WAIT])};
    how.timeout = CLIENT_MARGIN + (how.lengthen ? LONG_MAX_WAIT
                                   : wait       ? (int)ceil(wait)
                                                : ENDLESS_WAIT);
    status code =
        o->values[FLAG_HTTP] ? describe_url(o, &how, err) : describe_process(o, &how, err);
    if (code == OK) {
        if (o->values[FLAG_SSH])
            fputs(
                "The paths in this are those of this computer, so run this command on the robot.\n",
                stderr);
        fprintf(stderr, "Add this to %s:\n", to->place);
        if (to->servers)
            write_json(out, to, &how);
        else
            write_toml(out, to, &how);
    }
    out->failed |= how.command.failed || how.args.failed || how.url.failed;
    buf_free(&how.command);
    buf_free(&how.args);
    buf_free(&how.url);
    return code;
}
