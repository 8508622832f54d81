#include "robot/motion.h"

#include "robot/admit.h"
#include "robot/internal.h"
#include "robot/velocity.h"

#include <stdlib.h>

enum { VELOCITY_TOPICS_MAX = 256 };

/* One topic with one type. All of it is under writes.lock, but for what is marked otherwise. */
struct lane {
    struct lane *next;
    robot *robot;  /* fixed */
    target topic;  /* fixed */
    bool velocity; /* fixed */
    size_t users;
    ticket holder, newest;
    ticket streaming; /* the latest turn that waited to send again */
    bool sending;     /* someone is inside publish, and alone may touch `zero` and `clock` */
    bool used, moved;
    buf zero; /* as JSON; it has passed the encoder */
    inbox *clock;
    bool owed, keeper;
    bool settles; /* the holder's message is a zero that makes ours needless */
    nanos due;    /* of the next attempt */
    nanos first_due;
    nanos connection; /* link_info.connected_since when the command left */
    uint64_t version; /* grows with each change to the debt */
    error failure;    /* of the last attempt */
};

static writes *state_of(const lane *l)
{
    return &l->robot->writes;
}

static nanos connection_of(robot *r)
{
    link_info link;
    robot_get_link_info(r, &link);
    return link.connected_since;
}

static void owe(lane *l, nanos due)
{
    l->owed = true;
    l->due = l->first_due = due;
    l->version++;
    waitlist_wake(&state_of(l)->changed);
}

static void make_due(lane *l)
{
    nanos now = clock_now();
    if (l->owed && l->first_due > now)
        owe(l, now);
}

static void end_sending(lane *l)
{
    l->sending = false;
    waitlist_wake(&state_of(l)->changed);
}

static status encode_zero(const lane *l, span json, call *c, outgoing *zero, error *err)
{
    *zero = (outgoing){l->robot, l->topic.type, outgoing_format(l->robot), .stamp = true,
                       .at_once = true};
    status rc = value_open_json(json, &zero->input, err);
    return rc ? rc : outgoing_encode(zero, c, &l->topic, NEVER, err);
}

/* What the keeper of a lane knows of its attempts at one zero. */
typedef struct attempts {
    uint64_t version;
    bool overdue;
    bool logged;
    bool listener_seen;
    nanos back_since; /* when a new connection first answered */
} attempts;

/*
 * Proves delivery. A robot's nodes come back later than its router or bridge, so on a new
 * connection only a zero that was sent after a subscriber was seen counts.
 */
static status prove_zero(lane *l, attempts *a, bool reconnected, nanos deadline, error *err)
{
    ros_link *link = l->robot->link;
    call *c = &state_of(l)->background;
    if (!reconnected || a->listener_seen)
        return link->ops->ping(link, c, deadline, err);
    audience who = {0};
    status rc = link->ops->audience(link, c, &l->topic, deadline, &who, err);
    if (rc)
        return rc;
    if (!a->back_since)
        a->back_since = clock_now();
    a->listener_seen = who.subscribers != 0 || clock_now() - a->back_since > REDISCOVERY_TIME;
    return error_set(err, ERR_NOT_FOUND, "no subscriber has come back since the link did");
}

/* One attempt. Called with `sending` set and without the lock. */
static status pay(lane *l, attempts *a, nanos connection, error *err)
{
    writes *w = state_of(l);
    ros_link *link = l->robot->link;
    nanos deadline = clock_now() + ATTEMPT_TIME;
    outgoing zero = {0};
    /* The stamp is taken once there is a connection, so that it is fresh when it arrives. */
    status rc = link->ops->connect(link, &w->background, deadline, err);
    if (rc == OK)
        rc = encode_zero(l, buf_span(&l->zero), &w->background, &zero, err);
    if (rc == OK)
        rc = link->ops->publish(link, &w->background, &l->topic, buf_span(&zero.bytes), deadline,
                                err);
    pthread_mutex_lock(&w->lock);
    end_sending(l);
    pthread_mutex_unlock(&w->lock);
    writes_set_overdue(w, &a->overdue, link_failed(rc));
    if (rc == OK && !a->logged) {
        a->logged = true;
        write_request record = {"publish",
                                {WRITE_TOPIC, .name = l->topic.name},
                                .type_name = l->topic.type_name,
                                .content = zero.content,
                                .detail = "the zero that ends rosgate's motion"};
        gate_record_stop(l->robot->settings, &record);
    }
    outgoing_free(&zero);
    return rc ? rc : prove_zero(l, a, connection != connection_of(l->robot), deadline, err);
}

/* The thread that exists while a zero is owed on a lane. */
static void keep(void *context)
{
    lane *l = context;
    writes *w = state_of(l);
    attempts a = {0};
    error err;
    pthread_mutex_lock(&w->lock);
    while ((l->owed || l->sending) && !call_cancelled(&w->background)) {
        nanos now = clock_now();
        if (l->sending || now < l->due) {
            call_wait(&w->background, &w->changed, &w->lock, l->sending ? NEVER : l->due, &err);
            continue;
        }
        if (a.version != l->version)
            a = (attempts){.version = l->version, .overdue = a.overdue};
        nanos connection = l->connection;
        l->sending = true;
        pthread_mutex_unlock(&w->lock);
        status rc = pay(l, &a, connection, &err);
        pthread_mutex_lock(&w->lock);
        if (a.version != l->version)
            continue;
        /* Our own motion is owed its zero for as long as it takes. */
        l->owed = rc != OK && (l->moved || link_failed(rc) || a.back_since);
        l->due = now + RETRY_TIME;
        l->failure = rc ? err : (error){0};
    }
    inbox *clock = l->sending ? NULL : l->clock;
    if (clock)
        l->clock = NULL;
    l->keeper = false;
    waitlist_wake(&w->changed);
    pthread_mutex_unlock(&w->lock);
    writes_set_overdue(w, &a.overdue, false);
    inbox_free(clock);
}

/* Starts the keeper, unless it runs. The caller has set `sending`, which keeps it running. */
static status start_keeper(lane *l, error *err)
{
    writes *w = state_of(l);
    pthread_mutex_lock(&w->lock);
    bool running = l->keeper;
    l->keeper = true;
    pthread_mutex_unlock(&w->lock);
    if (running || writes_spawn(w, keep, l, err) == OK)
        return OK;
    pthread_mutex_lock(&w->lock);
    l->keeper = false;
    pthread_mutex_unlock(&w->lock);
    return err->code;
}

static bool same_topic(const target *a, const target *b)
{
    return strcmp(a->name, b->name) == 0 && strcmp(a->type_name, b->type_name) == 0 &&
           strcmp(a->hash, b->hash) == 0 && a->type == b->type;
}

status motion_join(robot *r, const target *topic, ticket mine, turn *out, error *err)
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
    writes *w = state_of(l);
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
    if (writes_check_ticket(state_of(t->lane), t->ticket, &ignored))
        return TURN_STOPPED;
    return t->lane->holder == t->ticket ? TURN_ON : TURN_REPLACED;
}

/* Waits for the lane to be free, and takes it if the turn may send. Under the lock. */
static status begin_sending(turn *t, call *c, bool moving, nanos deadline, error *err)
{
    lane *l = t->lane;
    writes *w = state_of(l);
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
            make_due(other);
    }
    waitlist_wake(&w->changed);
    return OK;
}

/* Makes the zero for a turn's first command, and tries it on the encoder. With `sending` set. */
static status prepare_zero(lane *l, call *c, value command, bool owed, bool *covered, error *err)
{
    value earlier = {0};
    buf json = {0};
    outgoing trial = {0};
    status rc = owed ? value_open_json(buf_span(&l->zero), &earlier, err) : OK;
    *covered = !velocity_write_zero(&json, l->topic.type_name, command, earlier);
    if (rc == OK)
        rc = json.failed ? error_memory(err) : encode_zero(l, buf_span(&json), c, &trial, err);
    outgoing_free(&trial);
    buf_free(rc ? &json : &l->zero);
    if (rc == OK)
        l->zero = json;
    return rc;
}

/* Puts the debt on record, unless a stop came since the lane was taken. */
static status record_debt(turn *t, nanos due, error *err)
{
    lane *l = t->lane;
    writes *w = state_of(l);
    nanos connection = connection_of(l->robot);
    pthread_mutex_lock(&w->lock);
    status rc = writes_check_ticket(w, t->ticket, err);
    if (rc == OK) {
        l->used = l->moved = true;
        l->connection = connection;
        l->failure = (error){0};
        owe(l, due);
    }
    pthread_mutex_unlock(&w->lock);
    return rc;
}

status motion_send(turn *t, call *c, outgoing *o, nanos hold, nanos end, nanos deadline, error *err)
{
    lane *l = t->lane;
    writes *w = state_of(l);
    ros_link *link = l->robot->link;
    bool moving = velocity_read(l->topic.type_name, o->content).moving;
    pthread_mutex_lock(&w->lock);
    status rc = begin_sending(t, c, moving, deadline, err);
    bool was_owed = l->owed;
    pthread_mutex_unlock(&w->lock);
    if (rc)
        return rc;

    bool first = t->sent == 0, covered = false;
    if (l->velocity && first)
        rc = prepare_zero(l, c, o->content, was_owed, &covered, err);
    if (rc == OK && moving)
        rc = start_keeper(l, err);
    if (rc == OK && moving && o->clock) {
        inbox *older = l->clock;
        l->clock = o->clock;
        o->clock = older;
    }
    nanos due = clock_earlier(clock_now() + hold, end);
    if (rc == OK && moving)
        rc = record_debt(t, due, err);
    if (rc == OK)
        rc = link->ops->publish(link, c, &l->topic, buf_span(&o->bytes), deadline, err);

    pthread_mutex_lock(&w->lock);
    t->sent += rc == OK;
    l->used |= rc == OK && l->velocity;
    if (rc == OK && !moving && first)
        l->settles = covered;
    /* A first message can wait for its subscriber, and the hold counts from when it left. */
    if (rc == OK && moving && first && l->first_due == due && state_of_turn(t) == TURN_ON)
        owe(l, clock_earlier(clock_now() + hold, end));
    if (rc && !was_owed && !may_have_arrived(rc))
        l->owed = false;
    if (rc || (moving && state_of_turn(t) != TURN_ON))
        make_due(l);
    end_sending(l);
    pthread_mutex_unlock(&w->lock);
    return rc;
}

void motion_delivered(turn *t)
{
    lane *l = t->lane;
    writes *w = state_of(l);
    nanos connection = connection_of(l->robot);
    pthread_mutex_lock(&w->lock);
    if (l->holder == t->ticket && l->settles && l->connection == connection && !l->sending) {
        l->owed = false;
        l->failure = (error){0};
        l->version++;
        waitlist_wake(&w->changed);
    }
    pthread_mutex_unlock(&w->lock);
}

void motion_release(turn *t)
{
    writes *w = state_of(t->lane);
    pthread_mutex_lock(&w->lock);
    if (t->lane->holder == t->ticket) {
        t->lane->holder = 0;
        make_due(t->lane);
    }
    waitlist_wake(&w->changed);
    pthread_mutex_unlock(&w->lock);
}

status motion_wait(turn *t, call *c, nanos time, const atomic_bool *done, turn_state *state,
                   error *err)
{
    writes *w = state_of(t->lane);
    status rc = OK;
    pthread_mutex_lock(&w->lock);
    if (t->lane->holder == t->ticket)
        t->lane->streaming = t->ticket;
    while ((*state = state_of_turn(t)) == TURN_ON && !*done && rc == OK)
        rc = call_wait(c, &w->changed, &w->lock, time, err);
    pthread_mutex_unlock(&w->lock);
    return rc == ERR_TIMEOUT ? OK : rc;
}

static const char *why_unpaid(const lane *l)
{
    if (l->failure.code)
        return l->failure.text;
    return l->first_due > clock_now() ? "a newer command is in force" : "the link has not answered";
}

static status report_unpaid(const lane *l, status code, error *err)
{
    return error_set(err, code, "the zero for %s is not known to have arrived (%.600s)",
                     l->topic.name, why_unpaid(l));
}

status motion_wait_for_zero(turn *t, call *c, nanos deadline, error *err)
{
    lane *l = t->lane;
    writes *w = state_of(l);
    status rc = OK;
    pthread_mutex_lock(&w->lock);
    while (rc == OK && l->owed && (l->holder == 0 || l->holder == t->ticket))
        rc = call_wait(c, &w->changed, &w->lock, deadline, err);
    if (rc == ERR_TIMEOUT)
        report_unpaid(l, rc, err);
    pthread_mutex_unlock(&w->lock);
    return rc;
}

size_t motion_halt(robot *r)
{
    writes *w = &r->writes;
    size_t streams = 0;
    pthread_mutex_lock(&w->lock);
    for (lane *l = w->lanes; l; l = l->next) {
        streams += l->streaming > w->stopped && l->streaming == l->holder;
        make_due(l);
    }
    w->stopped = w->issued;
    waitlist_wake(&w->changed);
    pthread_mutex_unlock(&w->lock);
    return streams;
}

/* Owes a zero that no command of ours calls for. Takes and returns with the lock, but opens it. */
static void owe_unprompted(lane *l, nanos connection)
{
    writes *w = state_of(l);
    error err;
    l->used = true;
    l->connection = connection;
    l->failure = (error){0};
    owe(l, clock_now());
    pthread_mutex_unlock(&w->lock);
    status rc = start_keeper(l, &err);
    pthread_mutex_lock(&w->lock);
    if (rc)
        l->failure = err;
}

void motion_repeat_zeros(robot *r)
{
    nanos connection = connection_of(r);
    pthread_mutex_lock(&r->writes.lock);
    for (lane *l = r->writes.lanes; l; l = l->next)
        if (l->used && (!l->owed || !l->keeper))
            owe_unprompted(l, connection);
    pthread_mutex_unlock(&r->writes.lock);
}

status motion_owe_zero(robot *r, const target *topic, error *err)
{
    writes *w = &r->writes;
    nanos connection = connection_of(r);
    turn t;
    status rc = motion_join(r, topic, 0, &t, err);
    if (rc)
        return rc;
    lane *l = t.lane;
    bool covered = false;
    pthread_mutex_lock(&w->lock);
    /* Whoever is sending is about to owe a zero, or to be refused for the stop. */
    bool wanted = !l->used && !l->sending;
    if (wanted)
        rc = prepare_zero(l, &w->background, (value){0}, false, &covered, err);
    if (wanted && rc == OK)
        owe_unprompted(l, connection);
    pthread_mutex_unlock(&w->lock);
    motion_leave(&t);
    return rc;
}

nanos motion_last_due(robot *r)
{
    nanos last = 0;
    pthread_mutex_lock(&r->writes.lock);
    for (const lane *l = r->writes.lanes; l; l = l->next)
        if (l->owed && l->first_due > last)
            last = l->first_due;
    pthread_mutex_unlock(&r->writes.lock);
    return last;
}

/* A lane whose zero is due and not delivered, or NULL. */
static const lane *find_due(const writes *w)
{
    nanos now = clock_now();
    const lane *l = w->lanes;
    while (l && !(l->owed && l->first_due <= now))
        l = l->next;
    return l;
}

status motion_drain(robot *r, call *c, nanos deadline,
                    void (*visit)(void *context, const target *topic, const char *failure),
                    void *context, error *err)
{
    writes *w = &r->writes;
    status rc = OK;
    const lane *due;
    pthread_mutex_lock(&w->lock);
    while ((due = find_due(w)) && rc == OK)
        rc = call_wait(c, &w->changed, &w->lock, deadline, err);
    rc = due ? report_unpaid(due, rc, err) : OK;
    for (const lane *l = w->lanes; visit && l; l = l->next)
        if (l->used)
            visit(context, &l->topic, l->owed || l->failure.code ? why_unpaid(l) : NULL);
    pthread_mutex_unlock(&w->lock);
    return rc;
}

void motion_free(robot *r)
{
    while (r->writes.lanes) {
        lane *l = r->writes.lanes;
        r->writes.lanes = l->next;
        free_lane(l);
    }
}
