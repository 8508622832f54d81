#include "base/tcp.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool has_address(int fd, bool remote, const char *wanted)
{
    struct sockaddr_storage storage = {0};
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    char host[80], port[8], text[96];
    if ((remote ? getpeername(fd, address, &size) : getsockname(fd, address, &size)) ||
        getnameinfo(address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV))
        return false;
    snprintf(text, sizeof text, storage.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return strcmp(text, wanted) == 0;
}

void tcp_abort(const char *local, const char *remote)
{
    DIR *descriptors = opendir("/proc/self/fd");
    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        /* Its owner may close it meanwhile, and the number be used again, so hold a copy. */
        int held = has_address(fd, false, local) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
        if (held < 0)
            continue;
        if (has_address(held, false, local) && has_address(held, true, remote))
            (void)!connect(held, &(struct sockaddr){.sa_family = AF_UNSPEC},
                           sizeof(struct sockaddr));
        close(held);
    }
    if (descriptors)
        closedir(descriptors);
}

/* Gives the address's family, or 0. */
static uint8_t read_end(const char *host, const char *port, __be32 *address, __be16 *number,
                        struct inet_diag_sockid *id)
{
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    if (getaddrinfo(host, port, &hints, &found) != 0)
        return 0;
    uint8_t family = (uint8_t)found->ai_family;
    const struct sockaddr_in *four = (const void *)found->ai_addr;
    const struct sockaddr_in6 *six = (const void *)found->ai_addr;
    *number = four->sin_port;
    if (family == AF_INET6) {
        memcpy(address, &six->sin6_addr, sizeof six->sin6_addr);
        id->idiag_if = six->sin6_scope_id;
    } else {
        *address = four->sin_addr.s_addr;
    }
    freeaddrinfo(found);
    return family;
}

bool tcp_silence(const char *connection, nanos *out)
{
    struct {
        struct nlmsghdr head;
        struct inet_diag_req_v2 body;
    } ask = {
        {.nlmsg_len = sizeof ask, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_protocol = IPPROTO_TCP,
         .idiag_ext = 1 << (INET_DIAG_INFO - 1),
         .idiag_states = ~0U,
         .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    struct inet_diag_sockid *id = &ask.body.id;
    char words[4][80];
    if (sscanf(connection, "%79s %79s %79s %79s", words[0], words[1], words[2], words[3]) != 4 ||
        !read_end(words[0], words[1], id->idiag_dst, &id->idiag_dport, id) ||
        !(ask.body.sdiag_family =
              read_end(words[2], words[3], id->idiag_src, &id->idiag_sport, id)))
        return false;
    struct {
        struct nlmsghdr head;
        struct inet_diag_msg body;
        char attributes[4096];
    } answer;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    ssize_t left =
        fd >= 0 && send(fd, &ask, sizeof ask, 0) > 0 ? recv(fd, &answer, sizeof answer, 0) : 0;
    if (fd >= 0)
        close(fd);
    left -= (ssize_t)(sizeof answer.head + sizeof answer.body);
    /* For a connection that is gone, the kernel answers with the socket that listens on its port.
     */
    if (left <= 0 || answer.head.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
        answer.body.idiag_state != TCP_ESTABLISHED)
        return false;
    for (struct rtattr *at = (void *)answer.attributes; RTA_OK(at, left); at = RTA_NEXT(at, left)) {
        struct tcp_info info;
        if (at->rta_type != INET_DIAG_INFO ||
            RTA_PAYLOAD(at) < offsetof(struct tcp_info, tcpi_pmtu))
            continue;
        memcpy(&info, RTA_DATA(at), offsetof(struct tcp_info, tcpi_pmtu));
        *out = clock_earlier(info.tcpi_last_data_recv, info.tcpi_last_ack_recv) * MILLISECOND;
        return true;
    }
    return false;
}
