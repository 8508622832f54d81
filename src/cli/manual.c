#include "cli/manual.h"

#include "base/text.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "cli/options.h"
#include "tools/table.h"

#include <ctype.h>

/* Appends one line of text that roff shows as it is. */
static void add_roff(buf *out, const char *text)
{
    buf_add_text(out, "\\&");
    for (; *text; text++) {
        const char *escape = *text == '\\'   ? "\\e"
                             : *text == '-'  ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '`'  ? "\\(ga"
                             : *text == '\n' ? " "
                                             : NULL;
        if (escape)
            buf_add_text(out, escape);
        else
            buf_add_char(out, *text);
    }
    buf_add_char(out, '\n');
}

/* Appends an entry of a list, and empties the two texts. */
static void add_roff_item(buf *out, buf *term, buf *text)
{
    buf_add_text(out, ".TP\n.B\n");
    add_roff(out, buf_text(term));
    add_roff(out, buf_text(text));
    out->failed |= term->failed || text->failed;
    buf_free(term);
    buf_free(text);
}

static void write_man(buf *out)
{
    buf term = {0}, text = {0};
    buf_add_text(out, ".TH ROSGATE 1 \"\" \"rosgate " ROSGATE_VERSION "\"\n.ad l\n.nh\n.SH NAME\n"
                      "rosgate \\- let an AI agent see, diagnose and safely drive a ROS 2 robot\n"
                      ".SH SYNOPSIS\n");
    for (const command *row = commands; row->name; row++) {
        buf_printf(&term, "rosgate %s", row->usage);
        buf_add_text(&text, row->help);
        add_roff_item(out, &term, &text);
    }
    buf_add_text(out, ".SH OPTIONS\nFlags beat variables, which beat the configuration file.\n"
                      "Read-only holds if any of them sets it.\n");
    for (const flag *row = flags; row < flags + FLAG_COUNT; row++) {
        buf_printf(&term, "--%s %s", row->name, row->value ? row->value : "");
        buf_printf(&text, "%s.", row->help);
        if (row->variable)
            buf_printf(&text, " Variable: %s.", row->variable);
        add_roff_item(out, &term, &text);
    }
    buf_add_text(out, ".SH TOOLS\n");
    const tool *which;
    for (size_t i = 0; (which = tool_at(i)); i++) {
        buf_printf(out, ".SS %s\n", which->name);
        add_roff(out, which->description);
        const tool_arg *arg;
        for (size_t k = 0; (arg = tool_arg_at(which, NULL, k)); k++) {
            buf_printf(&term, "%s (%s%s)", arg->name, arg->required ? "required " : "",
                       help_arg_kind(arg));
            help_describe_arg(&text, arg);
            add_roff_item(out, &term, &text);
        }
    }
    buf_add_text(out, ".SH SEE ALSO\nThe pages in\n.IR share/doc/rosgate .\n");
}

/* Appends text that Markdown shows as it is, in a table too. */
static void add_markdown(buf *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        bool inside_word = at > text && isalnum((unsigned char)at[-1]);
        if (strchr("\\*<|`", *at) || (*at == '_' && !inside_word))
            buf_add_char(out, '\\');
        buf_add(out, *at == '\n' ? " " : at, 1);
    }
}

static void add_markdown_tool(buf *out, const tool *which)
{
    buf_printf(out, "\n## %s\n\n", which->name);
    add_markdown(out, which->description);
    buf_add_char(out, '\n');
    const tool_arg *arg;
    for (size_t i = 0; (arg = tool_arg_at(which, NULL, i)); i++) {
        buf_add_text(out, i ? "" : "\n| Argument | Type | Meaning |\n|---|---|---|\n");
        buf_printf(out, "| `%s` | %s%s | ", arg->name, help_arg_kind(arg),
                   arg->required ? ", required" : "");
        buf text = {0};
        help_describe_arg(&text, arg);
        add_markdown(out, buf_text(&text));
        out->failed |= text.failed;
        buf_free(&text);
        buf_add_text(out, " |\n");
    }
}

static void write_markdown(buf *out)
{
    buf_add_text(out, "# Tools\n\n<!-- Made from the tool table by `make docs`. -->\n\n"
                      "Each tool returns one JSON object, and a failure has `error`. With several "
                      "robots configured,\nthe ROS tools also take `robot`, which a write must "
                      "give.\n\n| Tool | Access | Summary |\n|---|---|---|\n");
    const tool *which;
    for (size_t i = 0; (which = tool_at(i)); i++) {
        buf_printf(out, "| [`%s`](#%s) | %s | ", which->name, which->name,
                   which->flags & TOOL_WRITES ? "write" : "read");
        char summary[512];
        text_copy(summary, sizeof summary, help_tool_summary(which));
        add_markdown(out, summary);
        buf_add_text(out, " |\n");
    }
    for (size_t i = 0; (which = tool_at(i)); i++)
        add_markdown_tool(out, which);
}

const char *const manual_kinds[] = {"man", "markdown", "bash", "zsh", "fish", NULL};

status manual_write(buf *out, const char *kind, error *err)
{
    static void (*const writers[])(buf *) = {write_man, write_markdown, completion_write_bash,
                                             completion_write_zsh, completion_write_fish};
    size_t index;
    status code = help_choose("generate", kind, manual_kinds, &index, err);
    if (code == OK)
        writers[index](out);
    return code;
}
