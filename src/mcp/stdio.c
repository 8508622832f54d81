#include "base/text.h"
#include "mcp/output.h"
#include "mcp/server.h"
#include "mcp/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

/* How long a read may go on when input ends right after it, as in `printf ... | rosgate`. */
#define READ_GRACE (2 * SECOND)

enum { READ_SIZE = 64 << 10 };

typedef struct client {
    mcp_server *server;
    mcp_session session;
    output *out;
    buf line;      /* the start of a line whose end has not come */
    bool skipping; /* the rest of a line that was too long */
} client;

static void send_message(void *owner, span message, bool droppable)
{
    if (droppable && output_congested(owner))
        return;
    buf copy = {0};
    buf_add(&copy, message.data, message.size);
    output_send(owner, &copy, false);
}

static void send_reply(void *owner, buf *reply, rpc_code code)
{
    (void)code;
    if (reply->size)
        output_send(owner, reply, false);
}

static void send_surplus_reply(void *owner, buf *reply, rpc_code code)
{
    (void)code;
    if (reply->size)
        output_send(owner, reply, true);
}

static void take_line(client *c, span line)
{
    if (text_trim(line).size == 0)
        return;
    bool congested = output_congested(c->out);
    outlet to = {send_message, congested ? send_surplus_reply : send_reply, c->out,
                 .congested = congested};
    parsed_json input;
    error err;
    if (json_parse(line, &input, &err) == OK)
        server_receive(c->server, &c->session, &input, to);
    else
        server_reject(&c->session, &input, &err, to);
}

static void take_bytes(client *c, span bytes)
{
    while (bytes.size) {
        const char *end = memchr(bytes.data, '\n', bytes.size);
        size_t size = end ? (size_t)(end - bytes.data) : bytes.size;
        if (!c->skipping)
            buf_add(&c->line, bytes.data, size);
        if (end || c->line.size > MESSAGE_BYTES_MAX) {
            if (!c->line.failed)
                take_line(c, buf_span(&c->line));
            buf_free(&c->line);
            c->skipping = !end;
        }
        size += end != NULL;
        bytes = (span){bytes.data + size, bytes.size - size};
    }
}

/* True at the end of input; false if told to stop, or if nobody reads our output any more. */
static bool read_messages(client *c, int out_fd, int stop_fd)
{
    struct pollfd watched[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                               {.fd = stop_fd, .events = POLLIN},
                               {.fd = output_broken_fd(c->out), .events = POLLIN},
                               {.fd = out_fd}};
    char bytes[READ_SIZE];
    for (;;) {
        if (poll(watched, COUNT(watched), -1) < 0 && errno != EINTR)
            return false;
        if (watched[1].revents || watched[2].revents || watched[3].revents)
            return false;
        if (!watched[0].revents)
            continue;
        ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
        if (size > 0) {
            take_bytes(c, (span){bytes, (size_t)size});
        } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
            take_bytes(c, span_of("\n"));
            return true;
        }
    }
}

status mcp_serve_stdio(const mcp_service *service, int stop_fd, error *err)
{
    int out_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (out_fd < 0)
        return error_set(err, ERR_SYSTEM, "cannot use stdout: %s", strerror(errno));
    dup2(STDERR_FILENO, STDOUT_FILENO);
    client c = {.server = server_new(service)};
    c.out = c.server ? output_new(out_fd) : NULL;
    status code = c.out ? OK : error_memory(err);
    if (code == OK) {
        bool input_ended = read_messages(&c, out_fd, stop_fd);
        buf_free(&c.line);
        if (!server_stop(c.server, input_ended ? READ_GRACE : 0))
            return error_set(err, ERR_TIMEOUT, "a cancelled call did not end");
        if (!output_close(c.out))
            return error_set(err, ERR_TIMEOUT, "the client did not read its last replies");
    }
    server_free(c.server);
    close(out_fd);
    return code;
}
