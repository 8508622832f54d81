/* Turns on a topic: who may send, and what each message does to the zero that is owed. */
#include "control/motion_lane.h"

#include "ros/velocity.h"

#include <stdlib.h>

enum { VELOCITY_TOPICS_MAX = 256 };

static bool same_topic(const resolved_name *a, const resolved_name *b)
{
    return strcmp(a->name, b->name) == 0 && strcmp(a->type_name, b->type_name) == 0 &&
           strcmp(a->hash, b->hash) == 0 && a->type == b->type;
}

status motion_join(robot *r, const resolved_name *topic, ticket mine, turn *out, error *err)
{
    writes *w = &r->writes;
    bool velocity = velocity_is_type(topic->type_name);
    size_t velocities = 0;
    pthread_mutex_lock(&w->lock);
    lane *l = w->lanes;
    for (; l && !same_topic(&l->topic, topic); l = l->next)
        velocities += l->velocity;
    bool full = !l && velocity && velocities >= VELOCITY_TOPICS_MAX;
    if (!l && !full && (l = malloc(sizeof *l))) {
        *l = (lane){.next = w->lanes, .robot = r, .topic = *topic, .velocity = velocity};
        w->lanes = l;
    }
    if (l)
        l->users++;
    pthread_mutex_unlock(&w->lock);
    *out = (turn){.lane = l, .ticket = mine};
    if (full)
        return error_set(err, ERR_LIMIT,
                         "rosgate has sent velocities on %d topics, which is its limit",
                         VELOCITY_TOPICS_MAX);
    return l ? OK : error_memory(err);
}

static void free_lane(lane *l)
{
    buf_free(&l->zero);
    inbox_free(l->clock);
    free(l);
}

void motion_leave(turn *t)
{
    lane *l = t->lane;
    if (!l)
        return;
    t->lane = NULL;
    writes *w = lane_writes(l);
    pthread_mutex_lock(&w->lock);
    /* A velocity topic is remembered for stop_robot. */
    bool done = --l->users == 0 && !l->used && !l->keeper;
    for (lane **at = &w->lanes; done && *at; at = &(*at)->next) {
        if (*at == l) {
            *at = l->next;
            break;
        }
    }
    pthread_mutex_unlock(&w->lock);
    if (done)
        free_lane(l);
}

bool motion_has_moved(robot *r, const char *topic)
{
    bool moved = false;
    pthread_mutex_lock(&r->writes.lock);
    for (const lane *l = r->writes.lanes; l; l = l->next)
        moved |= l->moved && strcmp(l->topic.name, topic) == 0;
    pthread_mutex_unlock(&r->writes.lock);
    return moved;
}

static turn_state state_of_turn(const turn *t)
{
    error ignored;
    if (writes_check_ticket(lane_writes(t->lane), t->ticket, &ignored))
        return TURN_STOPPED;
    return t->lane->holder == t->ticket ? TURN_ON : TURN_REPLACED;
}

/* Waits for the lane to be free, and takes it if the turn may send. Under the lock. */
static status begin_sending(turn *t, call *c, bool moving, nanos deadline, error *err)
{
    lane *l = t->lane;
    writes *w = lane_writes(l);
    status rc = OK;
    while (rc == OK && l->sending)
        rc = call_wait(c, &w->changed, &w->lock, deadline, err);
    if (rc)
        return error_set(err, rc, "an earlier message on %s has not left yet", l->topic.name);
    bool zero = l->velocity && !moving;
    if (t->sent || !zero)
        rc = writes_check_ticket(w, t->ticket, err);
    if (rc)
        return rc;
    if (t->sent ? l->holder != t->ticket : moving && l->newest > t->ticket)
        return error_set(err, ERR_REFUSED, "a newer command on %s has replaced this one",
                         l->topic.name);
    if (t->sent && moving && l->first_due <= clock_now())
        return error_set(err, ERR_SYSTEM,
                         "rosgate was held up for longer than velocity_hold, so the zero went out "
                         "and the stream does not resume");
    l->sending = true;
    /* The same name under another type is another lane, which gives way too. */
    for (lane *other = w->lanes; !t->sent && other; other = other->next) {
        if (strcmp(other->topic.name, l->topic.name) != 0)
            continue;
        other->holder = t->ticket;
        other->newest = t->ticket > other->newest ? t->ticket : other->newest;
        other->settles = false;
        if (other != l)
            zero_make_due(other);
    }
    waitlist_wake(&w->changed);
    return OK;
}

/* Puts the debt on record, unless a stop came since the lane was taken. */
static status record_debt(turn *t, nanos due, error *err)
{
    lane *l = t->lane;
    writes *w = lane_writes(l);
    nanos connection = connection_stamp(l->robot);
    pthread_mutex_lock(&w->lock);
    status rc = writes_check_ticket(w, t->ticket, err);
    if (rc == OK) {
        l->used = l->moved = true;
        l->connection = connection;
        l->failure = (error){0};
        zero_owe(l, due);
    }
    pthread_mutex_unlock(&w->lock);
    return rc;
}

/* The link's last question before any message but a zero leaves. */
static status check_turn(void *context, error *err)
{
    const turn *t = context;
    const lane *l = t->lane;
    writes *w = lane_writes(l);
    pthread_mutex_lock(&w->lock);
    status rc = writes_check_ticket(w, t->ticket, err);
    if (rc == OK && l->velocity && l->holder != t->ticket)
        rc = error_set(err, ERR_REFUSED, "the command on %s had ended before it could leave",
                       l->topic.name);
    pthread_mutex_unlock(&w->lock);
    return rc;
}

status motion_send(turn *t, call *c, outgoing *o, nanos hold, nanos end, nanos deadline, error *err)
{
    lane *l = t->lane;
    writes *w = lane_writes(l);
    ros_link *link = l->robot->link;
    bool moving = velocity_read(l->topic.type_name, o->content).moving;
    pthread_mutex_lock(&w->lock);
    status rc = begin_sending(t, c, moving, deadline, err);
    bool was_owed = l->owed, had_moved = l->moved;
    pthread_mutex_unlock(&w->lock);
    if (rc)
        return rc;

    bool first = t->sent == 0, covered = false;
    if (l->velocity && first)
        rc = zero_prepare(l, c, o->content, was_owed, &covered, err);
    if (rc == OK && moving)
        rc = zero_start_keeper(l, err);
    if (rc == OK && moving && o->clock) {
        inbox *older = l->clock;
        l->clock = o->clock;
        o->clock = older;
    }
    nanos due = clock_earlier(clock_now() + hold, end);
    if (rc == OK && moving)
        rc = record_debt(t, due, err);
    presend_check clear = {moving || !l->velocity ? check_turn : NULL, t};
    if (rc == OK)
        rc = link->control->publish(link, c, &l->topic, buf_span(&o->bytes), clear, deadline, err);

    pthread_mutex_lock(&w->lock);
    t->sent += rc == OK;
    l->used |= rc == OK && l->velocity;
    /* A base ignores a zero whose stamp is old, so one with the caller's stamp settles nothing. */
    if (rc == OK && !moving && first)
        l->settles = covered && (o->timed || !type_field(l->topic.type, "header"));
    /* A first message can wait for its subscriber, and the hold counts from when it left. */
    if (rc == OK && moving && first && l->first_due == due && state_of_turn(t) == TURN_ON)
        zero_owe(l, clock_earlier(clock_now() + hold, end));
    if (rc && !may_have_arrived(rc)) {
        l->moved = had_moved;
        /* A stop that came meanwhile counts on the zero that it found on record. */
        l->owed &= was_owed || state_of_turn(t) == TURN_STOPPED;
    }
    if (rc || (moving && state_of_turn(t) != TURN_ON))
        zero_make_due(l);
    lane_end_sending(l);
    pthread_mutex_unlock(&w->lock);
    return rc;
}

void motion_heard_by(turn *t, const topic_peers *who)
{
    writes *w = lane_writes(t->lane);
    pthread_mutex_lock(&w->lock);
    if (who->subscribers >= 0)
        t->lane->subscribers = who->subscribers;
    pthread_mutex_unlock(&w->lock);
}

void motion_stalled(turn *t)
{
    zero_watch(t->lane);
}

void motion_delivered(turn *t)
{
    lane *l = t->lane;
    writes *w = lane_writes(l);
    nanos connection = connection_stamp(l->robot);
    pthread_mutex_lock(&w->lock);
    if (l->holder == t->ticket && l->settles && l->connection == connection && !l->sending) {
        zero_paid(l, connection);
        l->version++;
        waitlist_wake(&w->changed);
    }
    pthread_mutex_unlock(&w->lock);
}

void motion_release(turn *t)
{
    writes *w = lane_writes(t->lane);
    pthread_mutex_lock(&w->lock);
    if (t->lane->holder == t->ticket) {
        t->lane->holder = 0;
        zero_make_due(t->lane);
    }
    waitlist_wake(&w->changed);
    pthread_mutex_unlock(&w->lock);
}

status motion_wait(turn *t, call *c, nanos time, const atomic_bool *done, turn_state *state,
                   error *err)
{
    writes *w = lane_writes(t->lane);
    status rc = OK;
    pthread_mutex_lock(&w->lock);
    if (t->lane->holder == t->ticket)
        t->lane->streaming = t->ticket;
    while ((*state = state_of_turn(t)) == TURN_ON && !*done && rc == OK)
        rc = call_wait(c, &w->changed, &w->lock, time, err);
    pthread_mutex_unlock(&w->lock);
    return rc == ERR_TIMEOUT ? OK : rc;
}

size_t motion_halt(robot *r)
{
    writes *w = &r->writes;
    size_t streams = 0;
    pthread_mutex_lock(&w->lock);
    for (lane *l = w->lanes; l; l = l->next) {
        streams += l->streaming > w->stopped && l->streaming == l->holder;
        zero_make_due(l);
    }
    w->stopped = call_latest_number();
    waitlist_wake(&w->changed);
    pthread_mutex_unlock(&w->lock);
    return streams;
}

void motion_free(robot *r)
{
    while (r->writes.lanes) {
        lane *l = r->writes.lanes;
        r->writes.lanes = l->next;
        free_lane(l);
    }
}
