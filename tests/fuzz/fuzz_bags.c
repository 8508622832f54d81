/* A bag file of any format: its index, its definitions and its messages, in both directions. */
#include "support.h"

#include "bag/bag.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { MESSAGES_MAX = 200, SHOWN_MAX = 64 << 10 };

static void count_loss(void *context, const char *text)
{
    require(*text, "a loss is explained", span_of(""));
    ++*(size_t *)context;
}

static void read_messages(bag *b, call *c, bag_query query)
{
    bag_cursor *cursor = bag_read(b, query);
    buf json = {0};
    error err = {0};
    bag_message m;
    for (int n = 0; n < MESSAGES_MAX && succeeded(bag_next(cursor, c, &m, &err), &err) && m.topic;
         n++) {
        value root;
        require(m.time >= query.from && m.time <= query.to, "a message is in the span",
                span_of(""));
        json.size = 0;
        if (m.message.bytes.size < SHOWN_MAX && succeeded(value_open(m.message, &root, &err), &err))
            value_write(&json, NULL, root);
    }
    buf_free(&json);
    bag_cursor_free(cursor);
}

void fuzz(span input)
{
    static type_registry *types;
    types = types ? types : registry_new();
    char path[64];
    snprintf(path, sizeof path, "build/fuzz/bag-%d", getpid());
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    require(write(fd, input.data, input.size) == (ssize_t)input.size, "it is saved", span_of(path));
    close(fd);
    call c;
    call_init(&c, NULL, NULL);
    bag *b = NULL;
    error err = {0};
    if (succeeded(bag_open(path, types, &c, &b, &err), &err)) {
        const bag_info *info = bag_get_info(b);
        size_t first = 0, losses = 0;
        buf attachment = {0};
        succeeded(bag_count(b, &c, &err), &err);
        succeeded(bag_attachment(b, "a", &attachment, &err), &err);
        read_messages(b, &c, (bag_query){.to = NEVER});
        read_messages(b, &c, (bag_query){&first, info->topics > 0, info->start, info->end, true});
        bag_losses(b, 0, NEVER, count_loss, &losses);
        buf_free(&attachment);
    }
    bag_close(b);
    call_destroy(&c);
    unlink(path);
}
