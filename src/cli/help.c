#include "cli/help.h"

#include "cli/options.h"
#include "cli/terminal.h"
#include "tools/table.h"

#include <stdio.h>
#include <strings.h>

enum { WIDTH = 100, COLUMN = 26 };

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

status help_choose(const char *asker, const char *word, const char *const *choices, size_t *index,
                   error *err)
{
    for (*index = 0; word && choices[*index]; ++*index) {
        if (strcasecmp(choices[*index], word) == 0)
            return OK;
    }
    buf list = {0};
    add_choices(&list, choices);
    error_format(err, "%s needs one of: %s", asker, buf_text(&list));
    buf_free(&list);
    return error_with(err, ERR_INPUT);
}

static void add_row(buf *out, const char *term, span text)
{
    buf_printf(out, "  %-*s ", COLUMN - 3, term);
    terminal_wrap(out, text, COLUMN, WIDTH);
}

void help_write(buf *out)
{
    buf_add_text(out, "rosgate lets an AI agent see, diagnose and safely drive a ROS 2 robot.\n\n");
    buf_add_text(out, "Usage:\n");
    for (const command *row = commands; row->name; row++)
        if (!row->show)
            buf_printf(out, "  rosgate %s\n      %s\n", row->usage, row->help);

    buf_add_text(out, "\nCommands for people (rosgate COMMAND --help shows a command's flags):\n");
    for (const command *row = commands; row->name; row++)
        if (row->show)
            add_row(out, row->usage, span_of(row->help));

    buf_add_text(out, "\nFlags, with the variables that stand in for them:\n");
    for (const flag *row = flags; row < flags + FLAG_COUNT; row++) {
        char term[64], text[256];
        snprintf(term, sizeof term, "--%s %s", row->name, row->value ? row->value : "");
        snprintf(text, sizeof text, "%s%s%s", row->help, row->variable ? ". $" : "",
                 row->variable ? row->variable : "");
        if (!row->is_argument)
            add_row(out, term, span_of(text));
    }

    buf_add_text(out, "\nTools (rosgate call TOOL --help shows the arguments):\n");
    for (size_t i = 0; tool_at(i); i++)
        add_row(out, tool_at(i)->name, help_tool_summary(tool_at(i)));
}

void help_write_tool(buf *out, const tool *which)
{
    buf_printf(out, "Usage: rosgate [flags] call %s [FIRST] [key=value | JSON | YAML ...]\n\n",
               which->name);
    terminal_wrap(out, span_of(which->description), 0, WIDTH);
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

void help_write_command(buf *out, const command *which)
{
    const tool *target = command_tool(which);
    buf_printf(out, "Usage: rosgate %s [flags]\n\n%s.\n\n", which->usage, which->help);
    for (const flag *row = flags; row < flags + FLAG_COUNT; row++) {
        const tool_arg *arg = command_arg(target, row->name);
        if (row != &flags[FLAG_JSON] && !(row->is_argument && command_takes(target, row->name)))
            continue;
        char term[64];
        buf text = {0};
        snprintf(term, sizeof term, "--%s %s", row->name, row->value ? row->value : "");
        if (arg && row->value && strcmp(row->name, "duration") != 0)
            help_describe_arg(&text, arg);
        else
            buf_add_text(&text, row->help);
        add_row(out, term, buf_span(&text));
        buf_free(&text);
    }
    buf_add_text(out, "\nrosgate --help lists the flags that name a robot or a bag.\n");
}
