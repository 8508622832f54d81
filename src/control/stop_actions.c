/*
 * Cancels other clients' goals. A goal whose step is cancelled first can take that for success, as
 * Nav2's does, so parents go first. A parent was accepted before its steps, which its server's
 * status list shows; and some actions are known to be steps.
 */
#include "control/goal_record.h"
#include "control/policy.h"
#include "control/stopping.h"
#include "ros/action_roles.h"

#include <stdlib.h>

/* A status list is latched, but a bridge passes it on a moment after we subscribe. */
#define LISTS_TIME (100 * MILLISECOND)
/* How long one parent, and all of them, may take to end before their steps are cancelled anyway. */
#define PARENT_TIME (300 * MILLISECOND)
#define PARENTS_TIME (600 * MILLISECOND)

typedef struct action {
    struct cancelling *job;
    const graph_entry *entry;
    pthread_t thread;
    bool has_thread;
    bool wanted;  /* it is still to be cancelled */
    bool untyped; /* its type could spare it, and is not known yet */
    bool step;
    bool running;
    nanos accepted; /* its oldest running goal */
} action;

typedef struct cancelling {
    stopping *stop;
    inbox *inbox;
    action *actions;
    size_t count;
    buf goals;
    size_t unanswered; /* these two are under the stop's lock */
    waitlist answered;
} cancelling;

/* A gripper may be known only by its type, which a bridge does not list. */
static bool spare(action *a, nanos deadline)
{
    stopping *s = a->job->stop;
    const robot_settings *configured = s->control->settings;
    const graph_entry *entry = a->entry;
    bool spared = policy_spares(configured, entry->name, entry->type);
    if (!spared && !entry->type[0] && !configured->policy.stop_exclude.given &&
        !action_is_known(entry->name)) {
        resolved_name t;
        error unknown; /* then the stop comes first */
        name_query query = {NAME_ACTION, .name = entry->name};
        a->untyped = robot_resolve(s->control->robot, &s->call, query, deadline, &t, &unknown) ||
                     !t.type_name[0];
        spared = !a->untyped && policy_spares(configured, entry->name, t.type_name);
    }
    if (spared)
        stop_note(s, (stop_step){STEP_SPARED, .name = entry->name});
    return spared;
}

static void send_cancel(const action *a)
{
    stopping *s = a->job->stop;
    const char *name = a->entry->name;
    write_request w = {.subject = {WRITE_ACTION, .name = name},
                       .purpose = PURPOSE_STOP_OTHERS,
                       .detail = "every goal, by stop_robot",
                       .control = s->control,
                       .call = &s->call,
                       .deadline = stop_step_deadline(s)};
    cancel_outcome outcome;
    error err;
    status rc = goal_write_cancel(&w, NULL, &outcome, &err);
    /* With no goal to cancel, servers answer in different ways. The watching shows what is left. */
    const char *text = outcome == CANCEL_ACCEPTED ? "accepted" : "delivered";
    if (rc != ERR_NOT_FOUND)
        stop_note(s, (stop_step){STEP_CANCEL, name, rc ? err.text : text, rc != OK});
}

static void *cancel(void *context)
{
    action *a = context;
    stopping *s = a->job->stop;
    /* A bridge can take a second to load a type. Here, that wait holds up no other action. */
    if (!a->untyped || !spare(a, stop_step_deadline(s) + SECOND))
        send_cancel(a);
    pthread_mutex_lock(&s->lock);
    a->job->unanswered--;
    waitlist_wake(&a->job->answered);
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

static void look_at(void *context, size_t index)
{
    cancelling *job = context;
    stopping *s = job->stop;
    const graph *g = s->graphs[NAME_ACTION];
    action *a = &job->actions[index];
    *a = (action){job, .entry = &g->entries[NAME_ACTION][index]};
    if ((g->parts & GRAPH_ENDS) && !a->entry->providers)
        return;
    a->step = action_is_step(a->entry->name);
    error unheard; /* which leaves its place in the order unknown */
    if (!a->step && job->count > 1)
        action_watch_status(job->inbox, &s->call, a->entry->name,
                            (feed_options){(int)index, .newest = true},
                            stop_step_deadline(s) - SECOND, &unheard);
    /* This comes second, so that a slow bridge has that much longer to pass the list on. */
    a->wanted = !spare(a, stop_step_deadline(s) - SECOND) &&
                stop_may_reach(s, WRITE_ACTION, a->entry->name);
}

/* Reads the status lists until a time, or until that action, unless NULL, has no running goal. */
static void read_lists(cancelling *job, const action *awaited, nanos deadline)
{
    error ended;
    value root;
    for (sample *s; (!awaited || awaited->running) &&
                    inbox_next(job->inbox, &job->stop->call, deadline, &s, &ended) == OK;
         sample_free(s)) {
        if (sample_open(s, &root, &ended))
            continue;
        action_read_status(root, &job->goals);
        const listed_goal *oldest = action_find_goal(&job->goals, NULL);
        job->actions[s->tag].running = oldest != NULL;
        job->actions[s->tag].accepted = oldest ? oldest->accepted : 0;
    }
}

static action *oldest_running(const cancelling *job)
{
    action *oldest = NULL;
    for (action *a = job->actions; a < job->actions + job->count; a++)
        if (a->wanted && a->running && (!oldest || a->accepted < oldest->accepted))
            oldest = a;
    return oldest;
}

/* A server that does not answer must not hold up the others, so each cancel has its own thread. */
static void start_cancel(action *a)
{
    a->wanted = false;
    pthread_mutex_lock(&a->job->stop->lock);
    a->job->unanswered++;
    pthread_mutex_unlock(&a->job->stop->lock);
    a->has_thread = pthread_create(&a->thread, NULL, cancel, a) == 0;
    if (!a->has_thread)
        cancel(a);
}

static void await_answers(cancelling *job, nanos deadline)
{
    stopping *s = job->stop;
    error late;
    pthread_mutex_lock(&s->lock);
    while (job->unanswered && call_wait(&s->call, &job->answered, &s->lock, deadline, &late) == OK)
        continue;
    pthread_mutex_unlock(&s->lock);
}

void stop_actions(stopping *s)
{
    cancelling job = {s, inbox_new(s->control->robot),
                      .count = s->graphs[NAME_ACTION]->counts[NAME_ACTION]};
    job.actions = calloc(job.count + 1, sizeof *job.actions);
    if (!job.inbox || !job.actions) {
        stop_note(s, (stop_step){STEP_SEARCH, "actions", "rosgate ran out of memory", true});
        job.count = 0;
    }
    run_side_by_side(job.count, STEPS_AT_ONCE, look_at, &job);
    link_info link;
    robot_get_link_info(s->control->robot, &link);
    if (job.count > 1)
        read_lists(&job, NULL,
                   clock_now() + (link.prompt_history ? 0 : LISTS_TIME + s->round_trip));

    nanos deadline = clock_now() + PARENTS_TIME + 2 * s->round_trip;
    for (action *a; clock_now() < deadline && (a = oldest_running(&job));) {
        start_cancel(a);
        read_lists(&job, a, clock_earlier(clock_now() + PARENT_TIME + s->round_trip, deadline));
    }
    /* A list can come late, so those that showed no goal may yet be parents. */
    for (int steps = 0; steps <= 1; steps++) {
        for (action *a = job.actions; a < job.actions + job.count; a++)
            if (a->wanted && a->step == steps)
                start_cancel(a);
        await_answers(&job, steps ? NEVER : clock_now() + PARENT_TIME + s->round_trip);
    }
    for (size_t i = 0; i < job.count; i++)
        if (job.actions[i].has_thread)
            pthread_join(job.actions[i].thread, NULL);
    inbox_free(job.inbox);
    buf_free(&job.goals);
    free(job.actions);
}
