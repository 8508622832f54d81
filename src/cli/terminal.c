#include "cli/terminal.h"

#include "base/text.h"

#include <poll.h>
#include <stdio.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static void show(const char *text, size_t most)
{
    buf line = {0};
    text_add_printable(&line, span_of(text), most);
    fputs(buf_text(&line), stderr);
    buf_free(&line);
}

void terminal_clear(terminal *t)
{
    if (t->line_open)
        fputs("\r\033[K", stderr);
    t->line_open = false;
}

static void show_progress(void *owner, const char *text)
{
    terminal *t = owner;
    struct winsize window;
    /* Progress never waits: not for an open question, nor for a terminal paused with Ctrl-S. */
    struct pollfd screen = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || poll(&screen, 1, 0) != 1 ||
        pthread_mutex_trylock(&t->lock) != 0)
        return;
    if (clock_now() >= t->next_progress) {
        t->next_progress = clock_now() + 100 * MILLISECOND;
        terminal_clear(t);
        show(text, window.ws_col ? window.ws_col - 1U : 79);
        t->line_open = true;
    }
    pthread_mutex_unlock(&t->lock);
}

static status read_answer(const terminal *t, error *err)
{
    struct pollfd watched[] = {{.fd = t->stop_fd, .events = POLLIN},
                               {.fd = STDIN_FILENO, .events = POLLIN}};
    if (poll(watched, COUNT(watched), -1) < 0 || watched[0].revents)
        return error_set(err, ERR_CANCELLED, "the call was cancelled");
    char line[64];
    /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): one question at a time */
    ssize_t size = read(STDIN_FILENO, line, sizeof line);
    span word = text_trim((span){line, size > 0 ? (size_t)size : 0});
    if ((word.size == 1 || word.size == 3) && strncasecmp(word.data, "yes", word.size) == 0)
        return OK;
    return error_set(err, ERR_REFUSED, "the person did not approve this");
}

static status ask(void *owner, const char *question, error *err)
{
    terminal *t = owner;
    if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return error_set(err, ERR_REFUSED,
                         "this needs a person's approval. Run the command in a terminal");
    pthread_mutex_lock(&t->lock);
    terminal_clear(t);
    tcflush(STDIN_FILENO, TCIFLUSH); /* what was typed ahead is no answer to this */
    show(question, SIZE_MAX);
    fputs(" [y/N] ", stderr);
    status code = read_answer(t, err);
    pthread_mutex_unlock(&t->lock);
    return code;
}

const call_hooks terminal_hooks = {.progress = show_progress, .confirm = ask};

/* The end of the token at `at`: a whole string, or one byte. */
static const char *token_end(const char *at, const char *end)
{
    if (*at++ != '"')
        return at;
    for (; at < end && *at != '"'; at++)
        at += *at == '\\';
    return at < end ? at + 1 : end;
}

/* Whether the container that opens at `at` holds no other, and is a list or empty. */
static bool is_flat(const char *at, const char *end)
{
    if (*at == '{')
        return at + 1 < end && at[1] == '}';
    for (at++; at < end && *at != '[' && *at != '{' && *at != ']';)
        at = token_end(at, end);
    return at < end && *at == ']';
}

void terminal_indent(buf *out, span json)
{
    int depth = 0;
    bool flat = false;
    for (const char *at = json.data, *end = at + json.size, *next; at < end; at = next) {
        next = token_end(at, end);
        bool opens = *at == '{' || *at == '[', closes = *at == '}' || *at == ']';
        flat = opens ? is_flat(at, end) : flat;
        depth += opens - closes;
        if (closes && !flat)
            buf_printf(out, "\n%*s", 2 * depth, "");
        buf_add(out, at, (size_t)(next - at));
        if (!flat && (opens || *at == ','))
            buf_printf(out, "\n%*s", 2 * depth, "");
        else if (*at == ',' || *at == ':')
            buf_add_char(out, ' ');
        flat &= !closes;
    }
}

void terminal_wrap(buf *out, span text, int margin, size_t width)
{
    size_t room = width - (size_t)margin;
    const char *space;
    while (text.size > room && (space = memrchr(text.data, ' ', room + 1))) {
        size_t used = (size_t)(space - text.data);
        buf_printf(out, "%.*s\n%*s", (int)used, text.data, margin, "");
        text = (span){space + 1, text.size - used - 1};
    }
    buf_printf(out, "%.*s\n", (int)text.size, text.data);
}
