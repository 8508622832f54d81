#include "control/audit.h"

#include "base/json_writer.h"
#include "control/policy.h"
#include "observe/secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

enum { AUDIT_VERSION = 1, CONTENT_MAX = 16384 };

void audit_add_content(buf *out, const write_request *w)
{
    if (w->content.kind != VALUE_NONE)
        secrets_write_masked(out, NULL, w->content);
    else if (w->text.data)
        jw_span(out, NULL, name_is_secret(w->subject.name) ? span_of(SECRET_MASK) : w->text);
}

static void add_time(buf *line)
{
    nanos now = clock_wall();
    time_t seconds = now / SECOND;
    struct tm utc;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
    jw_printf(line, "time", "%s.%03dZ", text, (int)(now % SECOND / MILLISECOND));
}

static void add_content(buf *line, const write_request *w)
{
    buf content = {0};
    audit_add_content(&content, w);
    if (content.size > CONTENT_MAX) {
        jw_span(line, "content_head", (span){content.data, CONTENT_MAX});
        jw_uint(line, "content_bytes", content.size);
    } else if (content.size) {
        jw_raw(line, "content", buf_span(&content));
    }
    line->failed |= content.failed;
    buf_free(&content);
}

static void compose(buf *line, const robot_settings *s, const write_request *w, const char *refusal)
{
    jw_object(line, NULL);
    jw_int(line, "version", AUDIT_VERSION);
    add_time(line);
    if (s->name)
        jw_string(line, "robot", s->name);
    jw_string(line, "decision", refusal ? "refused" : "allowed");
    jw_string(line, "operation", w->operation);
    jw_string(line, "kind", write_kind_text(w->subject.kind));
    jw_string(line, "name", w->subject.name);
    if (w->type_name && w->type_name[0])
        jw_string(line, "type", w->type_name);
    if (w->detail)
        jw_string(line, "detail", w->detail);
    if (refusal)
        jw_string(line, "reason", refusal);
    add_content(line, w);
    jw_end_object(line);
    buf_add_char(line, '\n');
}

/*
 * Returns 0 or an errno. Opening for each line follows log rotation, one appending write keeps
 * the lines of several processes whole, and O_NONBLOCK keeps a pipe from holding us up.
 */
static int append(const char *path, span line)
{
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0600);
    if (file < 0)
        return errno;
    ssize_t written = write(file, line.data, line.size);
    int failure = written < 0 ? errno : 0;
    if (close(file) != 0 && !failure)
        failure = errno;
    return !failure && (size_t)written < line.size ? ENOSPC : failure;
}

status audit_write(const robot_settings *s, const write_request *w, const char *refusal, error *err)
{
    const char *path = s->policy.audit_log;
    if (!path)
        return OK;
    buf line = {0};
    compose(&line, s, w, refusal);
    int failure = line.failed ? ENOMEM : append(path, buf_span(&line));
    buf_free(&line);
    if (!failure)
        return OK;
    return error_set(err, ERR_REFUSED,
                     "nothing was sent, because the audit_log %s cannot be written: %s. Only "
                     "stopping works until the operator repairs that",
                     path, strerror(failure));
}
