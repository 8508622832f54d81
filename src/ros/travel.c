#include "ros/travel.h"

#include <math.h>
#include <stdlib.h>

/* The path is summed in straight legs, so that jitter is no distance. A bend ends a leg early. */
#define LEG_TIME SECOND
#define LEG_LONG 0.25
#define LEG_SHORT 0.02
#define LEG_BEND 0.1

/* A step is a jump if it is more than twice what the speed explains, plus this much. */
#define SLACK_LINEAR 0.02
#define SLACK_ANGULAR 0.05
/* For odometry that states no speed, when the command is unknown too. */
#define USUAL_LINEAR 1.0
#define USUAL_ANGULAR 2.0
/* Messages come in bursts, and some drivers repeat a pose until they have a new one. */
#define STEP_TIME_LEAST (100 * MILLISECOND)
#define REPEAT_TIME_MOST (250 * MILLISECOND)
/* A track that is this far behind the newest has ended. */
#define TRACK_LIFE (500 * MILLISECOND)

static double between(odometry a, odometry b)
{
    return hypot(hypot(a.x - b.x, a.y - b.y), a.z - b.z);
}

static double turned(odometry from, odometry to)
{
    return remainder(to.yaw - from.yaw, 2 * M_PI);
}

static nanos longer(nanos a, nanos b)
{
    return a > b ? a : b;
}

/* The step from a track to a reading, as a share of the largest that is believable. */
static double strain(const travel *t, const track *k, odometry now, nanos received)
{
    nanos gap = received - k->heard;
    /* After a stall the messages arrive together, and only their stamps show the time between. */
    if (now.stamp && k->last.stamp && llabs(now.stamp - k->last.stamp) < REST_FRESH)
        gap = longer(gap, now.stamp - k->last.stamp);
    gap = longer(gap, clock_earlier(received - k->changed, REPEAT_TIME_MOST));
    double seconds = clock_seconds(longer(gap, STEP_TIME_LEAST));
    double linear = fmax(fmax(now.linear, k->last.linear), t->commanded_linear);
    double angular = fmax(fmax(now.angular, k->last.angular), t->commanded_angular);
    if (!speeds_show_motion(linear, angular)) {
        linear = USUAL_LINEAR;
        angular = USUAL_ANGULAR;
    }
    return fmax(between(k->last, now) / (2 * linear * seconds + SLACK_LINEAR),
                fabs(turned(k->last, now)) / (2 * angular * seconds + SLACK_ANGULAR));
}

/* Both the speed that the base states and the change of its pose must be nil. */
static void judge_stride(track *k, odometry now, nanos received)
{
    nanos stride = received - k->stride_began;
    rest_verdict seen = {REST_MOVING, fmax(now.linear, 0), fmax(now.angular, 0)};
    if (stride >= REST_STRIDE) {
        seen.speed = fmax(seen.speed, between(k->stride_start, now) / clock_seconds(stride));
        seen.turning =
            fmax(seen.turning, fabs(turned(k->stride_start, now)) / clock_seconds(stride));
    }
    if (!speeds_show_motion(seen.speed, seen.turning)) {
        if (stride < REST_STRIDE || !stamp_is_news(now.stamp, k->stride_start.stamp))
            return;
        seen.state = REST_STILL;
    }
    k->verdict = seen;
    k->judged = seen.state == REST_STILL ? k->stride_began : received;
    k->stride_start = now;
    k->stride_began = received;
}

static void extend(track *k, odometry now, nanos received)
{
    double leg = between(k->leg_start, now);
    if (between(k->last, now) > 0 || now.yaw != k->last.yaw)
        k->changed = received;
    k->angle += turned(k->last, now);
    k->distance = k->to_leg + leg;
    k->last = now;
    k->heard = received;
    bool bent = leg >= LEG_SHORT && fabs(turned(k->leg_start, now)) >= LEG_BEND;
    if (bent || (leg >= LEG_LONG && received - k->leg_began >= LEG_TIME)) {
        k->leg_began = received;
        k->leg_start = now;
        k->to_leg = k->distance;
    }
    judge_stride(k, now, received);
}

/* The track that a reading continues, or track_count for none. */
static size_t find_track(const travel *t, odometry now, nanos received)
{
    size_t best = t->track_count;
    double least = 1;
    for (size_t i = 0; i < t->track_count; i++) {
        double share = strain(t, &t->tracks[i], now, received);
        if (share < least) {
            best = i;
            least = share;
        }
    }
    return best;
}

static double apart(odometry a, odometry b)
{
    return fmax(between(a, b) / SLACK_LINEAR, fabs(turned(a, b)) / SLACK_ANGULAR);
}

/* Two publishers whose poses are close pass for one track, until that is seen to go to and fro. */
static bool goes_back(const travel *t, odometry now)
{
    double step = apart(t->tracks[0].last, now);
    return t->readings > 1 && step > 1 && apart(t->before, now) < step / 2;
}

/* After a jump nothing tells which track is the base's, so all count on from the total. */
static size_t start_track(travel *t, odometry from, nanos received)
{
    t->jumps += t->readings > 0;
    t->track_count += t->track_count < TRACKS_MAX;
    t->tracks[t->track_count - 1] =
        (track){from, from, from, received, received, received, .stride_began = received};
    for (track *k = t->tracks; k < t->tracks + t->track_count; k++) {
        k->to_leg += t->distance - k->distance;
        k->distance = t->distance;
        k->angle = t->angle;
    }
    return t->track_count - 1;
}

void travel_add(travel *t, odometry now, nanos received)
{
    while (t->track_count > 1 &&
           t->tracks[0].heard - t->tracks[t->track_count - 1].heard > TRACK_LIFE)
        t->track_count--;
    size_t index = find_track(t, now, received);
    bool stray = index == t->track_count;
    t->jumps_in_a_row = stray && t->readings ? t->jumps_in_a_row + 1 : 0;
    if (stray || (index == 0 && goes_back(t, now)))
        index = start_track(t, stray ? now : t->before, received);
    track k = t->tracks[index];
    t->before = k.last;
    extend(&k, now, received);
    /* After a short jump backwards, the base passes the old track's end, and may take that up. */
    if (index > 0 && k.distance < t->distance - 2 * SLACK_LINEAR) {
        k.to_leg += t->distance - k.distance;
        k.distance = t->distance;
    }
    memmove(t->tracks + 1, t->tracks, index * sizeof k);
    t->tracks[0] = k;

    t->readings++;
    t->last = now;
    t->distance = fmax(t->distance, k.distance);
    t->angle = k.angle;
    for (const track *other = t->tracks + 1; other < t->tracks + t->track_count; other++)
        t->angle = fabs(other->angle) > fabs(t->angle) ? other->angle : t->angle;
}

rest_verdict travel_judge(const travel *t, nanos since, nanos now)
{
    rest_verdict all = {.state = t->track_count ? REST_STILL : REST_UNKNOWN};
    for (const track *k = t->tracks; k < t->tracks + t->track_count; k++) {
        bool fresh = k->judged >= since && now - k->stride_began <= REST_FRESH;
        all.state = rest_of_both(all.state, fresh ? k->verdict.state : REST_UNKNOWN);
        all.speed = fmax(all.speed, fresh ? k->verdict.speed : 0);
        all.turning = fmax(all.turning, fresh ? k->verdict.turning : 0);
    }
    return all;
}
