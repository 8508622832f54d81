#include "cli/help.h"

#include "cli/client_config.h"
#include "cli/manual.h"
#include "cli/options.h"
#include "tools/table.h"

#include <stdio.h>
#include <strings.h>

enum { WIDTH = 100, COLUMN = 26 };

const command_help commands[] = {
    {"", "[flags]", "Serve MCP on stdio, or with --http on HTTP", NULL},
    {"call", "[flags] call TOOL [JSON | key=value ...]",
     "Run one tool and print its JSON. Exits with 1 if it failed, and 2 for a wrong call", NULL},
    {"sim", "sim [--listen ENDPOINT] [--fault NAME] [--robots N] [--domain N] [--zenoh ROUTER]",
     "Run the demo robot with its own Zenoh router, which --zenoh links to another", NULL},
    {"client-config", "[flags] client-config CLIENT",
     "Print what to paste into claude-code, claude-desktop, cursor, vscode, codex or gemini",
     client_names},
    {"generate", "generate man | markdown | bash | zsh | fish",
     "Print the man page, the tool reference or a completion script", manual_kinds},
    {0},
};

span help_tool_summary(const tool *which)
{
    const char *text = which->description, *stop = strstr(text, ". ");
    return (span){text, stop ? (size_t)(stop + 1 - text) : strlen(text)};
}

const char *help_arg_kind(const tool_arg *arg)
{
    static const char *const kinds[] = {[ARG_TEXT] = "string",   [ARG_WORD] = "string",
                                        [ARG_NAME] = "string",   [ARG_INTEGER] = "integer",
                                        [ARG_NUMBER] = "number", [ARG_BOOL] = "boolean",
                                        [ARG_OBJECT] = "object", [ARG_WORDS] = "list",
                                        [ARG_NAMES] = "list",    [ARG_TIME] = "time"};
    return kinds[arg->kind];
}

static void add_choices(buf *out, const char *const *choices)
{
    for (size_t i = 0; choices[i]; i++)
        buf_printf(out, "%s%s", i ? ", " : "", choices[i]);
}

void help_describe_arg(buf *out, const tool_arg *arg)
{
    tool_arg_describe(out, arg);
    if (arg->choices) {
        buf_add_text(out, ". One of: ");
        add_choices(out, arg->choices);
    }
}

status help_choose(const char *command, const char *word, const char *const *choices, size_t *index,
                   error *err)
{
    for (*index = 0; word && choices[*index]; ++*index) {
        if (strcasecmp(choices[*index], word) == 0)
            return OK;
    }
    buf list = {0};
    add_choices(&list, choices);
    error_format(err, "%s needs one of: %s", command, buf_text(&list));
    buf_free(&list);
    return error_with(err, ERR_INPUT);
}

/* Appends text, for a cursor that is at `margin`, in lines that all begin there. */
static void add_wrapped(buf *out, span text, int margin)
{
    size_t room = (size_t)(WIDTH - margin);
    const char *space;
    while (text.size > room && (space = memrchr(text.data, ' ', room + 1))) {
        size_t used = (size_t)(space - text.data);
        buf_printf(out, "%.*s\n%*s", (int)used, text.data, margin, "");
        text = (span){space + 1, text.size - used - 1};
    }
    buf_printf(out, "%.*s\n", (int)text.size, text.data);
}

static void add_row(buf *out, const char *term, span text)
{
    buf_printf(out, "  %-*s ", COLUMN - 3, term);
    add_wrapped(out, text, COLUMN);
}

void help_write(buf *out)
{
    buf_add_text(out, "rosgate lets an AI agent see, diagnose and safely drive a ROS 2 robot.\n\n");
    buf_add_text(out, "Usage:\n");
    for (const command_help *row = commands; row->name; row++)
        buf_printf(out, "  rosgate %s\n      %s\n", row->usage, row->help);

    buf_add_text(out, "\nFlags, with the variables that stand in for them:\n");
    for (const flag *row = flags; row < flags + FLAG_COUNT; row++) {
        char term[64], text[256];
        snprintf(term, sizeof term, "--%s %s", row->name, row->value ? row->value : "");
        snprintf(text, sizeof text, "%s%s%s", row->help, row->variable ? ". $" : "",
                 row->variable ? row->variable : "");
        add_row(out, term, span_of(text));
    }

    buf_add_text(out, "\nTools (rosgate call TOOL --help shows the arguments):\n");
    for (size_t i = 0; tool_at(i); i++)
        add_row(out, tool_at(i)->name, help_tool_summary(tool_at(i)));
}

void help_write_tool(buf *out, const tool *which)
{
    buf_printf(out, "Usage: rosgate [flags] call %s [JSON | key=value ...]\n\n", which->name);
    add_wrapped(out, span_of(which->description), 0);
    const tool_arg *arg;
    for (size_t i = 0; (arg = tool_arg_at(which, NULL, i)); i++) {
        buf text = {0};
        buf_printf(&text, "%s%s. ", arg->required ? "required " : "", help_arg_kind(arg));
        help_describe_arg(&text, arg);
        buf_add_text(out, i ? "" : "\nArguments:\n");
        add_row(out, arg->name, buf_span(&text));
        buf_free(&text);
    }
}
