/* Publishing, on a lane that carries nothing that could hold up a command. */
#include "base/json_writer.h"
#include "base/text.h"
#include "link/rosbridge/bridge.h"

#include <stdlib.h>

/* Nothing shows when subscribers have found a new publisher. On DDS they miss what comes sooner. */
#define DISCOVERY_TIME (200 * MILLISECOND)
#define PREPARE_TIME (2 * SECOND)
#define IDLE_TIME (60 * SECOND) /* after which a stray publisher is withdrawn */
#define FROZEN_AFTER (250 * MILLISECOND)

enum { BULKY_BYTES = 64 << 10 };

typedef struct advert {
    char type_name[ROS_NAME_MAX];
    nanos ready, used;
    bool stray; /* the topic did not exist before */
} advert;

/* The caller holds the lock. */
static void withdraw(bridge *b, const char *topic)
{
    error ignored; /* a lost lane has no publishers */
    lane_send_topic(b->adverts.lane, "unadvertise", topic, NULL, &ignored);
    free(map_remove(&b->adverts.by_topic, span_of(topic)));
}

/*
 * A publisher left behind keeps a topic of our own making in the graph. The others stay, since
 * removing a publisher can end the ROS thread of rosbridge 2.7.1.
 */
static void withdraw_idle(void *owner, lane *from)
{
    bridge *b = owner;
    nanos now = clock_now(), next = NEVER;
    pthread_mutex_lock(&b->adverts.lock);
    map_entry *entry = from == b->adverts.lane ? map_next(&b->adverts.by_topic, NULL) : NULL;
    for (map_entry *after; entry; entry = after) {
        after = map_next(&b->adverts.by_topic, entry);
        const advert *a = entry->value;
        nanos due = a->stray ? a->used + IDLE_TIME : NEVER;
        if (due <= now)
            withdraw(b, entry->key);
        else
            next = clock_earlier(next, due);
    }
    lane_set_alarm(from, next);
    pthread_mutex_unlock(&b->adverts.lock);
}

static const lane_listener listener = {.alarm = withdraw_idle};

/* Locks the adverts, and forgets them if they went with their lane. */
static void lock_adverts(bridge *b)
{
    pthread_mutex_lock(&b->adverts.lock);
    if (b->adverts.lane && !lane_is_open(b->adverts.lane)) {
        lane_release(b->adverts.lane);
        b->adverts.lane = NULL;
        map_free(&b->adverts.by_topic, free);
    }
}

/* The lane that we publish on, or NULL. The caller releases it. */
static lane *current_lane(bridge *b)
{
    lock_adverts(b);
    lane *l = b->adverts.lane ? lane_retain(b->adverts.lane) : NULL;
    pthread_mutex_unlock(&b->adverts.lock);
    return l;
}

/* The same, opened if need be. */
static status publishing_lane(bridge *b, call *c, nanos deadline, lane **out, error *err)
{
    if ((*out = current_lane(b)))
        return OK;
    lane *fresh = NULL;
    status rc = lane_take(&b->pool, c, &listener, deadline, &fresh, err);
    if (rc != OK)
        return rc;
    lock_adverts(b);
    if (!b->adverts.lane)
        b->adverts.lane = lane_retain(fresh);
    *out = lane_retain(b->adverts.lane);
    pthread_mutex_unlock(&b->adverts.lock);
    lane_release(fresh);
    return OK;
}

/*
 * The bridge's publishers keep their last 100 messages for late readers, and on rmw_zenoh those
 * never expire. Old velocities must not be handed out: newer bridges take `qos`, and on older ones
 * only the last, a zero, is kept.
 */
static status send_advertise(lane *l, const resolved_name *t, error *err)
{
    buf out = {0};
    operation_begin(&out, "advertise", TOPIC_ID);
    jw_string(&out, "topic", t->name);
    jw_string(&out, "type", t->type_name);
    if (text_starts(t->type_name, "geometry_msgs/msg/Twist") ||
        text_starts(t->type_name, "ackermann_msgs/") || text_ends(t->type_name, "/JointJog")) {
        jw_int(&out, "queue_size", 1);
        jw_raw(&out, "qos",
               span_of("{\"history\":\"keep_last\",\"depth\":10,\"reliability\":\"reliable\","
                       "\"durability\":\"volatile\"}"));
    }
    return lane_send(l, &out, err);
}

/* The caller holds the lock. */
static status add_advert(bridge *b, lane *l, const resolved_name *t, advert **out, error *err)
{
    status rc = send_advertise(l, t, err);
    if (rc != OK)
        return rc;
    advert *a = malloc(sizeof *a);
    map_entry *entry = a ? map_put(&b->adverts.by_topic, span_of(t->name)) : NULL;
    if (!entry) {
        free(a);
        return error_memory(err);
    }
    *a = (advert){.ready = clock_now() + DISCOVERY_TIME, .stray = t->missing};
    memcpy(a->type_name, t->type_name, sizeof a->type_name);
    entry->value = *out = a;
    if (a->stray)
        lane_set_alarm(l, a->ready + IDLE_TIME);
    return OK;
}

/* Waits until the bridge has handled all that came before on the lane. Any answer shows that. */
static status await_handled(bridge *b, lane *l, call *c, nanos deadline, error *err)
{
    char service[ROS_NAME_MAX];
    sample *reply = NULL;
    request what = {.service = rosapi_name(b, "get_time", service), .probe = true};
    status rc = lane_call(l, c, what, deadline, &reply, err);
    sample_free(reply);
    return rc == ERR_NOT_FOUND || rc == ERR_REMOTE ? OK : rc;
}

/*
 * A bridge can take long to make a publisher, as it may have to load the type first, and discovery
 * only starts then. A call shows when it has, but must not block the commands' lane. So another
 * lane asks for the publisher first. Gives that lane, or NULL.
 */
static lane *prepare_publisher(bridge *b, call *c, const resolved_name *t, nanos deadline)
{
    lane *l = NULL;
    error ignored; /* the message goes out regardless */
    if (lane_take(&b->pool, c, NULL, deadline, &l, &ignored) == OK &&
        send_advertise(l, t, &ignored) == OK)
        await_handled(b, l, c, deadline, &ignored);
    return l;
}

/* Advertises a topic, unless that was done, and waits until subscribers can have found it. */
static status advertise(bridge *b, lane *l, call *c, const resolved_name *t, nanos deadline,
                        error *err)
{
    char known[ROS_NAME_MAX];
    nanos latest = clock_earlier(optional_deadline(deadline), clock_now() + PREPARE_TIME);
    lane *first = advert_type(b, t->name, known) ? NULL : prepare_publisher(b, c, t, latest);
    lock_adverts(b);
    advert *a = map_get(&b->adverts.by_topic, span_of(t->name));
    status rc = OK;
    if (l != b->adverts.lane)
        rc =
            error_set(err, ERR_LINK_LOST, "the connection to rosbridge was lost; nothing was sent");
    else if (!a)
        rc = add_advert(b, l, t, &a, err);
    else if (strcmp(a->type_name, t->type_name) != 0)
        rc = error_set(err, ERR_INPUT, "rosgate already publishes %s on %s, so it cannot send %s",
                       a->type_name, t->name, t->type_name);
    nanos ready = rc == OK ? a->ready : 0;
    if (rc == OK)
        a->used = clock_now();
    pthread_mutex_unlock(&b->adverts.lock);
    error ignored; /* a lost lane has no publishers */
    if (first)
        lane_send_topic(first, "unadvertise", t->name, NULL, &ignored);
    lane_release(first);
    if (ready <= clock_now())
        return rc;
    /* Past a short deadline, a message that may be missed beats none: it could be a stop. */
    return call_wait_until(c, clock_earlier(ready, optional_deadline(deadline)), err);
}

static status send_message(lane *l, const resolved_name *t, span json, presend_check clear,
                           error *err)
{
    status rc = presend_ask(clear, err);
    if (rc != OK)
        return rc;
    buf out = {0};
    operation_begin(&out, "publish", TOPIC_ID);
    jw_string(&out, "topic", t->name);
    jw_raw(&out, "msg", json);
    return lane_send(l, &out, err);
}

/* A large message takes a lane of its own, and uses the publisher that the bridge already has. */
static status send_bulky(bridge *b, call *c, const resolved_name *t, span json, presend_check clear,
                         nanos deadline, error *err)
{
    lane *l = NULL;
    status rc = lane_take(&b->pool, c, &listener, deadline, &l, err);
    if (rc == OK)
        rc = send_advertise(l, t, err);
    if (rc == OK)
        rc = send_message(l, t, json, clear, err);
    if (rc == OK)
        rc = await_handled(b, l, c, deadline, err);
    if (rc == ERR_TIMEOUT)
        error_format(err, "rosbridge did not confirm the message in time; it may still arrive");
    lane_release(l);
    return rc;
}

status bridge_publish(ros_link *link, call *c, const resolved_name *t, span bytes,
                      presend_check clear, nanos deadline, error *err)
{
    bridge *b = (bridge *)link;
    if (!*t->type_name)
        return error_set(err, ERR_INPUT, "the type of %s is not known; give msg_type", t->name);
    lane *l = NULL;
    status rc = publishing_lane(b, c, deadline, &l, err);
    if (rc == OK)
        rc = advertise(b, l, c, t, deadline, err);
    if (rc == OK)
        rc = bytes.size < BULKY_BYTES ? send_message(l, t, bytes, clear, err)
                                      : send_bulky(b, c, t, bytes, clear, deadline, err);
    lane_release(l);
    return rc;
}

/* A call would prove more than a WebSocket ping, but a stuck one would block the next command. */
status bridge_ping(ros_link *link, call *c, nanos deadline, error *err)
{
    bridge *b = (bridge *)link;
    lane *l = NULL;
    pthread_mutex_lock(&b->adverts.lock);
    if (b->adverts.lane)
        l = lane_retain(b->adverts.lane); /* even if lost: the caller must hear of that, once */
    pthread_mutex_unlock(&b->adverts.lock);
    status rc = l ? OK : lane_take(&b->pool, c, NULL, deadline, &l, err);
    if (rc == OK)
        rc = lane_ping(l, c, deadline, err);
    lane_release(l);
    if (rc == ERR_LINK_LOST)
        lane_release(current_lane(b));
    return rc;
}

void bridge_drop(ros_link *link)
{
    bridge *b = (bridge *)link;
    char service[ROS_NAME_MAX];
    request last = {.service = rosapi_name(b, "get_time", service), .probe = true};
    lock_adverts(b);
    pool_give_up(&b->pool, b->adverts.lane, last);
    pthread_mutex_unlock(&b->adverts.lock);
    lane_release(current_lane(b)); /* forgets it, so that the next ping opens a fresh one */
}

typedef struct census {
    bridge *bridge;
    call *call;
    const char *topic;
    nanos deadline;
    topic_peers *out;
} census;

/* Counts the subscribers (index 0) or the publishers (1), or leaves the count at -1. */
static void count_nodes(void *context, size_t index)
{
    const census *job = context;
    const char *role = index ? "publishers" : "subscribers";
    int *count = index ? &job->out->publishers : &job->out->subscribers;
    char node[ROS_NAME_MAX];
    answer a = {0};
    error ignored;
    if (ask_rosapi(job->bridge, job->call, role, "topic", job->topic, job->deadline, &a,
                   &ignored) == OK)
        *count = 0;
    for (value_walk w = value_items(value_get(a.root, role)); value_next(&w);) {
        if (node_is_bridge(value_text(w.item, node, sizeof node)))
            continue;
        ++*count;
        if (index)
            memcpy(job->out->publisher, node, sizeof node);
    }
    answer_free(&a);
}

status bridge_peers(ros_link *link, call *c, const resolved_name *t, nanos deadline,
                    topic_peers *out, error *err)
{
    bridge *b = (bridge *)link;
    *out = (topic_peers){.subscribers = -1, .publishers = -1};
    status rc = bridge_ping(link, c, deadline, err);
    if (rc != OK)
        return rc;
    census job = {b, c, t->name, optional_deadline(deadline), out};
    if (!name_is_hidden(t->name))
        run_side_by_side(2, 2, count_nodes, &job);
    lane *l = current_lane(b);
    if (l)
        lane_take_warning(l, out->warning, sizeof out->warning);
    lane_release(l);
    return OK;
}

bool advert_type(bridge *b, const char *topic, char type[ROS_NAME_MAX])
{
    lock_adverts(b);
    const advert *a = map_get(&b->adverts.by_topic, span_of(topic));
    if (a)
        memcpy(type, a->type_name, ROS_NAME_MAX);
    pthread_mutex_unlock(&b->adverts.lock);
    return a != NULL;
}

bool advert_withdraw_stray(bridge *b, const char *topic)
{
    lock_adverts(b);
    const advert *a = map_get(&b->adverts.by_topic, span_of(topic));
    bool stray = a && a->stray;
    if (stray)
        withdraw(b, topic);
    pthread_mutex_unlock(&b->adverts.lock);
    return stray;
}

void adverts_close(bridge *b)
{
    lane *l = b->adverts.lane;
    call c;
    error ignored;
    call_init(&c, NULL, NULL);
    if (l && lane_ping(l, &c, clock_now() + FROZEN_AFTER, &ignored) == OK)
        await_handled(b, l, &c, clock_now() + SECOND, &ignored);
    call_destroy(&c);
    map_free(&b->adverts.by_topic, free);
}
