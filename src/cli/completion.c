/* Only names reach these scripts, never descriptions, so nothing in them needs quoting. */
#include "cli/help.h"
#include "cli/manual.h"
#include "cli/options.h"
#include "tools/table.h"

/* Each appends words with a space before every one. */
static void add_commands(buf *out)
{
    for (const command_help *row = commands + 1; row->name; row++)
        buf_printf(out, " %s", row->name);
}

static void add_operands(buf *out, const command_help *command)
{
    for (size_t i = 0; strcmp(command->name, "call") == 0 && tool_at(i); i++)
        buf_printf(out, " %s", tool_at(i)->name);
    for (const char *const *choice = command->choices; choice && *choice; choice++)
        buf_printf(out, " %s", *choice);
}

static void add_arguments(buf *out, const tool *which)
{
    const tool_arg *arg;
    for (size_t i = 0; (arg = tool_arg_at(which, NULL, i)); i++)
        buf_printf(out, " %s=", arg->name);
}

/* A function for bash and zsh: sets `offer` from the words before the cursor and the one at it. */
static void add_shell_function(buf *out)
{
    buf_add_text(out, "_rosgate_offer() {\n  local current=$1 word flag= seen=\n  shift\n"
                      "  for word; do\n"
                      "    if [[ -n $flag ]]; then [[ $word == = ]] || flag=; continue; fi\n"
                      "    case $word in\n");
    for (const flag *row = flags; row < flags + FLAG_COUNT; row++) {
        if (row->value)
            buf_printf(out, "      --%s) flag=%s ;;\n", row->name,
                       flag_takes_path(row) ? "path" : "value");
    }
    buf_add_text(out, "      -*) ;;\n      *) seen+=\"$word \" ;;\n    esac\n  done\n"
                      "  offer=\n  case $flag/$current in\n    path/*) offer=/; return ;;\n"
                      "    value/*) return ;;\n    /-*) offer='");
    for (const flag *row = flags; row < flags + FLAG_COUNT; row++)
        buf_printf(out, " --%s", row->name);
    buf_add_text(out, "'; return ;;\n  esac\n  case \" $seen\" in\n    ' ') offer='");
    add_commands(out);
    for (const command_help *row = commands + 1; row->name; row++) {
        buf_printf(out, "' ;;\n    *' %s ') offer='", row->name);
        add_operands(out, row);
    }
    for (size_t i = 0; tool_at(i); i++) {
        buf_printf(out, "' ;;\n    *' call %s '*) offer='", tool_at(i)->name);
        add_arguments(out, tool_at(i));
    }
    buf_add_text(out, "' ;;\n  esac\n}\n");
}

void completion_write_bash(buf *out)
{
    add_shell_function(out);
    buf_add_text(out, "_rosgate() {\n  local offer\n"
                      "  _rosgate_offer \"$2\" \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"\n"
                      "  COMPREPLY=()\n"
                      "  if [[ $offer == / ]]; then compopt -o default; return; fi\n"
                      "  [[ $3 == = || ${COMP_WORDS[COMP_CWORD]} == = ]] && return\n"
                      "  COMPREPLY=($(compgen -W \"$offer\" -- \"$2\"))\n"
                      "  [[ $offer != *= ]] || compopt -o nospace\n"
                      "}\ncomplete -F _rosgate rosgate\n");
}

void completion_write_zsh(buf *out)
{
    buf_add_text(out, "#compdef rosgate\n");
    add_shell_function(out);
    buf_add_text(out, "local offer\n_rosgate_offer \"$PREFIX\" \"${(@)words[2,CURRENT-1]}\"\n"
                      "case $offer in\n  /) _files ;;\n  *=) compadd -S '' -- ${=offer} ;;\n"
                      "  *) compadd -- ${=offer} ;;\nesac\n");
}

void completion_write_fish(buf *out)
{
    buf_add_text(out, "complete -c rosgate -f\n");
    for (const flag *row = flags; row < flags + FLAG_COUNT; row++)
        buf_printf(out, "complete -c rosgate -l %s%s\n", row->name,
                   flag_takes_path(row) ? " -rF"
                   : row->value         ? " -x"
                                        : "");
    buf_add_text(out, "complete -c rosgate -n 'not __fish_seen_subcommand_from");
    add_commands(out);
    buf_add_text(out, "' -a '");
    add_commands(out);
    for (const command_help *row = commands + 1; row->name; row++) {
        buf_printf(out, "'\ncomplete -c rosgate -n 'test (commandline -opc)[-1] = %s' -a '",
                   row->name);
        add_operands(out, row);
    }
    for (size_t i = 0; tool_at(i); i++) {
        buf_printf(out, "'\ncomplete -c rosgate -n '__fish_seen_subcommand_from %s' -a '",
                   tool_at(i)->name);
        add_arguments(out, tool_at(i));
    }
    buf_add_text(out, "'\n");
}
