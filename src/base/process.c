#include "base/process.h"

#include "base/inherited.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void *reap(void *argument)
{
    pid_t *child = argument;
    while (waitpid(*child, NULL, 0) < 0 && errno == EINTR)
        continue;
    free(child);
    return NULL;
}

/* Returns 0 or an errno. The `given` descriptors become those from `first` on. */
static int spawn(const char *path, const char *const *words, char *const *variables,
                 const int *given, int count, int first, pid_t *child)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int failure = 0;
    for (int i = 0; !failure && i < count; i++)
        failure = posix_spawn_file_actions_adddup2(&files, given[i], first + i);
    for (int file = first == STDIN_FILENO; !failure && file <= STDERR_FILENO; file++)
        failure = posix_spawn_file_actions_addopen(&files, file, "/dev/null", O_RDWR, 0);
    if (!failure)
        failure = posix_spawn(child, path, &files, &attributes, (char *const *)words, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

status process_start_detached(const char *const *words, int *socket, error *err)
{
    int ends[2];
    pthread_t reaper;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(err, ERR_SYSTEM, "%s", strerror(errno));
    pid_t *child = malloc(sizeof *child);
    /* This path still leads to the running program after an upgrade has replaced its file. */
    int failure =
        child ? spawn("/proc/self/exe", words, environ, &ends[1], 1, STDIN_FILENO, child) : ENOMEM;
    close(ends[1]);
    if (!failure && !(failure = pthread_create(&reaper, NULL, reap, child)))
        pthread_detach(reaper);
    if (failure) {
        free(child);
        close(ends[0]);
        return error_set(err, ERR_SYSTEM, "%s", strerror(failure));
    }
    *socket = ends[0];
    return OK;
}

void process_detach(const char *name)
{
    static const int ignored[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < sizeof ignored / sizeof *ignored; i++)
        signal(ignored[i], SIG_IGN);
    prctl(PR_SET_NAME, name);
    inherited_files_close(STDERR_FILENO + 1);
    if (fork() > 0)
        _exit(0);
}

static bool find_beside(const char *const *paths, char out[PATH_MAX])
{
    char own[PATH_MAX] = "";
    char *slash = readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : NULL;
    for (; slash && *paths; paths++)
        if (snprintf(out, PATH_MAX, "%.*s/%s", (int)(slash - own), own, *paths) < PATH_MAX &&
            access(out, F_OK) == 0)
            return true;
    return false;
}

status process_start_helper(const char *const *paths, int sockets[2], pid_t *child, error *err)
{
    char path[PATH_MAX];
    if (!find_beside(paths, path))
        return error_set(err, ERR_NOT_FOUND, "%s is missing", *paths);
    int first[2] = {-1, -1}, second[2] = {-1, -1};
    int failure = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, first) != 0 ||
                          socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, second) != 0
                      ? errno
                      : 0;
    /* If the second were 3, putting the first there would close it. */
    int far[] = {first[1], failure ? -1 : fcntl(second[1], F_DUPFD_CLOEXEC, 5)};
    if (!failure)
        failure =
            spawn(path, (const char *const[]){path, NULL}, (char *const[]){NULL}, far, 2, 3, child);
    const int unused[] = {far[0], far[1], second[1], failure ? first[0] : -1,
                          failure ? second[0] : -1};
    for (size_t i = 0; i < sizeof unused / sizeof *unused; i++)
        if (unused[i] >= 0)
            close(unused[i]);
    sockets[0] = first[0];
    sockets[1] = second[0];
    return failure ? error_set(err, ERR_SYSTEM, "%s", strerror(failure)) : OK;
}

void process_end_helper(pid_t child, int socket, nanos patience)
{
    poll(&(struct pollfd){.fd = socket, .events = POLLRDHUP}, 1, (int)(patience / MILLISECOND));
    kill(child, SIGKILL);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
}
