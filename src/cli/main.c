#include "base/text.h"
#include "cli/configure.h"
#include "cli/help.h"
#include "cli/serve.h"
#include "cli/shell_call.h"
#include "cli/signals.h"
#include "tools/table.h"

#include <errno.h>
#include <stdio.h>

static int fail(const error *err)
{
    fprintf(stderr, "rosgate: %s\n", err->text);
    return err->code == ERR_SYSTEM ? EXIT_FAILED : EXIT_WRONG_USE;
}

static bool is_command(const options *o, const char *name)
{
    return o->words[0] && strcmp(o->words[0], name) == 0;
}

static int run_with_fleet(const options *o, int (*run)(const options *o, fleet *f, int stop_fd))
{
    int stop_fd = signals_open();
    arena memory = {0};
    settings s;
    fleet *f = NULL;
    error err;
    status code = stop_fd < 0 ? error_set(&err, ERR_SYSTEM, "signalfd: %s", strerror(errno))
                              : configure(o, &memory, &s, &err);
    if (code == OK)
        code = fleet_new(&s, &f, &err);
    int exit_code = code == OK ? run(o, f, stop_fd) : fail(&err);
    fleet_free(f);
    arena_free(&memory);
    return exit_code;
}

static status refuse_command(const char *name, error *err)
{
    const tool *which;
    if (tool_find(name, &which, err) == OK)
        return error_set(err, ERR_INPUT, "%s is a tool. Run it as: rosgate call %s", name, name);
    nearest near = {.wanted = name};
    for (const command_help *row = commands + 1; row->name; row++)
        nearest_offer(&near, row->name);
    char hint[128];
    return error_set(err, ERR_INPUT, "there is no command '%.80s'.%s See rosgate --help", name,
                     nearest_hint(&near, hint, sizeof hint));
}

/* The commands that only print. */
static status write_text(const options *o, buf *out, error *err)
{
    const tool *which;
    if (o->values[FLAG_VERSION])
        buf_add_text(out, "rosgate " ROSGATE_VERSION "\n");
    else if (!o->values[FLAG_HELP])
        return refuse_command(o->words[0], err);
    else if (!is_command(o, "call") || !o->words[1])
        help_write(out);
    else if (tool_find(o->words[1], &which, err) == OK)
        help_write_tool(out, which);
    else
        return err->code;
    return OK;
}

static int print_text(const options *o)
{
    buf text = {0};
    error err;
    status code = write_text(o, &text, &err);
    if (code == OK && text.failed)
        code = error_memory(&err);
    if (code == OK && (fputs(buf_text(&text), stdout) < 0 || fflush(stdout) != 0))
        code = error_set(&err, ERR_SYSTEM, "cannot write to stdout: %s", strerror(errno));
    buf_free(&text);
    return code == OK ? 0 : fail(&err);
}

static int dispatch(const options *o)
{
    error err;
    bool calls = is_command(o, "call");
    if (o->values[FLAG_HELP] || o->values[FLAG_VERSION] || (o->words[0] && !calls))
        return print_text(o);
    flag_id misplaced = calls ? FLAG_HTTP : FLAG_IMAGE;
    if (o->values[misplaced]) {
        error_set(&err, ERR_INPUT, "--%s %s call", flags[misplaced].name,
                  calls ? "does not go with" : "goes only with");
        return fail(&err);
    }
    return run_with_fleet(o, calls ? shell_call : serve);
}

int main(int argc, char **argv)
{
    options o;
    error err;
    int exit_code = options_parse(argc, argv, &o, &err) == OK ? dispatch(&o) : fail(&err);
    options_free(&o);
    return exit_code;
}
