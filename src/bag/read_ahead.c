#include "bag/read_ahead.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* A seek needs a block or two, and must not pay for threads or for blocks that it will not use. */
enum { TAKEN_BEFORE_HELP = 2 };

/* HELD_MAX bounds what waits to be taken, and again the chunks that the helpers have in hand. */
enum { HELD_MAX = 16 << 20, KEPT_MAX = 4 << 20 };

static int by_time(const void *left, const void *right)
{
    const batch_entry *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void sort_batch(batch *b, bool backward)
{
    batch_entry *entries = ITEMS(batch_entry, b->entries);
    size_t count = ITEM_COUNT(batch_entry, b->entries), sorted = 1;
    /* A format that loads in rounds gives each in the cursor's own order. */
    if (b->resume.ordered)
        return;
    while (sorted < count && entries[sorted - 1].time <= entries[sorted].time)
        sorted++;
    if (sorted < count)
        qsort(entries, count, sizeof *entries, by_time);
    for (size_t i = 0; backward && i < count / 2; i++) {
        batch_entry first = entries[i];
        entries[i] = entries[count - 1 - i];
        entries[count - 1 - i] = first;
    }
}

static status load(const read_ahead *a, unpacker *u, batch *b, error *err)
{
    block_reader r = {
        .bag = a->bag, .file = b->block->file, .unpacker = u, .filter = a->filter, .batch = b};
    b->entries.size = b->bytes.size = b->next = 0;
    b->more = false;
    status rc = store_open(r.file, &r.fd, err);
    if (!rc) {
        rc = r.file->format->load(&r, err);
        close(r.fd);
    }
    if (b->entries.failed || b->bytes.failed)
        return error_memory(err);
    sort_batch(b, a->filter->backward);
    return store_block_failed(a->bag, b->block, rc, err);
}

/* Loads the next block that nobody has claimed, if there is room. Called with the lock held. */
static bool load_next(read_ahead *a, unpacker *u)
{
    if (a->claimed == a->queued || a->held > HELD_MAX)
        return false;
    ahead_slot *slot = &a->slots[a->claimed++ % AHEAD_MAX];
    pthread_mutex_unlock(&a->lock);
    slot->outcome = load(a, u, slot->batch, &slot->failure);
    pthread_mutex_lock(&a->lock);
    slot->loaded = true;
    a->held += slot->batch->bytes.size;
    waitlist_wake(&a->changed);
    return true;
}

static bool has_room_for(size_t helpers, const unpacker *u)
{
    return helpers * (u->packed.size + u->unpacked.size) < HELD_MAX;
}

/* A helper that meets a chunk too large for its share ends, and leaves the work to the cursor. */
static void *help(void *argument)
{
    read_ahead *a = argument;
    unpacker u = {0};
    error ignored;
    pthread_mutex_lock(&a->lock);
    while (!call_cancelled(&a->helper_call) && has_room_for(a->helper_count, &u))
        if (!load_next(a, &u))
            call_wait(&a->helper_call, &a->changed, &a->lock, NEVER, &ignored);
    pthread_mutex_unlock(&a->lock);
    unpacker_free(&u);
    return NULL;
}

static void start_helpers(read_ahead *a)
{
    cpu_set_t cpus;
    size_t cores = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);

    while (a->helper_count < HELPERS_MAX && a->helper_count + 1 < cores &&
           has_room_for(a->helper_count + 1, &a->unpacker) &&
           pthread_create(&a->helpers[a->helper_count], NULL, help, a) == 0)
        a->helper_count++;
}

static bool has_wanted_topic(const read_ahead *a, const block *b)
{
    for (size_t i = 0; i < b->topic_count; i++)
        if (a->filter->wanted[ITEMS(uint32_t, a->bag->block_topics)[b->first_topic + i]])
            return true;
    return !b->topic_count;
}

/* Moves `position` on to a block that may hold a wanted message, and gives it or NULL. */
static const block *find_next(read_ahead *a)
{
    const block_filter *f = a->filter;
    for (const block *b; (b = a->bag->orders[f->backward].blocks[a->position]); a->position++) {
        if (f->backward ? b->end < f->from : b->start > f->to)
            break;
        if (b->start <= f->to && b->end >= f->from && has_wanted_topic(a, b))
            return b;
    }
    return NULL;
}

void ahead_init(read_ahead *a, bag *b, const block_filter *filter)
{
    *a = (read_ahead){.bag = b, .filter = filter};
    pthread_mutex_init(&a->lock, NULL);
    call_init(&a->helper_call, NULL, NULL);
    const nanos *reach = b->orders[filter->backward].reach;
    nanos first = filter->backward ? -filter->to : filter->from;
    for (size_t end = ITEM_COUNT(block, b->blocks); a->position < end;) {
        size_t middle = (a->position + end) / 2;
        if (reach[middle] < first)
            a->position = middle + 1;
        else
            end = middle;
    }
    a->upcoming = find_next(a);
}

static void batch_free(batch *b)
{
    buf_free(&b->entries);
    buf_free(&b->bytes);
    free(b);
}

void ahead_destroy(read_ahead *a)
{
    call_cancel(&a->helper_call);
    while (a->helper_count)
        pthread_join(a->helpers[--a->helper_count], NULL);
    while (a->taken < a->queued)
        batch_free(a->slots[a->taken++ % AHEAD_MAX].batch);
    if (a->spare)
        batch_free(a->spare);
    unpacker_free(&a->unpacker);
    call_destroy(&a->helper_call);
    pthread_mutex_destroy(&a->lock);
}

const block *ahead_peek(const read_ahead *a)
{
    return a->taken < a->queued ? a->slots[a->taken % AHEAD_MAX].block : a->upcoming;
}

/* Queues blocks for loading. Called with the lock held. */
static void queue_blocks(read_ahead *a)
{
    while (a->upcoming && a->queued - a->taken < (a->helper_count ? AHEAD_MAX : 1)) {
        batch *b = a->spare ? a->spare : calloc(1, sizeof *b);
        if (!b)
            break;
        a->spare = NULL;
        *b = (batch){.block = a->upcoming, .entries = b->entries, .bytes = b->bytes};
        ahead_slot *slot = &a->slots[a->queued++ % AHEAD_MAX];
        slot->block = a->upcoming;
        slot->batch = b;
        slot->loaded = false;
        a->position++;
        a->upcoming = find_next(a);
    }
    waitlist_wake(&a->changed);
}

status ahead_take(read_ahead *a, call *c, batch **out, error *err)
{
    pthread_mutex_lock(&a->lock);
    if (a->taken == TAKEN_BEFORE_HELP && !a->helper_count)
        start_helpers(a);
    queue_blocks(a);
    ahead_slot *slot = &a->slots[a->taken % AHEAD_MAX];
    status rc = a->taken < a->queued ? OK : error_memory(err);
    /* While a helper has the block that is due, this thread loads a later one. */
    while (!rc && !slot->loaded)
        rc = load_next(a, &a->unpacker) ? OK : call_wait(c, &a->changed, &a->lock, NEVER, err);
    if (!rc && (rc = slot->outcome))
        *err = slot->failure;
    if (!rc) {
        *out = slot->batch;
        a->held -= slot->batch->bytes.size;
        a->taken++;
    }
    pthread_mutex_unlock(&a->lock);
    return rc;
}

status ahead_continue(read_ahead *a, batch *b, error *err)
{
    return load(a, &a->unpacker, b, err);
}

void ahead_return(read_ahead *a, batch *b)
{
    if (a->spare || b->bytes.capacity > KEPT_MAX)
        batch_free(b);
    else
        a->spare = b;
}
