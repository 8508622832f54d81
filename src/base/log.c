#include "base/log.h"

#include "base/clock.h"
#include "base/secret_text.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* With its prefix, a line fits PIPE_BUF, which a pipe that has room takes whole and at once. */
enum { TEXT_MAX = PIPE_BUF - 128 };

bool log_enabled;

static void send_line(span text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static unsigned dropped;
    nanos now = clock_wall();
    time_t seconds = now / SECOND;
    char line[PIPE_BUF], clock[16], gap[48] = "";
    strftime(clock, sizeof clock, "%H:%M:%S", gmtime_r(&seconds, &(struct tm){0}));
    pthread_mutex_lock(&lock);
    if (dropped)
        snprintf(gap, sizeof gap, "(%u lines were dropped) ", dropped);
    int size = snprintf(line, sizeof line, "rosgate %s.%03dZ %s%.*s\n", clock,
                        (int)(now % SECOND / MILLISECOND), gap, (int)text.size, text.data);
    struct pollfd out = {.fd = STDERR_FILENO, .events = POLLOUT};
    bool sent = poll(&out, 1, 0) == 1 && out.revents == POLLOUT &&
                write(STDERR_FILENO, line, (size_t)size) == size;
    dropped = sent ? 0 : dropped + 1;
    pthread_mutex_unlock(&lock);
}

void log_write(const char *format, ...)
{
    int callers_errno = errno;
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int size = vasprintf(&text, format, args);
    va_end(args);
    if (size >= 0) {
        /* Masking comes first, since a cut could hide that a password is one. */
        buf masked = {0}, shown = {0};
        secret_text_mask(&masked, (span){text, (size_t)size});
        text_add_printable(&shown, buf_span(&masked), TEXT_MAX);
        send_line(buf_span(&shown));
        buf_free(&masked);
        buf_free(&shown);
        free(text);
    }
    errno = callers_errno;
}
