#include "bag/store.h"

#include "bag/metadata.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CHANNEL_IDS_MAX = 1 << 20,
    DEFINITIONS_MAX = 64 << 20,
    PUBLISHERS_MAX = 256,
    LOSSES_MAX = 1000,
    SECTOR = 512,
};

typedef struct loss {
    nanos from, to;
    char text[400];
} loss;

status store_definition(bag *b, span *text, error *err)
{
    if (b->definition_bytes + text->size > DEFINITIONS_MAX)
        return error_set(err, ERR_LIMIT, "its definitions are over the limit of %d MiB",
                         DEFINITIONS_MAX >> 20);
    size_t known = b->definitions.count;
    const map_entry *entry = map_put(&b->definitions, *text);
    if (!entry)
        return error_memory(err);
    b->definition_bytes += b->definitions.count > known ? text->size : 0;
    text->data = entry->key;
    return OK;
}

/* Tools take only ROS names, and other recorders allow any. */
static const char *usable_name(arena *memory, span recorded)
{
    char spelt[ROS_NAME_MAX - 1], name[ROS_NAME_MAX];
    size_t size = 0;
    for (size_t i = 0; i < recorded.size && size + 2 < sizeof spelt; i++) {
        unsigned char c = (unsigned char)recorded.data[i];
        if (isdigit(c) && (!size || spelt[size - 1] == '/'))
            spelt[size++] = 'n';
        spelt[size++] = (char)(isalnum(c) || c == '/' ? c : '_');
    }
    error ignored;
    return name_canonical((span){spelt, size}, name, &ignored) ? "/unnamed"
                                                               : arena_copy(memory, span_of(name));
}

static const char *copy_name(arena *memory, span text)
{
    return arena_copy(memory, (span){text.data ? text.data : "",
                                     text.size < ROS_NAME_MAX ? text.size : ROS_NAME_MAX - 1});
}

static stored_topic *new_topic(bag *b, const channel *declared)
{
    arena *memory = &b->memory;
    stored_topic *t = arena_alloc(memory, 1, sizeof *t);
    if (!t)
        return NULL;
    char full[ROS_NAME_MAX];
    bool is_ros = (span_is(declared->encoding, "cdr") || span_is(declared->encoding, "ros1")) &&
                  type_name_expand(declared->type_name, "msg", full);
    *t = (stored_topic){
        .topic = {.number = b->info.topics,
                  .name = usable_name(memory, declared->topic),
                  .recorded_name = copy_name(memory, declared->topic),
                  .type_name = copy_name(memory, is_ros ? span_of(full) : declared->type_name),
                  .hash =
                      copy_name(memory, declared->hash.size == ROS_HASH_SIZE - 1 ? declared->hash
                                                                                 : span_of("")),
                  .encoding = copy_name(memory, declared->encoding)},
        .definition = declared->definition,
        .definition_kind = copy_name(memory, declared->definition_kind),
        .start = NEVER};
    if (memory->failed || !buf_reserve(&b->topics, sizeof(stored_topic *)))
        return NULL;
    buf_add(&b->topics, &t, sizeof(stored_topic *));
    b->info.topics++;
    return t;
}

static void add_publisher(bag *b, stored_topic *t, qos offered, span node)
{
    if (t->topic.publisher_count == PUBLISHERS_MAX)
        return;
    bag_publisher p = {offered, node.size ? usable_name(&b->memory, node) : ""};
    for (size_t i = 0; node.size && p.node && i < t->topic.publisher_count; i++)
        if (strcmp(t->topic.publishers[i].node, p.node) == 0)
            return;
    if (p.node)
        buf_add(&t->publishers, &p, sizeof p);
    t->topic.publishers = ITEMS(bag_publisher, t->publishers);
    t->topic.publisher_count = ITEM_COUNT(bag_publisher, t->publishers);
    t->topic.latched |= offered.transient_local;
}

static void add_publishers(bag *b, stored_topic *t, const channel *declared)
{
    if (declared->node.size || declared->latching)
        add_publisher(b, t, (qos){.transient_local = declared->latching}, declared->node);
    buf offered = {0};
    if (!t->topic.publisher_count)
        qos_read_yaml(&offered, declared->qos_yaml);
    for (size_t i = 0; i < ITEM_COUNT(qos, offered); i++)
        add_publisher(b, t, ITEMS(qos, offered)[i], span_of(""));
    buf_free(&offered);
}

status store_add_channel(bag *b, bag_file *file, const channel *declared, error *err)
{
    if (store_channel(b, file, declared->id))
        return OK;
    if (declared->id >= CHANNEL_IDS_MAX || b->info.topics == BAG_TOPICS_MAX)
        return error_set(err, ERR_LIMIT, "it has more than %d topics", BAG_TOPICS_MAX);
    uint64_t key[] = {map_digest(declared->topic), map_digest(declared->type_name),
                      map_digest(declared->encoding), (uintptr_t)declared->definition.data};
    map_entry *entry = map_put(&b->topic_keys, (span){(const char *)key, sizeof key});
    size_t needed = (declared->id + 1) * sizeof(uint32_t);
    if (!entry || (!entry->value && !(entry->value = new_topic(b, declared))) ||
        (needed > file->channels.size && !buf_push(&file->channels, needed - file->channels.size)))
        return error_memory(err);
    stored_topic *t = entry->value;
    ITEMS(uint32_t, file->channels)[declared->id] = (uint32_t)t->topic.number + 1;
    add_publishers(b, t, declared);
    return OK;
}

block *store_add_block(bag *b, const bag_file *file, uint64_t offset, uint64_t size)
{
    block *added = buf_push(&b->blocks, sizeof *added);
    if (added)
        *added = (block){.file = file,
                         .start = NEVER,
                         .offset = offset,
                         .size = size,
                         .first_topic = ITEM_COUNT(uint32_t, b->block_topics)};
    return added;
}

static void widen(nanos *start, nanos *end, nanos from, nanos to)
{
    *start = from < *start ? from : *start;
    *end = to > *end ? to : *end;
}

void store_extend_block(bag *b, stored_topic *topic, nanos start, nanos end)
{
    size_t count = ITEM_COUNT(block, b->blocks);
    block *latest = &ITEMS(block, b->blocks)[count - 1];
    widen(&latest->start, &latest->end, start, end);
    b->unlisted_topics |= !topic;
    if (!topic)
        return;
    widen(&topic->start, &topic->end, start, end);
    if (topic->last_block != count) {
        topic->last_block = count;
        put_number(&b->block_topics, topic->topic.number, sizeof(uint32_t));
        latest->topic_count += !b->block_topics.failed;
    }
}

void store_message(block_reader *r, uint64_t channel_id, batch_entry times, span bytes)
{
    stored_topic *t = store_channel(r->bag, r->file, channel_id);
    if (!t) {
        r->strays++;
    } else if (!r->batch) {
        store_extend_block(r->bag, t, times.time, times.time);
        t->topic.count++;
    } else if (r->filter->wanted[t->topic.number] && times.time >= r->filter->from &&
               times.time <= r->filter->to) {
        times.topic = (uint32_t)t->topic.number;
        times.offset = r->batch->bytes.size;
        times.size = bytes.size;
        buf_add(&r->batch->bytes, bytes.data, bytes.size);
        buf_add(&r->batch->entries, &times, sizeof times);
    }
}

void store_loss(bag *b, const bag_file *file, nanos from, nanos to, const char *format, ...)
{
    loss found = {.from = from, .to = to};
    int lead = snprintf(found.text, sizeof found.text, "%.100s: ", file->name);
    va_list args;
    va_start(args, format);
    vsnprintf(found.text + lead, sizeof found.text - (size_t)lead, format, args);
    va_end(args);
    pthread_mutex_lock(&b->lock);
    loss *losses = ITEMS(loss, b->losses);
    size_t count = ITEM_COUNT(loss, b->losses), same = 0;
    while (same < count && strcmp(losses[same].text, found.text) != 0)
        same++;
    if (same < count)
        widen(&losses[same].from, &losses[same].to, from, to);
    else if (count < LOSSES_MAX)
        buf_add(&b->losses, &found, sizeof found);
    else
        losses[count - 1] = (loss){0, NEVER, "There is more damage than can be listed."};
    pthread_mutex_unlock(&b->lock);
}

void bag_losses(bag *b, nanos from, nanos to, void (*visit)(void *context, const char *text),
                void *context)
{
    pthread_mutex_lock(&b->lock);
    for (size_t i = 0; i < ITEM_COUNT(loss, b->losses); i++) {
        const loss *l = &ITEMS(loss, b->losses)[i];
        if (l->from <= to && l->to >= from)
            visit(context, l->text);
    }
    pthread_mutex_unlock(&b->lock);
}

status store_block_failed(bag *b, const block *damaged, status rc, const error *err)
{
    if (rc != ERR_DATA && rc != ERR_LIMIT)
        return rc;
    if (damaged->start > damaged->end)
        store_loss(b, damaged->file, 0, NEVER, "the chunk at byte %" PRIu64 " is lost, because %s.",
                   damaged->offset, err->text);
    else
        store_loss(b, damaged->file, damaged->start, damaged->end,
                   "messages between %.3f and %.3f are lost from a chunk, because %s.",
                   clock_seconds(damaged->start), clock_seconds(damaged->end), err->text);
    return OK;
}

status store_open(const bag_file *file, int *fd, error *err)
{
    *fd = file->spool >= 0 ? fcntl(file->spool, F_DUPFD_CLOEXEC, 0)
                           : open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return *fd >= 0 ? OK
                    : error_set(err, errno == EMFILE || errno == ENFILE ? ERR_SYSTEM : ERR_DATA,
                                "it cannot be opened: %s", strerror(errno));
}

status store_read(const block_reader *r, uint64_t offset, uint64_t size, buf *to, error *err)
{
    uint64_t left = offset < r->file->size ? r->file->size - offset : 0;
    size = size < left ? size : left;
    to->size = 0;
    if (unpack_check_size(size, err))
        return ERR_LIMIT;
    if (!buf_reserve(to, size))
        return error_memory(err);
    while (to->size < size) {
        ssize_t got =
            pread(r->fd, to->data + to->size, size - to->size, (off_t)(offset + to->size));
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return error_set(err, ERR_DATA, "reading it failed: %s", strerror(errno));
        to->size += got > 0 ? (size_t)got : 0;
    }
    return OK;
}

status store_written_size(const block_reader *r, uint64_t *size, error *err)
{
    buf *tail = &r->unpacker->packed;
    uint64_t end = r->file->size;
    do {
        uint64_t start = end > BLOCK_SIZE ? end - BLOCK_SIZE : 0;
        status rc = store_read(r, start, end - start, tail, err);
        if (rc)
            return rc;
        while (tail->size && !tail->data[tail->size - 1])
            tail->size--;
        end = start + tail->size;
    } while (end && !tail->size);
    /* A shorter run is the end of a message: a disk loses whole sectors. */
    *size = r->file->size - end < SECTOR ? r->file->size : end;
    return OK;
}

status store_scanning(call *c, const bag_file *file, uint64_t offset, error *err)
{
    call_progress(c, "Scanning %s: %.0f%%", file->name,
                  100 * (double)offset / (double)(file->size ? file->size : 1));
    return call_cancelled(c) ? error_set(err, ERR_CANCELLED, "the call was cancelled") : OK;
}

void store_cut_short(bag *b, const bag_file *file)
{
    nanos last = 0;
    const block *blocks = ITEMS(block, b->blocks);
    for (size_t i = ITEM_COUNT(block, b->blocks); i && blocks[i - 1].file == file; i--)
        last = blocks[i - 1].end > last ? blocks[i - 1].end : last;
    char saved[64] = "No message could be saved";
    if (last)
        snprintf(saved, sizeof saved, "Its messages up to %.3f were saved", clock_seconds(last));
    store_loss(b, file, last, NEVER,
               "the file is cut short, as after a crash or a power cut, or is still being "
               "written. %s, and any later ones are lost.",
               saved);
}
