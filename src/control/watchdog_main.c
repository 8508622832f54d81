/* The watchdog process. It runs the same supervisor as rosgate, on the duties that it is told of.
 */
#include "base/lazy_library.h"
#include "base/process.h"
#include "control/command_topic.h"
#include "control/fleet.h"
#include "control/goal_record.h"
#include "control/round_trip.h"
#include "link/identity.h"
#include "link/settings_json.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Gets the next message. False once rosgate has gone. */
static bool receive(char *text, value *out)
{
    error malformed;
    ssize_t size;
    /* If rosgate went with our answers unread, the socket says so once before its last messages. */
    while ((size = recv(STDIN_FILENO, text, WATCHDOG_MESSAGE_MAX, 0)) < 0 &&
           (errno == EINTR || errno == ECONNRESET))
        continue;
    return size > 0 && value_open_json((span){text, (size_t)size}, out, &malformed) == OK;
}

static void read_settings(value given, arena *memory, robot_settings *one, settings *all)
{
    char node[NODE_NAME_SIZE];
    link_adopt_node_name(value_text(value_get(given, "node"), node, sizeof node));
    *one = (robot_settings){json_read_text(value_get(given, "robot"), memory),
                            link_settings_read(value_get(given, "link"), memory),
                            {.cancel_on_exit = true,
                             .limits = DEFAULT_SPEED_LIMITS,
                             .max_round_trip = value_number(value_get(given, "max_round_trip")),
                             .audit_log = json_read_text(value_get(given, "audit_log"), memory)}};
    *all = (settings){one, 1, .no_watchdog = true, .is_watchdog = true,
                      .type_directories = json_read_texts(value_get(given, "types"), memory)};
}

static duty *adopt(control *k, value description)
{
    static const duty_kind *const kinds[] = {&zero_duty, &hold_duty, &cancel_duty};
    char name[16];
    value_text(value_get(description, "kind"), name, sizeof name);
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (strcmp(kinds[i]->name, name) == 0)
            return kinds[i]->adopt(k, description);
    return NULL;
}

static void answer(void)
{
    send(STDIN_FILENO, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void get_ready(void *context)
{
    duty *d = context;
    d->kind->prepare(d, &d->control->supervisor.background);
    answer();
}

static void get_connected(void *context)
{
    control *k = context;
    error unready; /* the stop itself will try again */
    round_trip_prove(k, &k->supervisor.background, &unready);
    answer();
}

static void prepare(control *k, value description)
{
    duty *d = adopt(k, description);
    bool more = d && d->kind->prepare;
    pthread_mutex_lock(&k->lock);
    if (!supervisor_spawn(k, more ? get_ready : get_connected, more ? (void *)d : k))
        answer();
    pthread_mutex_unlock(&k->lock);
}

/* Each duty in the list is in force until its time to act. Any other is rosgate's no longer. */
static void follow(control *k, value list)
{
    buf told = {0};
    for (value_walk w = value_items(list); value_next(&w);) {
        duty *d = adopt(k, w.item);
        if (!d)
            continue;
        buf_add(&told, (const void *)&d, sizeof(duty *));
        pthread_mutex_lock(&k->lock);
        duty_post(d, (obligation_event){EVENT_STARTED, value_int(value_get(w.item, "act_at"))});
        pthread_mutex_unlock(&k->lock);
    }
    pthread_mutex_lock(&k->lock);
    for (duty *d = LIST_FIRST(&k->supervisor.duties); d && !told.failed;
         d = LIST_NEXT(d, in_supervisor)) {
        size_t i = 0, count = told.size / sizeof(duty *);
        while (i < count && ((duty **)told.data)[i] != d)
            i++;
        if (i == count)
            duty_post(d, event_of(EVENT_OVER));
    }
    pthread_mutex_unlock(&k->lock);
    buf_free(&told);
}

static void take_over(control *k)
{
    nanos deadline = clock_now() + WATCHDOG_PATIENCE;
    error late;
    pthread_mutex_lock(&k->lock);
    for (duty *d = LIST_FIRST(&k->supervisor.duties); d; d = LIST_NEXT(d, in_supervisor))
        duty_post(d, event_of(EVENT_RELEASED));
    while (!LIST_EMPTY(&k->supervisor.duties) &&
           call_wait(&k->supervisor.background, &k->changed, &k->lock, deadline, &late) == OK)
        continue;
    pthread_mutex_unlock(&k->lock);
}

int watchdog_main(void)
{
    /* Under a name of its own, it outlives `killall rosgate`. */
    process_detach("stop-watchdog");
    static char text[WATCHDOG_MESSAGE_MAX];
    arena memory = {0};
    robot_settings one;
    settings all;
    fleet *f = NULL;
    value told;
    error err;
    if (!receive(text, &told))
        return EXIT_FAILURE;
    read_settings(told, &memory, &one, &all);
    /* If a library is missing now, the stop that needs it will try again. */
    lazy_load_for_stops(&err);
    bool ready = !memory.failed && fleet_new(&all, &f, &err) == OK;
    while (ready && receive(text, &told)) {
        value duties = value_get(told, "duties");
        if (duties.kind == VALUE_ARRAY)
            follow(f->controls[0], duties);
        else
            prepare(f->controls[0], value_get(told, "prepare"));
    }
    if (ready)
        take_over(f->controls[0]);
    fleet_free(f);
    arena_free(&memory);
    return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
