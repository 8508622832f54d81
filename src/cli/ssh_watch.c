#include "cli/ssh_watch.h"

#include "base/tcp.h"
#include "cli/screen.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK_PERIOD (200 * MILLISECOND)
/* While nothing of ours moves, a gap in the Wi-Fi need not cost the agent its server. */
#define SILENCE_IN_MOTION (3 * SECOND)
#define SILENCE_AT_REST (70 * SECOND)

struct ssh_watch {
    fleet *fleet;
    const char *connection;
    call call;
    pthread_t thread;
};

static bool is_dead(const ssh_watch *w, nanos *silence)
{
    if (!tcp_silence(w->connection, silence)) /* sshd knows of that too, and closes our stdin */
        return false;
    for (size_t i = 0; *silence >= SILENCE_IN_MOTION && i < w->fleet->count; i++)
        if (control_is_commanding(w->fleet->controls[i]))
            return true;
    return *silence >= SILENCE_AT_REST;
}

static void *watch(void *argument)
{
    ssh_watch *w = argument;
    nanos silence;
    for (error err; call_wait_until(&w->call, clock_now() + CHECK_PERIOD, &err) == OK;) {
        if (!is_dead(w, &silence))
            continue;
        kill(getpid(), SIGTERM);
        screen_warn("ssh has been silent for %.1f s, so rosgate stops its motion and exits",
                    clock_seconds(silence));
        break;
    }
    return NULL;
}

ssh_watch *ssh_watch_start(fleet *f)
{
    const char *connection = getenv("SSH_CONNECTION");
    ssh_watch *w = connection && tcp_silence(connection, &(nanos){0}) ? malloc(sizeof *w) : NULL;
    if (w) {
        *w = (ssh_watch){.fleet = f, .connection = connection};
        call_init(&w->call, NULL, NULL);
        if (pthread_create(&w->thread, NULL, watch, w) == 0)
            return w;
        call_destroy(&w->call);
        free(w);
    }
    screen_warn(
        "--watch-ssh cannot see the connection in SSH_CONNECTION. If it dies silently, motion "
        "goes on until sshd notices: set ClientAliveInterval there");
    return NULL;
}

void ssh_watch_end(ssh_watch *w)
{
    if (!w)
        return;
    call_cancel(&w->call);
    pthread_join(w->thread, NULL);
    call_destroy(&w->call);
    free(w);
}
