/*
 * After a frozen router, an rmw_zenoh node can hang for a minute while it stays listed. It then
 * drops what it was sent, and joins anew. So a subscriber that joins is owed the zero again. A
 * quick rejoining may not show, so one more zero follows the longest hang.
 */
#include "control/motion_lane.h"

#include "observe/inbox.h"

#define WATCH_PERIOD (500 * MILLISECOND)
#define LISTEN_TIME (500 * MILLISECOND)
/* Just over the wait_before_close of rmw_zenoh's stock configuration. */
#define HANG_TIME (65 * SECOND)

/* Whether a node that hung at an outage has had its time. Under the lock. */
static bool take_repeat(lane *l)
{
    nanos now = clock_now(), latest = l->watch_ends - REDISCOVERY_TIME + HANG_TIME;
    if (!l->repeat_due || now < l->repeat_due)
        return false;
    l->repeat_due = latest > now ? latest : 0;
    return true;
}

/* Whoever commands the topic now has replaced our last command, and a zero would only jolt them. */
static bool is_commanded(const lane *l)
{
    call *c = &lane_writes(l)->background;
    nanos deadline = clock_now() + LISTEN_TIME;
    inbox *in = inbox_new(l->robot);
    error silent;
    bool heard = false;
    status rc =
        in ? inbox_subscribe(in, c, &l->topic, (feed_options){0}, deadline, &silent) : ERR_SYSTEM;
    for (sample *s; !rc && !heard && !(rc = inbox_next(in, c, deadline, &s, &silent));) {
        heard = !s->latched;
        sample_free(s);
    }
    inbox_free(in);
    return heard;
}

static void owe_again(lane *l)
{
    writes *w = lane_writes(l);
    error unsent;
    pthread_mutex_lock(&w->lock);
    bool owe = !l->owed;
    if (owe) {
        l->connection = 0; /* so that it is proven as on a new one */
        zero_owe(l, clock_now());
    }
    pthread_mutex_unlock(&w->lock);
    if (owe)
        zero_start_keeper(l, &unsent);
}

static void watch_for_rejoining(void *context)
{
    lane *l = context;
    writes *w = lane_writes(l);
    ros_link *link = l->robot->link;
    error err;
    nanos known_connection = 0;
    uint64_t known = 0;
    for (bool watched = true; watched;) {
        topic_peers who = {0};
        nanos deadline = clock_now() + ATTEMPT_TIME;
        status rc = link->control->peers(link, &w->background, &l->topic, deadline, &who, &err);
        nanos connection = connection_stamp(l->robot);
        bool joined =
            known_connection && (connection != known_connection || who.last_joined > known);
        if (rc == OK) {
            known_connection = connection;
            known = who.last_joined;
        }
        pthread_mutex_lock(&w->lock);
        bool owe = (take_repeat(l) || (rc == OK && who.last_joined && joined)) && !l->owed;
        watched = l->watched = clock_now() < l->watch_ends;
        pthread_mutex_unlock(&w->lock);
        if (owe && !is_commanded(l))
            owe_again(l);
        watched =
            watched && call_wait_until(&w->background, clock_now() + WATCH_PERIOD, &err) == OK;
    }
}

void zero_watch(lane *l)
{
    writes *w = lane_writes(l);
    link_info link;
    error unwatched;
    robot_get_link_info(l->robot, &link);
    pthread_mutex_lock(&w->lock);
    bool start = link.shows_joining && l->moved && !l->watched;
    l->watch_ends = clock_now() + REDISCOVERY_TIME;
    if (link.shows_joining && l->moved && !l->repeat_due)
        l->repeat_due = clock_now() + HANG_TIME;
    l->watched |= start;
    pthread_mutex_unlock(&w->lock);
    if (start)
        writes_spawn(w, watch_for_rejoining, l, &unwatched);
}
