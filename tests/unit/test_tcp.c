/* A connection that is aborted delivers nothing more. */
#include "base/tcp.h"

#include <arpa/inet.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

typedef struct pair {
    int sender, receiver;
    char local[32], remote[32];
    size_t sent;
} pair;

static void name_of(int fd, char out[32])
{
    struct sockaddr_in address = {0};
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    snprintf(out, 32, "127.0.0.1:%d", ntohs(address.sin_port));
}

/* The sender's kernel is left holding bytes for which the receiver has no room. */
static pair backed_up_pair(void)
{
    static const char block[1 << 16];
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    pair p = {.sender = socket(AF_INET, SOCK_STREAM, 0)};
    if (server < 0 || p.sender < 0)
        abort();
    assert_int_equal(bind(server, any, sizeof address) || listen(server, 1) ||
                         getsockname(server, any, &(socklen_t){sizeof address}) ||
                         connect(p.sender, any, sizeof address),
                     0);
    p.receiver = accept(server, NULL, NULL);
    if (p.receiver < 0)
        abort();
    close(server);
    name_of(p.sender, p.local);
    name_of(p.receiver, p.remote);
    for (ssize_t size; (size = send(p.sender, block, sizeof block, MSG_DONTWAIT)) > 0;)
        p.sent += (size_t)size;
    return p;
}

static size_t delivered_after_close(pair p)
{
    char block[1 << 16];
    size_t total = 0;
    close(p.sender);
    for (ssize_t size; (size = read(p.receiver, block, sizeof block)) > 0;)
        total += (size_t)size;
    close(p.receiver);
    return total;
}

static void only_the_named_connection_loses_what_was_unsent(void **state)
{
    (void)state;
    pair aborted = backed_up_pair(), other = backed_up_pair();
    tcp_abort(aborted.local, aborted.remote);
    tcp_abort(other.local, aborted.remote);
    assert_true(delivered_after_close(aborted) < aborted.sent);
    assert_int_equal(delivered_after_close(other), other.sent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_named_connection_loses_what_was_unsent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
