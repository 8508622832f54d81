/* The zeros that are owed, and the threads that deliver them. */
#include "control/motion_lane.h"

#include "control/admit.h"
#include "ros/velocity.h"

/* A bridge or a router answers before it has passed a message on. By then it has. */
#define PASSING_TIME SECOND

nanos connection_stamp(robot *r)
{
    link_info link;
    robot_get_link_info(r, &link);
    return link.connected_since;
}

void zero_owe(lane *l, nanos due)
{
    l->owed = true;
    l->due = l->first_due = due;
    l->version++;
    waitlist_wake(&lane_writes(l)->changed);
}

void zero_paid(lane *l, nanos connection)
{
    l->owed = false;
    l->failure = (error){0};
    l->proven = clock_now();
    l->proven_on = connection;
}

void zero_make_due(lane *l)
{
    nanos now = clock_now();
    if (l->owed && l->first_due > now)
        zero_owe(l, now);
}

void lane_end_sending(lane *l)
{
    l->sending = false;
    waitlist_wake(&lane_writes(l)->changed);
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
    nanos connection; /* on which the command left */
    int awaited;      /* the subscribers that heard it */
    bool overdue;
    bool logged;
    bool interrupted; /* the link failed, so the robot's nodes may have lost theirs too */
    /* After that, or on a new connection: */
    nanos back_since; /* when the link first answered */
    int seen;         /* the subscribers that are back */
    int served;       /* those that were back when the last zero left */
} attempts;

/*
 * Proves delivery. A robot's nodes drop a router that freezes, and come back later than it does,
 * one by one. So after an outage a zero counts only if all of the command's subscribers were there
 * both before and after it left.
 */
static status prove_zero(lane *l, attempts *a, nanos deadline, error *err)
{
    ros_link *link = l->robot->link;
    call *c = &lane_writes(l)->background;
    if (!a->interrupted && a->connection == connection_stamp(l->robot))
        return link->ops->ping(link, c, deadline, err);
    topic_peers who = {0};
    status rc = link->control->peers(link, c, &l->topic, deadline, &who, err);
    if (rc)
        return rc;
    if (!a->back_since)
        a->back_since = clock_now();
    bool hopeless = clock_now() - a->back_since > REDISCOVERY_TIME;
    a->seen = who.subscribers < 0 || hopeless ? a->awaited : who.subscribers;
    if (a->served >= a->awaited && a->seen >= a->awaited)
        return OK;
    return error_set(err, ERR_NOT_FOUND, "%d of its %d subscribers came back after the link did",
                     a->seen, a->awaited);
}

static status send_zero(lane *l, outgoing *zero, nanos deadline, error *err)
{
    ros_link *link = l->robot->link;
    call *c = &lane_writes(l)->background;
    /* The stamp is taken once there is a connection, so that it is fresh when it arrives. */
    status rc = link->ops->connect(link, c, deadline, err);
    if (rc == OK)
        rc = encode_zero(l, buf_span(&l->zero), c, zero, err);
    return rc ? rc
              : link->control->publish(link, c, &l->topic, buf_span(&zero->bytes),
                                       (presend_check){0}, deadline, err);
}

/* One attempt. Called with `sending` set and without the lock. */
static status pay(lane *l, attempts *a, error *err)
{
    writes *w = lane_writes(l);
    nanos deadline = clock_now() + ATTEMPT_TIME;
    outgoing zero = {0};
    /* More zeros for those who have theirs would only fight whoever drives the robot now. */
    bool needed = !a->seen || a->seen != a->served;
    status rc = needed ? send_zero(l, &zero, deadline, err) : OK;
    pthread_mutex_lock(&w->lock);
    lane_end_sending(l);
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
    if (rc == OK) {
        a->served = a->seen;
        rc = prove_zero(l, a, deadline, err);
    }
    if (link_failed(rc)) {
        a->interrupted = true;
        a->back_since = a->seen = a->served = 0;
    }
    return rc;
}

/* Owes the zero again if the link failed so soon that it may have been lost. Opens the lock. */
static void confirm_passed_on(lane *l, attempts *a)
{
    writes *w = lane_writes(l);
    ros_link *link = l->robot->link;
    nanos proven = l->proven, connection = l->proven_on;
    error err;
    pthread_mutex_unlock(&w->lock);
    bool lost =
        connection_stamp(l->robot) != connection ||
        link_failed(link->ops->ping(link, &w->background, clock_now() + ATTEMPT_TIME, &err));
    pthread_mutex_lock(&w->lock);
    if (l->proven != proven)
        return;
    l->proven = 0;
    a->interrupted |= lost;
    if (lost && !l->owed)
        zero_owe(l, clock_now());
}

/* The thread that exists while a zero is owed on a lane, and a moment longer. */
static void keep(void *context)
{
    lane *l = context;
    writes *w = lane_writes(l);
    attempts a = {0};
    error err;
    pthread_mutex_lock(&w->lock);
    while ((l->owed || l->sending || l->proven) && !call_cancelled(&w->background)) {
        nanos now = clock_now(), due = l->owed ? l->due : l->proven + PASSING_TIME;
        if (l->sending || now < due) {
            call_wait(&w->background, &w->changed, &w->lock, l->sending ? NEVER : due, &err);
            continue;
        }
        if (!l->owed) {
            confirm_passed_on(l, &a);
            continue;
        }
        if (a.version != l->version)
            a = (attempts){
                .version = l->version, .overdue = a.overdue, .interrupted = a.interrupted};
        a.connection = l->connection;
        a.awaited = l->subscribers > 1 ? l->subscribers : 1;
        l->sending = true;
        pthread_mutex_unlock(&w->lock);
        status rc = pay(l, &a, &err);
        nanos connection = connection_stamp(l->robot);
        bool reconnected = a.connection && a.connection != connection;
        if (rc == OK && (a.interrupted || reconnected || clock_now() - now > STALL_TIME))
            zero_watch(l);
        pthread_mutex_lock(&w->lock);
        if (a.version != l->version)
            continue;
        if (rc == OK) {
            zero_paid(l, connection);
            a = (attempts){0};
            waitlist_wake(&w->changed);
            continue;
        }
        /* Our own motion is owed its zero for as long as it takes. */
        l->owed = l->moved || link_failed(rc) || a.back_since;
        l->due = now + RETRY_TIME;
        l->failure = err;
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

status zero_start_keeper(lane *l, error *err)
{
    writes *w = lane_writes(l);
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

status zero_prepare(lane *l, call *c, value command, bool owed, bool *covered, error *err)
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
    writes *w = lane_writes(l);
    status rc = OK;
    pthread_mutex_lock(&w->lock);
    while (rc == OK && l->owed && (l->holder == 0 || l->holder == t->ticket))
        rc = call_wait(c, &w->changed, &w->lock, deadline, err);
    if (rc == ERR_TIMEOUT)
        report_unpaid(l, rc, err);
    pthread_mutex_unlock(&w->lock);
    return rc;
}

/* Owes a zero that no command of ours calls for. Takes and returns with the lock, but opens it. */
static void owe_unprompted(lane *l, nanos connection)
{
    writes *w = lane_writes(l);
    error err;
    l->used = true;
    l->connection = connection;
    if (!l->owed)
        l->subscribers = 0;
    l->failure = (error){0};
    zero_owe(l, clock_now());
    pthread_mutex_unlock(&w->lock);
    status rc = zero_start_keeper(l, &err);
    pthread_mutex_lock(&w->lock);
    if (rc)
        l->failure = err;
}

void motion_repeat_zeros(robot *r)
{
    nanos connection = connection_stamp(r);
    pthread_mutex_lock(&r->writes.lock);
    for (lane *l = r->writes.lanes; l; l = l->next) {
        if (l->used && (!l->owed || !l->keeper))
            owe_unprompted(l, connection);
        else if (l->owed && l->failure.code == ERR_NOT_FOUND) /* it waits for a subscriber */
            zero_owe(l, clock_now());
    }
    pthread_mutex_unlock(&r->writes.lock);
}

status motion_owe_zero(robot *r, const resolved_name *topic, error *err)
{
    writes *w = &r->writes;
    nanos connection = connection_stamp(r);
    turn t;
    status rc = motion_join(r, topic, 0, &t, err);
    if (rc)
        return rc;
    lane *l = t.lane;
    bool covered = false;
    pthread_mutex_lock(&w->lock);
    nanos deadline = clock_now() + ATTEMPT_TIME;
    while (rc == OK && !l->used && l->sending)
        rc = call_wait(&w->background, &w->changed, &w->lock, deadline, err);
    if (rc == OK && !l->used) {
        l->sending = true;
        pthread_mutex_unlock(&w->lock);
        rc = zero_prepare(l, &w->background, (value){0}, false, &covered, err);
        pthread_mutex_lock(&w->lock);
        lane_end_sending(l);
        if (rc == OK)
            owe_unprompted(l, connection);
    }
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
                    void (*visit)(void *context, const resolved_name *topic, const char *failure),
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
