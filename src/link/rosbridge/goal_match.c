#include "link/rosbridge/goal.h"

#define SECOND_GOAL_TIME (100 * MILLISECOND) /* for a second goal to appear beside the first */
#define LISTING_TIME (250 * MILLISECOND)     /* from a goal's feedback to its status */
#define LONGEST_ACCEPT_TIME (10 * SECOND)
/* A goal that appears later than this may follow the unreported rejection of ours. */
#define PROMPT_TIME SECOND

void match_note_arrival(goal_match *m, nanos now)
{
    if (m->arrived)
        return;
    m->arrived = now;
    /* What appeared while a large goal was still on its way is someone else's. */
    if (m->count && !m->accepted && now - m->appeared > SECOND_GOAL_TIME)
        m->count = 0;
    m->settled = now + (m->count ? SECOND_GOAL_TIME : LONGEST_ACCEPT_TIME);
}

void match_note_acceptance(goal_match *m, nanos now)
{
    m->accepted = true;
    match_note_arrival(m, now);
    if (!m->count)
        m->settled = clock_earlier(m->settled, now + LISTING_TIME);
}

static void note_new_goal(goal_match *m, goal_id id, bool expected, nanos now)
{
    if (now >= m->settled) {
        m->doubted |= !m->accepted && !expected;
    } else if (m->count++ == 0) {
        m->real = id;
        m->appeared = now;
        m->settled = m->arrived ? now + SECOND_GOAL_TIME : NEVER;
    }
}

bool match_note_list(goal_match *m, value list, bool expected, nanos now)
{
    buf items = {0};
    action_read_status(list, &items);
    const listed_goal *goals = (const listed_goal *)items.data;
    bool listed = false;
    for (size_t i = 0; i < items.size / sizeof *goals; i++) {
        const listed_goal *g = &goals[i];
        size_t before = m->seen.count;
        span key = {(const char *)&g->id, sizeof g->id};
        /* Once it is settled and proven, or in doubt, no new goal changes anything. */
        bool matters = !m->doubted && !(m->accepted && now >= m->settled);
        bool is_new = matters && map_put(&m->seen, key) && m->seen.count > before;
        /* The first list may be a latched one that came late. */
        if (is_new && m->sent && (m->has_list || g->status < GOAL_CANCELING))
            note_new_goal(m, g->id, expected, now);
        if (m->count && memcmp(&g->id, &m->real, sizeof g->id) == 0) {
            m->state = g->status;
            listed = true;
        }
    }
    m->has_list = true;
    buf_free(&items);
    return listed || m->count != 1 || m->doubted;
}

bool match_is_found(const goal_match *m, nanos now)
{
    return m->count == 1 && now >= m->settled &&
           (m->accepted || m->appeared - m->arrived <= PROMPT_TIME);
}
