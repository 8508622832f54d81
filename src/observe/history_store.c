/* The history's messages, and the limits of age and size on them. */
#include "base/text.h"
#include "observe/history_state.h"
#include "ros/latched_topics.h"

#include <stdlib.h>

/* What malloc and the list of pointers take for each message. */
enum { OVERHEAD = 32, SEARCH_DEPTH = 4096 };

static atomic_int running;

void history_count_running(int change)
{
    running += change;
}

static held_message **slots(const held_topic *t)
{
    return (held_message **)t->messages.data + t->first;
}

size_t held_count(const held_topic *t)
{
    return t->messages.size / sizeof(held_message *) - t->first;
}

const sample *held_at(const held_topic *t, size_t index)
{
    return &slots(t)[index]->sample;
}

held_topic *held_topic_for(history *h, const char *name, const char *type_name, held_role role)
{
    held_topic *t = map_get(&h->by_name, span_of(name));
    if (t || h->topic_count == HELD_TOPICS_MAX || !(t = calloc(1, sizeof *t)))
        return t;
    map_entry *entry = map_put(&h->by_name, span_of(name));
    if (!entry) {
        free(t);
        return NULL;
    }
    *t = (held_topic){h, role, .latched = topic_is_usually_latched(name)};
    text_copy(t->name, sizeof t->name, span_of(name));
    text_copy(t->resolved.name, sizeof t->resolved.name, span_of(name));
    text_copy(t->resolved.type_name, sizeof t->resolved.type_name, span_of(type_name));
    return entry->value = h->topics[h->topic_count++] = t;
}

static void drop_oldest(held_topic *t)
{
    t->bytes -= held_at(t, 0)->held;
    t->history->bytes -= held_at(t, 0)->held;
    free(slots(t)[0]);
    t->first++;
    t->taken++;
    size_t left = held_count(t);
    if (t->first < left)
        return;
    memmove(t->messages.data, slots(t), left * sizeof(held_message *));
    t->messages.size = left * sizeof(held_message *);
    t->first = 0;
    if (!left)
        buf_free(&t->messages);
}

/* From then on the topic is held, and no longer before. */
static void cut_spans(held_topic *t, nanos time)
{
    held_span *spans = (held_span *)t->spans.data;
    size_t count = t->spans.size / sizeof *spans, gone = 0;
    while (gone < count && spans[gone].to < time)
        gone++;
    if (gone < count && spans[gone].from < time)
        spans[gone].from = time;
    if (gone)
        memmove(spans, spans + gone, t->spans.size -= gone * sizeof *spans);
}

static void keep_to_budget(history *h)
{
    size_t budget = HISTORY_BUDGET / (size_t)(running > 1 ? running : 1);
    while (h->bytes > budget) {
        held_topic *largest = h->topics[0];
        for (size_t i = 1; i < h->topic_count; i++)
            largest = h->topics[i]->bytes > largest->bytes ? h->topics[i] : largest;
        cut_spans(largest, held_at(largest, 0)->received + 1);
        drop_oldest(largest);
    }
}

void held_add(held_topic *t, const sample *s)
{
    size_t count = held_count(t), size = s->message.bytes.size;
    nanos last = count ? held_at(t, count - 1)->received : t->history->began;
    held_message *m = malloc(sizeof *m + size);
    if (!m || !buf_reserve(&t->messages, sizeof(held_message *))) {
        free(m);
        cut_spans(t, s->received + 1);
        return;
    }
    m->sample = *s;
    m->sample.message.bytes.data = size ? memcpy(m->bytes, s->message.bytes.data, size) : m->bytes;
    m->sample.received = s->received > last ? s->received : last;
    m->sample.held = sizeof *m + size + OVERHEAD;
    buf_add(&t->messages, &m, sizeof(held_message *));
    t->bytes += m->sample.held;
    t->history->bytes += m->sample.held;
    keep_to_budget(t->history);
}

bool held_has(const held_topic *t, span bytes)
{
    size_t count = held_count(t);
    for (size_t i = 0; i < count && i < SEARCH_DEPTH; i++) {
        span other = held_at(t, count - 1 - i)->message.bytes;
        if (other.size == bytes.size && memcmp(other.data, bytes.data, bytes.size) == 0)
            return true;
    }
    return false;
}

void history_forget(history *h, nanos before)
{
    for (size_t i = 0; i < h->topic_count; i++) {
        held_topic *t = h->topics[i];
        if (t->role == HELD_STATIC_TF && before != NEVER)
            continue;
        /* A latched message holds until the next. */
        size_t next = t->latched && before != NEVER;
        while (held_count(t) > next && held_at(t, next)->received < before)
            drop_oldest(t);
        cut_spans(t, before);
        if (before == NEVER)
            buf_free(&t->spans);
    }
}

void history_add_note(history *h, note what, nanos time)
{
    held_topic *t = held_topic_for(h, NOTES_TOPIC, NOTES_TYPE, HELD_NOTES);
    buf json = {0};
    h->began = h->began ? h->began : time;
    note_write(&json, what, clock_wall() - (clock_now() - time));
    if (t && !json.failed)
        held_add(t, &(sample){{FORMAT_JSON, NULL, buf_span(&json)}, .received = time});
    buf_free(&json);
}
