#include "observe/robot_clock.h"

#include "observe/internal.h"

#include <stdlib.h>

#define CLOCK_TYPE "rosgraph_msgs/msg/Clock"
#define LISTEN_TIME (500 * MILLISECOND)
#define OFFSET_LIFE (10 * SECOND)
#define CLOCK_LIFE (20 * MILLISECOND)
/* A smaller offset is the message's travel time rather than a difference between the clocks. */
#define OFFSET_NOISE (50 * MILLISECOND)

enum { STAMPED_TOPICS_MAX = 4 };

static void record(robot_time *t, time_source source, nanos time)
{
    pthread_mutex_lock(&t->lock);
    t->source = source;
    t->value = time;
    t->measured = clock_now();
    pthread_mutex_unlock(&t->lock);
}

nanos robot_time_now(robot *r, time_source *source)
{
    robot_time *t = &r->time;
    pthread_mutex_lock(&t->lock);
    nanos now = t->source == TIME_CLOCK ? t->value : clock_wall() + t->value;
    if (source)
        *source = t->source;
    pthread_mutex_unlock(&t->lock);
    return now;
}

static bool on_clock(void *context, const sample *s)
{
    value root;
    error unreadable;
    if (sample_open(s, &root, &unreadable))
        return false;
    record(context, TIME_CLOCK, value_time(value_get(root, "clock")));
    return true;
}

/* ERR_TIMEOUT if /clock is silent. */
static status follow_clock(robot *r, call *c, bool wait, nanos deadline, inbox **feed, error *err)
{
    *feed = inbox_new(r);
    if (!*feed)
        return error_memory(err);
    feed_options options = {.newest = true, .filter = on_clock, .context = &r->time};
    status rc = inbox_watch(*feed, c, "/clock", CLOCK_TYPE, options, deadline, err);
    sample *first = NULL;
    if (rc == OK && wait)
        rc = inbox_next(*feed, c, clock_earlier(deadline, clock_now() + LISTEN_TIME), &first, err);
    sample_free(first);
    return rc;
}

/* Subscribes to a few small topics that are stamped as they are sent, and returns how many. */
static size_t watch_stamps(inbox *in, call *c, const graph *g, nanos deadline)
{
    static const char *const types[] = {"nav_msgs/msg/Odometry", "sensor_msgs/msg/JointState",
                                        "sensor_msgs/msg/Imu", "sensor_msgs/msg/LaserScan"};
    size_t watched = 0;
    inbox_use_graph(in, g);
    for (size_t k = 0; k < COUNT(types); k++) {
        for (size_t i = 0; i < g->counts[NAME_TOPIC] && watched < STAMPED_TOPICS_MAX; i++) {
            const graph_entry *topic = &g->entries[NAME_TOPIC][i];
            error ignored;
            if (strcmp(topic->type, types[k]) == 0)
                watched += inbox_watch(in, c, topic->name, topic->type, (feed_options){.limit = 8},
                                       deadline, &ignored) == OK;
        }
    }
    return watched;
}

/* ERR_TIMEOUT if no stamp came. */
static status measure_offset(robot *r, call *c, const graph *g, nanos deadline, error *err)
{
    inbox *in = inbox_new(r);
    if (!in)
        return error_memory(err);
    status rc = watch_stamps(in, c, g, deadline) ? OK : ERR_TIMEOUT;
    deadline = clock_earlier(deadline, clock_now() + LISTEN_TIME);
    nanos stamp = 0;
    sample *s = NULL;
    while (rc == OK && !stamp && (rc = inbox_next(in, c, deadline, &s, err)) == OK) {
        value root;
        if (!s->latched && sample_open(s, &root, err) == OK)
            stamp = value_time(value_get(root, "header.stamp"));
        nanos offset = stamp - sample_wall_time(s);
        if (stamp)
            record(&r->time, TIME_STAMPS, llabs(offset) < OFFSET_NOISE ? 0 : offset);
        sample_free(s);
    }
    inbox_free(in);
    return rc;
}

static status measure(robot *r, call *c, bool had_clock, nanos deadline, inbox **feed, error *err)
{
    graph *g = NULL;
    status rc = robot_graph(r, c, GRAPH_TOPICS, NULL, deadline, &g, err);
    if (ends_the_call(rc))
        return rc;
    rc = ERR_TIMEOUT;
    if (!g || graph_find(g, NAME_TOPIC, "/clock")) {
        rc = follow_clock(r, c, true, deadline, feed, err);
        /* A simulation that is paused still has its time. */
        if (rc == ERR_TIMEOUT && had_clock)
            rc = OK;
    }
    if (rc) {
        inbox_free(*feed);
        *feed = NULL;
    }
    if (rc && !ends_the_call(rc) && g)
        rc = measure_offset(r, c, g, deadline, err);
    graph_release(g);
    if (rc == OK || ends_the_call(rc))
        return rc;
    record(&r->time, TIME_OURS, 0);
    return OK;
}

status robot_time_follow(robot *r, call *c, nanos deadline, inbox **feed, error *err)
{
    robot_time *t = &r->time;
    pthread_mutex_lock(&t->lock);
    bool has_clock = t->source == TIME_CLOCK;
    bool fresh = t->measured && clock_now() - t->measured < (has_clock ? CLOCK_LIFE : OFFSET_LIFE);
    pthread_mutex_unlock(&t->lock);
    *feed = NULL;
    if (!fresh)
        return measure(r, c, has_clock, deadline, feed, err);
    status rc = has_clock ? follow_clock(r, c, false, deadline, feed, err) : OK;
    if (rc) {
        inbox_free(*feed);
        *feed = NULL;
    }
    return rc;
}
