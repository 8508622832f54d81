#include "diagnose/record.h"

#include "base/text.h"
#include "ros/velocity.h"

#include <math.h>
#include <stdio.h>

/* Where a link does not mark history, what comes later than this after subscribing is news. */
#define HISTORY_TIME (500 * MILLISECOND)
#define MISSION_LENGTH (1800 * SECOND)

/* A simulation's pace changes, so in a long window only recent stamps tell how fresh data is. */
#define FRESHEST_LIFE (10 * SECOND)
/* A shorter pause does not end an interval of motion. */
#define MOTION_PAUSE (500 * MILLISECOND)

enum { VOTES_MAX = 64, CHANGES_MAX = 4096 };

static void note_time(watch *w, sighting now)
{
    if (w->count++ == 0)
        w->first = w->freshest = now;
    else if (now.received - w->last.received > w->gap.to - w->gap.from)
        w->gap = (interval){w->last.received, now.received};
    if (now.stamp - now.received > w->freshest.stamp - w->freshest.received ||
        now.received - w->freshest.received > FRESHEST_LIFE)
        w->freshest = now;
    w->last = now;
}

static void note_motion(observations *o, watch *w, nanos received)
{
    interval *last = w->motion.size ? (interval *)(w->motion.data + w->motion.size) - 1 : NULL;
    if (last && received - last->to <= MOTION_PAUSE)
        last->to = received;
    else
        buf_add(&w->motion, &(interval){received, received}, sizeof(interval));
    o->memory.failed |= w->motion.failed;
}

static void note_zone(watch *w, value root, nanos received)
{
    enum { STOP = 1 };
    int64_t action = value_int(value_get(root, "action_type"));
    w->stops += action == STOP && !w->stopped;
    w->stopped = action == STOP;
    if (action) {
        value_text(value_get(root, "polygon_name"), w->zone, sizeof w->zone);
        w->zone_since = received;
        w->zone_until = NEVER;
    } else {
        w->zone_until = clock_earlier(w->zone_until, received);
    }
}

/* Comes before note_time, so that `last` is still the message before. */
static void note_speed(watch *w, double linear, double angular, bool moving, nanos received)
{
    w->switches += w->count && moving != (w->moving && w->last_moving == w->last.received);
    w->linear = fmax(w->linear, linear);
    w->angular = fmax(w->angular, angular);
    if (moving && w->moving++ == 0)
        w->first_moving = received;
    if (moving)
        w->last_moving = received;
}

/* The item under a key, made if it is new and there is room; `*name` is the key's lasting copy. */
static void *item_for(observations *o, map *m, const char *key, size_t size, size_t most,
                      const char **name)
{
    bool has_room = m->count < most || map_get(m, span_of(key));
    map_entry *entry = has_room ? map_put(m, span_of(key)) : NULL;
    o->memory.failed |= has_room && !entry;
    o->dropped += !has_room;
    if (!entry)
        return NULL;
    if (!entry->value)
        entry->value = arena_alloc(&o->memory, 1, size);
    *name = entry->key;
    return entry->value;
}

static void note_joints(observations *o, const watch *w, value root)
{
    value_walk positions = value_items(value_get(root, "position"));
    for (value_walk names = value_items(value_get(root, "name")); value_next(&names);) {
        char name[ROS_NAME_MAX], key[2 * ROS_NAME_MAX];
        const char *kept = NULL;
        snprintf(key, sizeof key, "%s %s", w->name, value_text(names.item, name, sizeof name));
        joint_reading *joint = item_for(o, &o->joints, key, sizeof *joint, JOINTS_MAX, &kept);
        bool has_position = value_next(&positions);
        if (joint)
            *joint = (joint_reading){kept + strlen(w->name) + 1, w->name, has_position,
                                     has_position ? value_number(positions.item) : 0};
    }
}

static void note_sensor(observations *o, watch *w, value root, nanos received)
{
    char frame[ROS_NAME_MAX];
    odometry place;
    if (!w->frame) {
        value_text(value_get(root, "header.frame_id"), frame, sizeof frame);
        w->frame = arena_copy(&o->memory, span_of(frame));
    }
    if (odometry_is_type(w->type) && odometry_read(root, &place)) {
        travel_add(&w->journey, place, received);
        if (travel_judge(&w->journey, w->since, received).state == REST_MOVING) {
            w->moved = true;
            note_motion(o, w, received);
        }
        w->linear = fmax(w->linear, place.linear);
        w->angular = fmax(w->angular, place.angular);
    }
    if (o->focus == FOCUS_ARM && strcmp(w->type, JOINTS_TYPE) == 0)
        note_joints(o, w, root);
}

static void note_components(observations *o, value root, nanos received)
{
    for (value_walk w = value_items(value_get(root, "status")); value_next(&w);) {
        char name[ROS_NAME_MAX];
        const char *kept = NULL;
        value_text(value_get(w.item, "name"), name, sizeof name);
        component_status *part =
            item_for(o, &o->components, name, sizeof *part, COMPONENTS_MAX, &kept);
        int level = (uint8_t)value_int(value_get(w.item, "level"));
        /* Of the past, a fault that has gone is news too. */
        if (!part || (o->link.past && part->level &&
                      (!level || level == part->level || part->level == LEVEL_ERROR)))
            continue;
        part->name = kept;
        part->level = level;
        part->received = received;
        value_text(value_get(w.item, "message"), part->message, sizeof part->message);
    }
}

static void note_goals(observations *o, watch *w, value root, const sample *s)
{
    const listed_goal *latest = seen_latest_goal(w);
    listed_goal before = latest ? *latest : (listed_goal){0};
    bool news = !s->latched && (latest || s->received - w->since > HISTORY_TIME);
    action_read_status(root, &w->goals);
    latest = seen_latest_goal(w);
    if (news && latest && w->changes.size < CHANGES_MAX * sizeof(goal_change) &&
        (latest->status != before.status || memcmp(&latest->id, &before.id, sizeof before.id) != 0))
        buf_add(&w->changes, &(goal_change){latest->id, latest->status, s->received},
                sizeof(goal_change));
    o->memory.failed |= w->goals.failed || w->changes.failed;
}

static void note_content(observations *o, watch *w, const sample *s, value root)
{
    error ignored;
    if (w->role == WATCH_SENSOR) {
        note_sensor(o, w, root, s->received);
    } else if (w->role == WATCH_COMMAND && !s->latched) {
        speeds asked = velocity_read(w->type, root);
        note_speed(w, asked.linear, asked.angular, asked.moving, s->received);
        if (asked.moving)
            note_motion(o, w, s->received);
    } else if (w->role == WATCH_MONITOR) {
        note_zone(w, root, s->received);
    } else if (w->role == WATCH_LOG) {
        o->memory.failed |= logbook_add(&o->log, root, s->received, &ignored) != OK;
        sighting line = {log_stamp(root), s->received};
        if (!o->logged.stamp || line.stamp - line.received > o->logged.stamp - o->logged.received)
            o->logged = line;
    } else if (w->role == WATCH_DIAGNOSTICS) {
        note_components(o, root, s->received);
    } else if (w->role == WATCH_GOALS) {
        note_goals(o, w, root, s);
    }
}

void record_sample(observations *o, watch *w, sample *s)
{
    value root = {0};
    error unreadable;
    if (w->tf) {
        tf_add_sample(w->tf, s, w->role == WATCH_TF_STATIC);
    } else if (w->role != WATCH_NAMED && sample_open(s, &root, &unreadable) == OK) {
        note_content(o, w, s, root);
    } else if (w->role != WATCH_NAMED && !w->failure) {
        w->failure = arena_copy(&o->memory, span_of(unreadable.text));
    }
    value stamp = value_get(root, w->role == WATCH_CLOCK ? "clock" : "header.stamp");
    if (s->latched)
        w->latched++;
    else
        note_time(w, (sighting){value_time(stamp), s->received});
    if (!s->latched && s->sent > 0 && w->role != WATCH_LOG)
        o->sent = (sighting){s->sent, s->received};
    if (w->role == WATCH_MONITOR || w->role == WATCH_MODEL || w->role == WATCH_FEEDBACK) {
        sample_free(w->latest);
        w->latest = s;
    } else {
        sample_free(s);
    }
}

/* What each stream that is stamped as it goes says of the time. */
static size_t gather_votes(const observations *o, sighting votes[VOTES_MAX])
{
    size_t count = 0;
    for (const watch *w = NULL; count < VOTES_MAX && (w = seen_next(o, WATCH_SENSOR, w));)
        if (w->count > 1 && w->last.stamp > w->first.stamp)
            votes[count++] = w->freshest;
    for (const watch *w = NULL; (w = seen_next(o, WATCH_TF, w));) {
        for (size_t i = 0; i < tf_count(w->tf) && count < VOTES_MAX; i++) {
            const tf_frame *frame = tf_at(w->tf, i);
            if (frame->count > 1 && !frame->is_static && stamp_kind_of(frame->stamp) != STAMP_UNSET)
                votes[count++] = (sighting){frame->stamp, frame->received};
        }
    }
    return count;
}

static nanos offset_of(const observations *o, sighting s)
{
    return stamp_offset(s.stamp, s.received + o->wall);
}

static bool follows_clock(observations *o, const sighting *votes, size_t count)
{
    const watch *clock = seen_next(o, WATCH_CLOCK, NULL);
    if (!clock || clock->last.stamp <= clock->first.stamp || seen_rate(clock) == 0)
        return false;
    double rate = (double)(clock->last.stamp - clock->first.stamp) /
                  (double)(clock->last.received - clock->first.received);
    o->time = (timebase){true, clock, .rate = fmin(rate, 1000)};
    for (size_t i = 0; i < count; i++)
        if (fabs(seen_lag(o, votes[i])) < 10 * fmax(1, rate))
            return true;
    return count == 0;
}

static void find_time(observations *o)
{
    sighting votes[VOTES_MAX + 1];
    size_t count = gather_votes(o, votes);
    if (!follows_clock(o, votes, count)) {
        if (o->sent.stamp)
            votes[count++] = o->sent;
        nanos offsets[COUNT(votes)];
        for (size_t i = 0; i < count; i++)
            offsets[i] = offset_of(o, votes[i]);
        o->time = (timebase){count > 0, .rate = 1, .offset = stamp_offset_of_most(offsets, count)};
    }
    o->time.wall_offset = o->sent.stamp ? offset_of(o, o->sent) : o->time.offset;
    /* A recorder may be on simulated time, and the log never is. */
    if (o->link.past && !o->sent.stamp && o->logged.stamp) {
        nanos offset = offset_of(o, o->logged);
        bool same_kind = stamp_kind_of(o->logged.stamp) == stamp_kind_of(o->start + o->wall);
        o->time.wall_offset = !same_kind ? offset : o->time.clock ? 0 : o->time.offset;
    }
}

/* The newest goal, unless it is a step of a mission that began before it. */
static void find_goal(observations *o)
{
    nanos best = INT64_MIN;
    for (const watch *w = NULL; (w = seen_next(o, WATCH_GOALS, w));) {
        const listed_goal *latest = seen_latest_goal(w);
        if (o->focus == FOCUS_GOAL && o->name) {
            if (strcmp(w->entry->name, o->name) == 0)
                o->goals = w;
            continue;
        }
        nanos head_start = name_is_step(w->entry->name) ? 0 : MISSION_LENGTH;
        if (latest && latest->accepted + head_start > best) {
            best = latest->accepted + head_start;
            o->goals = w;
        }
    }
    const listed_goal *latest = o->goals ? seen_latest_goal(o->goals) : NULL;
    if (!latest)
        return;
    o->goal = (goal_report){.id = latest->id, .status = latest->status};
    o->goal.over = latest->status >= GOAL_SUCCEEDED;
    text_copy(o->goal.action, sizeof o->goal.action, span_of(o->goals->entry->name));
}

void record_finish(observations *o)
{
    find_time(o);
    find_goal(o);
}
