#include "cli/shell_call.h"

#include "base/text.h"
#include "cli/terminal.h"
#include "mcp/parse.h"
#include "tools/table.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Stops the robot on a signal, whatever the main thread is blocked in. */
typedef struct watch {
    fleet *fleet;
    call call;
    int stop_fd, done_fd;
    pthread_t thread;
    atomic_bool signalled;
} watch;

static status add_arg(json_t *args, span key, json_t *given, error *err)
{
    if (json_object_getn(args, key.data, key.size))
        return error_set(err, ERR_INPUT, "%.*s is given twice", (int)key.size, key.data);
    return json_object_setn(args, key.data, key.size, given) == 0 ? OK : error_memory(err);
}

static status add_object(json_t *args, span text, error *err)
{
    parsed_json input;
    status code = json_parse(text, &input, err);
    json_t *object = input.root;
    for (void *at = json_object_iter(object); at && code == OK;
         at = json_object_iter_next(object, at))
        code = add_arg(args, span_of(json_object_iter_key(at)), json_object_iter_value(at), err);
    json_decref(object);
    return code;
}

/* A value stays text: the tool's row says what to make of it. */
static status add_word(json_t *args, const char *word, error *err)
{
    if (!text_is_utf8(span_of(word)))
        return error_set(err, ERR_INPUT, "an argument is not valid UTF-8");
    size_t key_size = strcspn(word, "={");
    if (word[key_size] == '{')
        return add_object(args, span_of(word), err);
    if (!word[key_size] || key_size == 0)
        return error_set(err, ERR_INPUT, "'%.80s' is neither key=value nor a JSON object", word);
    json_t *text = json_string(word + key_size + 1);
    key_size -= word[key_size - 1] == ':'; /* ROS users type key:=value by habit */
    status code = add_arg(args, text_trim((span){word, key_size}), text, err);
    json_decref(text);
    return code;
}

static status read_call(const char **words, const tool **which, json_t *args, error *err)
{
    if (!words[0])
        return error_set(err, ERR_INPUT, "call needs a tool's name. rosgate --help lists them");
    status code = args ? tool_find(words[0], which, err) : error_memory(err);
    for (words++; *words && code == OK; words++)
        if ((code = add_word(args, *words, err)) == ERR_INPUT && ((*which)->flags & TOOL_STOPS))
            code = OK;
    return code;
}

static void *watch_signals(void *argument)
{
    watch *w = argument;
    struct pollfd watched[] = {{.fd = w->done_fd, .events = POLLIN},
                               {.fd = w->stop_fd, .events = POLLIN}};
    if (poll(watched, COUNT(watched), -1) < 0 || watched[0].revents)
        return NULL;
    w->signalled = true;
    fleet_wind_down(w->fleet, true);
    call_cancel(&w->call);
    if (poll(watched, 1, 3000) == 0) /* the result is stuck in a pipe that nobody reads */
        _exit(EXIT_FAILED);
    return NULL;
}

static bool print_result(span json)
{
    buf indented = {0};
    if (isatty(STDOUT_FILENO))
        terminal_indent(&indented, json);
    span text = indented.size && !indented.failed ? buf_span(&indented) : json;
    fwrite(text.data, 1, text.size, stdout);
    putchar('\n');
    buf_free(&indented);
    return fflush(stdout) == 0 && !ferror(stdout);
}

static bool save_image(const char *path, const tool_result *result)
{
    if (!path) {
        if (result->image.size && isatty(STDERR_FILENO))
            fputs("rosgate: the result has a picture; --image FILE saves it\n", stderr);
        return true;
    }
    if (result->image.size == 0) {
        fprintf(stderr, "rosgate: the result has no picture, so %s was not written\n", path);
        return false;
    }
    FILE *file = fopen(path, "wbe");
    bool saved = file && fwrite(result->image.data, result->image.size, 1, file) == 1;
    saved &= file && fclose(file) == 0;
    if (!saved)
        fprintf(stderr, "rosgate: cannot write %s: %s\n", path, strerror(errno));
    return saved;
}

static int run(const options *o, const tool *which, json_t *args, watch *w, terminal *screen)
{
    tool_result result;
    tool_run(which, w->fleet, &w->call, args, &result);
    terminal_clear(screen);
    bool delivered = print_result(buf_span(&result.text));
    if (result.code == OK)
        delivered &= save_image(o->values[FLAG_IMAGE], &result);
    result_free(&result);

    error err;
    delivered &= fleet_wait_for_zeros(w->fleet, &w->call, &err) == OK;
    return result.wrong_call                                 ? EXIT_WRONG_USE
           : result.code == OK && !result.unmet && delivered ? 0
                                                             : EXIT_FAILED;
}

int shell_call(const options *o, fleet *f, int stop_fd)
{
    terminal screen = {.stop_fd = stop_fd, .lock = PTHREAD_MUTEX_INITIALIZER};
    watch w = {.fleet = f, .stop_fd = stop_fd, .done_fd = eventfd(0, EFD_CLOEXEC)};
    call_init(&w.call, &terminal_hooks, &screen);
    json_t *args = json_object();
    const tool *which = NULL;
    error err;
    int exit_code = EXIT_FAILED;
    if (read_call(o->words + 1, &which, args, &err) != OK) {
        fprintf(stderr, "rosgate: %s\n", err.text);
        exit_code = EXIT_WRONG_USE;
    } else if (w.done_fd < 0 || pthread_create(&w.thread, NULL, watch_signals, &w) != 0) {
        fputs("rosgate: the system has no thread or descriptor left\n", stderr);
    } else {
        exit_code = run(o, which, args, &w, &screen);
        eventfd_write(w.done_fd, 1);
        pthread_join(w.thread, NULL);
        if (w.signalled)
            fputs("rosgate: cancelled by a signal\n", stderr);
        else /* a goal that nobody asked to wait for runs on */
            fleet_wind_down(f, false);
    }
    json_decref(args);
    call_destroy(&w.call);
    close(w.done_fd);
    return exit_code;
}
