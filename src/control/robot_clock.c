#include "control/robot_clock.h"

#include "control/base_odometry.h"
#include "ros/robot_time.h"

#define LISTEN_TIME (500 * MILLISECOND)
#define OFFSET_LIFE (10 * SECOND)
#define CLOCK_LIFE (20 * MILLISECOND)
/* /clock is published at 10 Hz or more, so a longer silence is a pause or a lost link. */
#define CLOCK_SILENCE (150 * MILLISECOND)

/* Whose stamps to believe, the best first. Sensors often stamp by a clock of their own. */
enum { FROM_BASE, FROM_JOINTS, FROM_SENSORS, STAMP_KINDS };

typedef struct stamps {
    size_t watched, heard;
    nanos first;
    nanos offset; /* the largest, which is that of the message that was delayed least */
    bool advances;
} stamps;

void robot_clock_init(robot_clock *clock, robot *r, const char *command_topic)
{
    *clock = (robot_clock){r, command_topic, .lock = PTHREAD_MUTEX_INITIALIZER};
}

clock_reading robot_clock_get(robot_clock *clock)
{
    pthread_mutex_lock(&clock->lock);
    clock_reading reading = clock->reading;
    pthread_mutex_unlock(&clock->lock);
    return reading;
}

void robot_clock_set(robot_clock *clock, clock_reading reading)
{
    pthread_mutex_lock(&clock->lock);
    clock->reading = reading;
    pthread_mutex_unlock(&clock->lock);
}

nanos robot_clock_now(robot_clock *clock)
{
    clock_reading r = robot_clock_get(clock);
    return r.source == TIME_CLOCK ? r.value : clock_wall() + r.value;
}

nanos robot_clock_guess(robot_clock *clock)
{
    clock_reading r = robot_clock_get(clock);
    nanos age = clock_now() - r.measured;
    return r.source == TIME_CLOCK && age > CLOCK_SILENCE ? r.value + age : robot_clock_now(clock);
}

static bool on_clock(void *context, const sample *s)
{
    value root;
    error unreadable;
    if (sample_open(s, &root, &unreadable))
        return false;
    robot_clock_set(context,
                    (clock_reading){TIME_CLOCK, value_time(value_get(root, "clock")), s->received});
    return true;
}

/* Subscribes to /clock and, with `wait`, waits for a tick. ERR_TIMEOUT if none comes. */
static status follow_ticks(robot_clock *clock, call *c, bool wait, nanos deadline, inbox **feed,
                           error *err)
{
    if (!(*feed = inbox_new(clock->robot)))
        return error_memory(err);
    feed_options options = {.newest = true, .current = true, .filter = on_clock, .context = clock};
    status rc = inbox_watch(*feed, c, "/clock", "rosgraph_msgs/msg/Clock", options, deadline, err);
    sample *first = NULL;
    /* A bridge may hand out old ticks first. They have all come by the end of a round trip. */
    if (rc == OK && wait && (rc = inbox_catch_up(*feed, c, deadline - clock_now(), err)) == OK)
        rc = inbox_next(*feed, c, clock_earlier(deadline, clock_now() + LISTEN_TIME), &first, err);
    sample_free(first);
    return rc;
}

static int kind_of_stamps(const graph_entry *topic, const char *base)
{
    if (strcmp(topic->name, base) == 0 && strcmp(topic->type, "nav_msgs/msg/Odometry") == 0)
        return FROM_BASE;
    if (strcmp(topic->type, "sensor_msgs/msg/JointState") == 0)
        return FROM_JOINTS;
    bool sensor = strcmp(topic->type, "sensor_msgs/msg/Imu") == 0 ||
                  strcmp(topic->type, "sensor_msgs/msg/LaserScan") == 0;
    return sensor ? FROM_SENSORS : STAMP_KINDS;
}

/* Subscribes to one topic of each kind, and none that is another robot's. */
static void watch_stamps(robot_clock *clock, inbox *in, call *c, const graph *g, nanos deadline,
                         stamps seen[STAMP_KINDS])
{
    char base[ROS_NAME_MAX];
    error ignored;
    base_find_odometry(clock->robot, c, g, clock->topic, deadline, base);
    inbox_use_graph(in, g);
    for (size_t i = 0; i < g->counts[NAME_TOPIC]; i++) {
        const graph_entry *topic = &g->entries[NAME_TOPIC][i];
        int kind = kind_of_stamps(topic, base);
        if (kind < STAMP_KINDS && !seen[kind].watched &&
            odometry_goes_with(topic->name, clock->topic))
            seen[kind].watched =
                inbox_watch(in, c, topic->name, topic->type, (feed_options){kind, .limit = 32},
                            deadline, &ignored) == OK;
    }
}

static void note_stamp(stamps *seen, const sample *s)
{
    value root;
    error unreadable;
    nanos stamp = s->latched || sample_open(s, &root, &unreadable) ? 0 : stamp_of_message(root);
    if (!stamp || (s->tag == FROM_SENSORS && stamp_kind_of(stamp) != STAMP_WALL))
        return;
    nanos offset = stamp_offset(stamp, sample_wall_time(s));
    if (!seen->heard++)
        *seen = (stamps){seen->watched, 1, stamp, .offset = offset};
    seen->offset = offset > seen->offset ? offset : seen->offset;
    seen->advances |= stamp != seen->first;
}

/* The best stamps so far. With `settled`, NULL unless no better ones can come. */
static const stamps *choose_stamps(const stamps seen[STAMP_KINDS], bool settled)
{
    for (const stamps *s = seen; s < seen + STAMP_KINDS; s++) {
        /* One stamp that is repeated comes from a driver that has hung. */
        if (s->advances || (s->heard == 1 && (!settled || !stamp_offset_beyond_travel(s->offset))))
            return s;
        if (settled && s->watched)
            return NULL;
    }
    return NULL;
}

static status measure_offset(robot_clock *clock, call *c, const graph *g, nanos deadline,
                             error *err)
{
    inbox *in = inbox_new(clock->robot);
    if (!in)
        return error_memory(err);
    stamps seen[STAMP_KINDS] = {0};
    watch_stamps(clock, in, c, g, deadline, seen);
    nanos asked = clock_now();
    status rc = robot_ping(clock->robot, c, deadline, err);
    nanos one_way = (clock_now() - asked) / 2;
    deadline = clock_earlier(deadline, clock_now() + LISTEN_TIME + one_way);
    bool any = seen[FROM_BASE].watched || seen[FROM_JOINTS].watched || seen[FROM_SENSORS].watched;
    for (sample *s; rc == OK && any && !choose_stamps(seen, true) &&
                    (rc = inbox_next(in, c, deadline, &s, err)) == OK;
         sample_free(s))
        note_stamp(&seen[s->tag], s);
    inbox_free(in);
    if (ends_the_call(rc))
        return rc;
    const stamps *best = choose_stamps(seen, false);
    nanos offset = best ? best->offset + one_way : 0;
    robot_clock_set(clock, (clock_reading){best ? TIME_STAMPS : TIME_OURS,
                                           stamp_offset_beyond_travel(offset), clock_now()});
    return OK;
}

static status measure(robot_clock *clock, call *c, nanos deadline, inbox **feed, error *err)
{
    graph *g = NULL;
    status rc = robot_graph(clock->robot, c, GRAPH_TOPICS, NULL, deadline, &g, err);
    if (ends_the_call(rc))
        return rc;
    if (!g || graph_find(g, NAME_TOPIC, "/clock")) {
        rc = follow_ticks(clock, c, true, deadline, feed, err);
        /* A simulation that is paused still has its time. */
        if (rc == ERR_TIMEOUT && robot_clock_get(clock).source == TIME_CLOCK)
            rc = OK;
        if (rc) {
            inbox_free(*feed);
            *feed = NULL;
        }
    }
    if (!*feed && !ends_the_call(rc))
        rc = g ? measure_offset(clock, c, g, deadline, err) : OK;
    graph_release(g);
    return rc;
}

status robot_clock_follow(robot_clock *clock, call *c, nanos deadline, inbox **feed, error *err)
{
    clock_reading r = robot_clock_get(clock);
    *feed = NULL;
    if (!r.measured ||
        clock_now() - r.measured > (r.source == TIME_CLOCK ? CLOCK_LIFE : OFFSET_LIFE))
        return measure(clock, c, deadline, feed, err);
    if (r.source == TIME_CLOCK)
        robot_clock_keep(clock, c, deadline, feed);
    return OK;
}

void robot_clock_keep(robot_clock *clock, call *c, nanos deadline, inbox **feed)
{
    error unfollowed;
    if (follow_ticks(clock, c, false, deadline, feed, &unfollowed)) {
        inbox_free(*feed);
        *feed = NULL;
    }
}
