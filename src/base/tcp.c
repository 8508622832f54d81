#include "base/tcp.h"

#include <dirent.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdbool.h>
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
