#include "cli/completion.h"

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/configure.h"
#include "cli/demo.h"
#include "tools/table.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include <wordexp.h>

enum { WANTS_PATH = 3, PATIENCE_SECONDS = 3 };

/* The word at the cursor, which may begin with a `key=` that stays. */
typedef struct typing {
    const options *options;
    span kept;
    const char *begun;
} typing;

/* A robot's name reaches the shell only if no character of it means anything there. */
static void offer(const typing *t, const char *before, const char *word, const char *after)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/-.";
    char whole[1024];
    snprintf(whole, sizeof whole, "%s%s%s", before, word, after);
    if (*word && !word[strspn(word, safe)] && text_starts(whole, t->begun))
        printf("%.*s%s\n", (int)t->kept.size, t->kept.data, whole);
}

static void offer_choices(const typing *t, const char *const *choices)
{
    for (; choices && *choices; choices++)
        offer(t, "", *choices, "");
}

static void offer_listed(const typing *t, fleet *f, const char *kind)
{
    char name[ROS_NAME_MAX];
    const tool *lister;
    snprintf(name, sizeof name, "list_%s", kind);
    if (tool_find(name, &lister, &(error){0}))
        return;
    call c;
    tool_result result;
    call_init(&c, NULL, NULL);
    json_t *args = json_pack("{s:s*}", "robot", t->options->values[FLAG_ROBOT]);
    tool_run(lister, f, &c, args, &result);
    value root = value_reopen_json((message){FORMAT_JSON, .bytes = buf_span(&result.text)});
    for (value_walk w = value_items(value_get(root, kind)); value_next(&w);) {
        value named = w.item.kind == VALUE_OBJECT ? value_get(w.item, "name") : w.item;
        value_text(named, name, sizeof name);
        offer(t, "", name + (*name == '/' && *t->begun && *t->begun != '/'), "");
    }
    fflush(stdout);
    result_free(&result);
    json_decref(args);
    call_destroy(&c);
}

static void give_up(int number)
{
    (void)number;
    _exit(0);
}

/* The name of an argument says which of the robot's names it takes. */
static void offer_names(const typing *t, const char *argument)
{
    static const char *const kinds[][2] = {{"topic", "topics"},
                                           {"node", "nodes"},
                                           {"service", "services"},
                                           {"action_name", "actions"}};
    bool wanted[COUNT(kinds)], any = strcmp(argument, "robot") == 0;
    for (size_t i = 0; i < COUNT(kinds); i++)
        any |= wanted[i] = strstr(argument, kinds[i][0]) || strcmp(argument, "name") == 0;
    arena memory = {0};
    settings s = {0};
    sim *demo = NULL;
    fleet *f = NULL;
    error err;
    fflush(stdout);
    signal(SIGALRM, give_up);
    alarm(PATIENCE_SECONDS);
    if (any && configure(t->options, &memory, &s, &err) == OK &&
        (!t->options->values[FLAG_DEMO] ||
         demo_start(t->options, &memory, &s, &demo, &err) == OK)) {
        s.one_call = true;
        s.max_output = 0;
        fleet_new(&s, &f, &err);
    }
    for (size_t i = 0; f && strcmp(argument, "robot") == 0 && i < s.robot_count; i++)
        offer(t, "", s.robots[i].name ? s.robots[i].name : "", "");
    for (size_t i = 0; f && i < COUNT(kinds); i++)
        if (wanted[i])
            offer_listed(t, f, kinds[i][1]);
    fleet_free(f);
    sim_stop(demo);
    arena_free(&memory);
}

static int offer_value(const typing *t, const tool *which, const char *argument)
{
    const tool_arg *arg = which ? command_arg(which, argument) : NULL;
    if (strcmp(argument, "bag") == 0)
        return WANTS_PATH;
    if (arg && arg->choices)
        offer_choices(t, arg->choices);
    else
        offer_names(t, argument);
    return 0;
}

static int offer_for_call(typing *t, const char **words)
{
    const tool *which = NULL;
    for (size_t i = 0; !words[0] && tool_at(i); i++)
        offer(t, "", tool_at(i)->name, "");
    if (!words[0] || tool_find(words[0], &which, &(error){0}))
        return 0;
    char key[64];
    size_t size = strcspn(t->begun, "=");
    if (t->begun[size]) {
        text_copy(key, sizeof key, (span){t->begun, size});
        *t = (typing){t->options, {t->begun, size + 1}, t->begun + size + 1};
        return offer_value(t, which, key);
    }
    const tool_arg *arg = tool_arg_at(which, NULL, 0);
    if (arg && !words[1] && *t->begun == '/')
        return offer_value(t, which, arg->name);
    for (size_t i = 0; (arg = tool_arg_at(which, NULL, i)); i++)
        offer(t, "", arg->name, "=");
    return 0;
}

static int offer_words(typing *t, const char *previous)
{
    const char **words = t->options->words;
    const command *row = command_find(words[0]);
    const tool *which = command_tool(row);
    for (const flag *f = flags; f < flags + FLAG_COUNT; f++)
        if (f->value && text_starts(previous, "--") && strcmp(previous + 2, f->name) == 0)
            return flag_takes_path(f) ? WANTS_PATH
                   : f->is_argument   ? offer_value(t, which, f->name)
                                      : 0;
    for (const flag *f = flags; *t->begun == '-' && f < flags + FLAG_COUNT; f++)
        if (!f->is_argument || (which && command_takes(which, f->name)))
            offer(t, "--", f->name, "");
    for (const command *each = commands + 1; !words[0] && each->name; each++)
        offer(t, "", each->name, "");
    if (!row || *t->begun == '-')
        return 0;
    if (strcmp(row->name, "call") == 0)
        return offer_for_call(t, words + 1);
    size_t count = 0;
    while (words[count + 1])
        count++;
    offer_choices(t, count ? NULL : row->choices);
    const char *operand =
        which ? arguments_operand(row, count ? words + 1 : &t->begun, count) : NULL;
    return operand ? offer_value(t, which, operand) : 0;
}

int completion_main(const char *line)
{
    /* The added letter gives a line that ends with a space its last, empty word. */
    buf marked = {0};
    buf_printf(&marked, "%sx", line);
    wordexp_t split;
    bool is_split = wordexp(buf_text(&marked), &split, WRDE_NOCMD) == 0;
    buf_free(&marked);
    if (!is_split)
        return 0;
    int exit_code = 0;
    if (split.we_wordc > 1) {
        size_t last = split.we_wordc - 1;
        char *begun = split.we_wordv[last];
        begun[strlen(begun) - (*begun != '\0')] = '\0';
        options o;
        error err;
        if (options_parse((int)last, split.we_wordv, &o, &err) != ERR_SYSTEM)
            exit_code = offer_words(&(typing){&o, span_of(""), begun}, split.we_wordv[last - 1]);
        options_free(&o);
    }
    wordfree(&split);
    return exit_code;
}

/* Bash breaks a word at `=`, and replaces only what follows. */
void completion_write_bash(buf *out)
{
    buf_add_text(out, "_rosgate() {\n"
                      "  local line=${COMP_LINE:0:COMP_POINT} offers\n"
                      "  COMPREPLY=()\n"
                      "  offers=$(\"${1/#\\~\\//$HOME/}\" complete \"$line\" 2>/dev/null)\n"
                      "  [[ $? != 3 ]] || compopt -o default\n"
                      "  [[ -z $offers ]] || mapfile -t COMPREPLY <<<\"$offers\"\n"
                      "  [[ ${line##* } != *=* ]] || COMPREPLY=(\"${COMPREPLY[@]#*=}\")\n"
                      "  [[ $offers != *= ]] || compopt -o nospace\n"
                      "}\ncomplete -F _rosgate rosgate\n");
}

void completion_write_zsh(buf *out)
{
    buf_add_text(out,
                 "#compdef rosgate\n"
                 "local offers\n"
                 "offers=$(${~words[1]} complete \"${words[1,CURRENT-1]} $PREFIX\" 2>/dev/null)\n"
                 "if (( $? == 3 )); then compset -P '*='; _files\n"
                 "elif [[ $offers == *= ]]; then compadd -S '' -- ${(f)offers}\n"
                 "else compadd -- ${(f)offers}\nfi\n");
}

void completion_write_fish(buf *out)
{
    buf_add_text(out, "function __rosgate_complete\n"
                      "  set -l program (commandline -opc)[1]\n"
                      "  $program complete (commandline -cp | string collect) 2>/dev/null\n"
                      "  test $status != 3; or __fish_complete_path (commandline -ct)\n"
                      "end\ncomplete -c rosgate -f -a '(__rosgate_complete)'\n");
}
