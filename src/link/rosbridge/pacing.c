#include "link/rosbridge/pacing.h"

#define FIRST_INTERVAL (100 * MILLISECOND)
#define LEAST_INTERVAL (10 * MILLISECOND)
#define JITTER (50 * MILLISECOND)    /* a ping that is no later than this shows no backlog */
#define LATE_TIME (30 * MILLISECOND) /* the burst that follows a stall is over sooner */
/* Other traffic holds pings up too, and skipping ever more would not cure that. */
#define LONGEST_FOR_PINGS (200 * MILLISECOND)
#define CALM_TIME SECOND /* each change costs a line in the robot's log */

pacer pacer_start(bool may_be_long)
{
    return (pacer){.interval = may_be_long ? FIRST_INTERVAL : 0};
}

static nanos longer(nanos a, nanos b)
{
    return a > b ? a : b;
}

/* Leaves a third of the network free. The median passes over one lost packet or one late read. */
static nanos need_by_transfer(pacer *p, nanos transfer)
{
    nanos *t = p->transfers;
    if (p->count == 0)
        t[1] = t[2] = transfer;
    t[p->count++ % 3] = transfer;
    return longer(clock_earlier(t[0], t[1]), clock_earlier(longer(t[0], t[1]), t[2])) * 3 / 2;
}

/* A backlog arrives as fast as the network carries it. At half that rate, it drains. */
static nanos need_by_backlog(pacer *p, nanos now, nanos overdue)
{
    if (overdue <= JITTER || !p->late_since) {
        p->late_since = overdue > JITTER ? now : 0;
        p->late_count = 0;
        return 0;
    }
    if (++p->late_count < 2 || now - p->late_since < LATE_TIME)
        return 0;
    nanos spacing = (now - p->late_since) / p->late_count;
    return longer(LEAST_INTERVAL, clock_earlier(2 * spacing, LONGEST_FOR_PINGS));
}

bool pacer_note(pacer *p, nanos now, nanos transfer, nanos overdue)
{
    nanos before = p->interval;
    bool first = p->count == 0;
    nanos need = longer(need_by_transfer(p, transfer), need_by_backlog(p, now, overdue));
    if (first || need > before + before / 8)
        p->interval = need;
    else if (need < before * 2 / 3 && now - p->needed > CALM_TIME)
        p->interval = longer(need, before / 2);
    if (p->interval < LEAST_INTERVAL)
        p->interval = 0;
    if (p->interval != before || need >= before * 2 / 3)
        p->needed = now;
    return p->interval != before;
}
