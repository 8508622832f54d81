#include "link/rosbridge/latched.h"

#include "base/text.h"
#include "ros/latched_topics.h"

/* The bridge does not mark history. It comes in one burst, straight after subscribing. */
#define BURST_START (500 * MILLISECOND)
#define BURST_LENGTH (50 * MILLISECOND)
#define LOG_LIFE (60 * SECOND) /* the history reads the log for hours */
#define LIVE_GAP (250 * MILLISECOND)

enum { HISTORY_BYTES = 2 << 20, LIVE_COUNT = 3 };

latched_history latched_start(const char *topic)
{
    if (topic_keeps_many(topic))
        return (latched_history){.keeps = KEEP_ALL,
                                 .life = text_ends(topic, "/rosout") ? LOG_LIFE : 0};
    return (latched_history){.keeps = text_ends(topic, "/_action/status") ? KEEP_LAST : KEEP_BURST};
}

static void forget_oldest(latched_history *h)
{
    sample *oldest = h->oldest;
    h->oldest = oldest->next;
    h->bytes -= oldest->held;
    sample_free(oldest);
}

void latched_free(latched_history *h)
{
    while (h->oldest)
        forget_oldest(h);
}

void latched_note(latched_history *h, message m)
{
    nanos now = clock_now();
    bool in_burst =
        h->oldest ? now - h->oldest->received < BURST_LENGTH : now - h->started < BURST_START;
    if (m.bytes.size > HISTORY_BYTES / 2 || (h->keeps == KEEP_BURST && !in_burst))
        h->keeps = KEEP_NOTHING;
    h->streak = now - h->latest < LIVE_GAP ? h->streak + 1 : 0;
    h->latest = now;
    if (h->keeps == KEEP_NOTHING || h->keeps == KEEP_LAST)
        latched_free(h);
    sample *copy = h->keeps == KEEP_NOTHING ? NULL : sample_copy(m);
    if (!copy)
        return;
    *(h->oldest ? &h->newest->next : &h->oldest) = copy;
    h->newest = copy;
    h->bytes += copy->held;
    while (h->oldest != copy && h->bytes > HISTORY_BYTES)
        forget_oldest(h);
}

bool latched_is_complete(const latched_history *h)
{
    nanos now = clock_now();
    if (h->keeps == KEEP_NOTHING)
        return h->streak >= LIVE_COUNT && now - h->latest < LIVE_GAP;
    /* One old message may have been latched or not. Only the bridge knows. */
    bool lone = h->oldest && !h->oldest->next;
    return h->keeps != KEEP_BURST || !lone || now - h->latest < BURST_LENGTH;
}

void latched_replay(const latched_history *h, sample_sink sink)
{
    for (const sample *old = h->oldest; old; old = old->next) {
        if (h->life && clock_now() - old->received > h->life)
            continue;
        sample *copy = sample_copy(old->message);
        if (copy)
            copy->received = old->received;
        sink.sample(sink.context, copy);
    }
}
