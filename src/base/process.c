#include "base/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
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

/* Returns 0 or an errno. */
static int spawn(const char *const *words, int input, pid_t *child)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int failure = posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    /* This path still leads to the running program after an upgrade has replaced its file. */
    if (!failure)
        failure = posix_spawn(child, "/proc/self/exe", &files, &attributes, (char *const *)words,
                              environ);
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
    int failure = child ? spawn(words, ends[1], child) : ENOMEM;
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
    DIR *open_files = opendir("/proc/self/fd");
    for (const struct dirent *e; open_files && (e = readdir(open_files));) {
        int file = (int)strtol(e->d_name, NULL, 10);
        if (file > STDERR_FILENO && file != dirfd(open_files))
            close(file);
    }
    if (open_files)
        closedir(open_files);
    if (fork() > 0)
        _exit(0);
}
