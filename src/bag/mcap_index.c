/* Lists the blocks of an MCAP file: from its summary, or failing that by a scan. */
#include "bag/mcap_records.h"

#include <inttypes.h>

enum { WINDOW = 64 << 10, CHUNK_HEAD_MAX = MCAP_RECORD_HEAD + 44 };

static status add_attachment(mcap_indexer *x, span name, uint64_t offset, uint64_t size, error *err)
{
    bag *b = x->reader->bag;
    map_entry *entry = map_put(&b->attachments, name);
    if (!entry || !(entry->value = arena_alloc(&b->memory, 1, sizeof(stored_attachment))))
        return error_memory(err);
    *(stored_attachment *)entry->value = (stored_attachment){x->file, offset, size};
    return OK;
}

static status add_indexed_attachment(mcap_indexer *x, field_reader body, error *err)
{
    uint64_t offset = take_number(&body, 8), size = take_number(&body, 8);
    take_bytes(&body, 24);
    return add_attachment(x, take_counted(&body), offset, size, err);
}

static status add_indexed_chunk(mcap_indexer *x, field_reader body, bool starts_at_zero, error *err)
{
    bag *b = x->reader->bag;
    nanos start = store_time(take_number(&body, 8)), end = store_time(take_number(&body, 8));
    uint64_t offset = take_number(&body, 8), size = take_number(&body, 8);
    field_reader channels = {.rest = take_counted(&body)};
    uint64_t index_size = take_number(&body, 8);
    bool plain = !take_counted(&body).size;
    if (body.cut || start > end || offset > x->file->size || size > x->file->size - offset)
        return error_set(err, ERR_DATA, "a chunk's index is malformed");
    /* A chunk that holds declarations alone has no times. */
    if (!channels.rest.size && !end && !starts_at_zero)
        return OK;
    block *added = store_add_block(b, x->file, offset, size);
    if (!added)
        return error_memory(err);
    added->index_size = plain ? index_size : 0;
    if (!channels.rest.size)
        store_extend_block(b, NULL, start, end);
    while (channels.rest.size) {
        stored_topic *t = store_channel(b, x->file, take_number(&channels, 2));
        take_bytes(&channels, 8);
        if (!t)
            return error_set(err, ERR_DATA, "the summary lacks a channel");
        store_extend_block(b, t, start, end);
    }
    return OK;
}

/* Checks the counts of a statistics record against their sum, and with `keep` takes them in. */
static bool read_counts(const mcap_indexer *x, field_reader body, bool keep, uint64_t *total)
{
    uint64_t left = *total = take_number(&body, 8);
    take_bytes(&body, 34);
    for (field_reader counts = {.rest = take_counted(&body)}; counts.rest.size;) {
        stored_topic *t = store_channel(x->reader->bag, x->file, take_number(&counts, 2));
        uint64_t count = take_number(&counts, 8);
        left -= t ? count : 0;
        if (t && keep)
            t->topic.count += count;
    }
    return !body.cut && !left;
}

/* ERR_DATA if the summary does not say all that is needed. */
static status read_summary(mcap_indexer *x, span summary, error *err)
{
    bag *b = x->reader->bag;
    field_reader records, body, statistics = {.rest = span_of("")};
    status rc = OK;
    /* Each kind needs the one before it, and the groups may come in any order. */
    for (int wanted = MCAP_SCHEMA; wanted <= MCAP_CHANNEL; wanted++) {
        records = (field_reader){.rest = summary};
        for (int opcode; !rc && (opcode = mcap_take_record(&records, &body));) {
            rc = opcode == wanted ? mcap_declare(x, opcode, body, err) : OK;
            statistics = opcode == MCAP_STATISTICS ? body : statistics;
        }
    }
    uint64_t messages = 0;
    if (!rc && (records.cut || !x->schemas.size || !read_counts(x, statistics, false, &messages)))
        rc = error_set(err, ERR_DATA, "the summary is incomplete");
    size_t blocks = b->blocks.size;
    field_reader times = statistics;
    take_bytes(&times, 26);
    bool starts_at_zero = !take_number(&times, 8);
    records = (field_reader){.rest = summary};
    for (int opcode; !rc && (opcode = mcap_take_record(&records, &body));) {
        if (opcode == MCAP_CHUNK_INDEX && messages)
            rc = add_indexed_chunk(x, body, starts_at_zero, err);
        else if (opcode == MCAP_ATTACHMENT_INDEX)
            rc = add_indexed_attachment(x, body, err);
    }
    if (!rc && messages && b->blocks.size == blocks)
        rc = error_set(err, ERR_DATA, "the messages are not in chunks");
    /* What was added is emptied, and not removed, so that no block's number is used twice. */
    for (size_t i = blocks / sizeof(block); rc && i < ITEM_COUNT(block, b->blocks); i++)
        ITEMS(block, b->blocks)[i] = (block){.file = x->file, .start = NEVER};
    if (!rc)
        read_counts(x, statistics, true, &messages);
    return rc;
}

/* Sets *whole if the file ends in a footer. ERR_DATA or ERR_LIMIT if it needs a scan. */
static status read_index(mcap_indexer *x, bool *whole, error *err)
{
    enum { TAIL = MCAP_FOOTER_SIZE + MCAP_MAGIC_SIZE, AFTER_CRC = 4 + MCAP_MAGIC_SIZE };
    buf *bytes = &x->reader->unpacker->packed;
    uint64_t size = x->file->size;
    status rc = store_read(x->reader, size - TAIL, TAIL, bytes, err);
    field_reader tail = {.rest = buf_span(bytes)}, footer = {0};
    *whole = !rc && mcap_take_record(&tail, &footer) == MCAP_FOOTER &&
             span_is(tail.rest, MCAP_MAGIC) &&
             footer.rest.size == MCAP_FOOTER_SIZE - MCAP_RECORD_HEAD;
    uint64_t start = *whole ? take_number(&footer, 8) : 0;
    if (!start || start > size - TAIL)
        return rc ? rc : error_set(err, ERR_DATA, "it has no summary");
    take_bytes(&footer, 8);
    uint64_t crc = take_number(&footer, 4);
    if ((rc = store_read(x->reader, start, size - start - AFTER_CRC, bytes, err)))
        return rc;
    if (bytes->size != size - start - AFTER_CRC || (crc && crc != mcap_crc(buf_span(bytes))))
        return error_set(err, ERR_DATA, "the summary's checksum is wrong");
    return read_summary(x, (span){bytes->data, size - TAIL - start}, err);
}

typedef struct scan {
    mcap_indexer *indexer;
    uint64_t at, end;
    buf window;
    uint64_t window_at;
    bool in_run; /* the latest block is a run of loose records that ends at `at` */
} scan;

/* Up to `size` bytes at `offset`, valid until the next look. */
static status look(scan *s, uint64_t offset, uint64_t size, field_reader *out, error *err)
{
    offset = offset < s->end ? offset : s->end;
    size = size < s->end - offset ? size : s->end - offset;
    status rc = OK;
    if (offset < s->window_at || offset + size > s->window_at + s->window.size) {
        s->window_at = offset;
        rc = store_read(s->indexer->reader, offset, size < WINDOW ? WINDOW : size, &s->window, err);
    }
    *out = (field_reader){.rest = buf_span(&s->window)};
    take_bytes(out, offset - s->window_at);
    *out = (field_reader){.rest = take_bytes(out, size)};
    return rc;
}

/* The opcode of the record at `offset` and its whole size, or 0 if what is there is none. */
static int peek(scan *s, uint64_t offset, uint64_t *size)
{
    field_reader head;
    error ignored;
    look(s, offset, MCAP_RECORD_HEAD, &head, &ignored);
    int opcode = (int)take_number(&head, 1);
    uint64_t length = take_number(&head, 8);
    *size = MCAP_RECORD_HEAD + length;
    bool defined = opcode <= MCAP_DATA_END || opcode >= 0x80;
    bool fits = *size <= s->end - offset || (opcode == MCAP_CHUNK && length <= UNPACKED_MAX);
    return !head.cut && defined && length < NEVER && fits ? opcode : 0;
}

/* Takes a chunk's counts and times from the message indexes after it, if they are all there. */
static bool count_by_indexes(scan *s, uint64_t start)
{
    const mcap_indexer *x = s->indexer;
    uint64_t end = start, size;
    int opcode = 0;
    while (end < s->end && (opcode = peek(s, end, &size)) == MCAP_MESSAGE_INDEX)
        end += size;
    field_reader all, body;
    error ignored;
    if (end == start || end >= s->end || !opcode || look(s, start, end - start, &all, &ignored))
        return false;
    for (field_reader records = all; mcap_take_record(&records, &body);)
        if (!store_channel(x->reader->bag, x->file, take_number(&body, 2)))
            return false;
    while (mcap_take_record(&all, &body)) {
        uint64_t id = take_number(&body, 2);
        for (field_reader entries = {.rest = take_counted(&body)}; entries.rest.size;) {
            nanos time = store_time(take_number(&entries, 8));
            take_bytes(&entries, 8);
            store_message(x->reader, id, (batch_entry){.time = time}, span_of(""));
        }
    }
    return true;
}

static status scan_chunk(scan *s, uint64_t size, error *err)
{
    block_reader *r = s->indexer->reader;
    block *added =
        store_add_block(r->bag, r->file, s->at, size < s->end - s->at ? size : s->end - s->at);
    if (!added)
        return error_memory(err);
    /* A chunk is unpacked only if it may declare something that a later message needs. */
    if (count_by_indexes(s, s->at + size))
        return OK;
    return store_block_failed(r->bag, added, mcap_read_block(r, s->indexer, added, err), err);
}

static status scan_message(scan *s, uint64_t size, error *err)
{
    block_reader *r = s->indexer->reader;
    block *run =
        s->in_run ? &ITEMS(block, r->bag->blocks)[ITEM_COUNT(block, r->bag->blocks) - 1] : NULL;
    if ((!run || run->size > BLOCK_SIZE) && !(run = store_add_block(r->bag, r->file, s->at, 0)))
        return error_memory(err);
    run->size += size;
    field_reader head;
    size -= MCAP_RECORD_HEAD;
    status rc = look(s, s->at + MCAP_RECORD_HEAD,
                     size < MCAP_MESSAGE_HEAD ? size : MCAP_MESSAGE_HEAD, &head, err);
    mcap_message(r, head);
    return rc;
}

static status scan_record(scan *s, int opcode, uint64_t size, error *err)
{
    status rc = OK;
    field_reader body;
    if (opcode == MCAP_CHUNK) {
        rc = scan_chunk(s, size, err);
    } else if (opcode == MCAP_MESSAGE) {
        rc = scan_message(s, size, err);
    } else if (opcode == MCAP_SCHEMA || opcode == MCAP_CHANNEL) {
        rc = look(s, s->at + MCAP_RECORD_HEAD, size - MCAP_RECORD_HEAD, &body, err);
        rc = rc ? rc : mcap_declare(s->indexer, opcode, body, err);
    } else if (opcode == MCAP_ATTACHMENT) {
        rc = look(s, s->at + MCAP_RECORD_HEAD + 16, 4 + ROS_NAME_MAX, &body, err);
        rc = rc ? rc : add_attachment(s->indexer, take_counted(&body), s->at, size, err);
    }
    s->in_run = opcode == MCAP_MESSAGE;
    return rc;
}

/* Whether these bytes begin with a chunk's header, whose two lengths vouch for each other. */
static bool begins_chunk(field_reader head)
{
    if (take_number(&head, 1) != MCAP_CHUNK)
        return false;
    uint64_t length = take_number(&head, 8);
    take_bytes(&head, 28);
    span method = take_counted(&head);
    return length == take_number(&head, 8) + 40 + method.size && !head.cut;
}

/* Moves on from bytes that are no record to the next chunk, or to the end. */
static status skip_damage(scan *s, call *c, error *err)
{
    uint64_t from = s->at;
    status rc = OK;
    field_reader head;
    do {
        if (++s->at % BLOCK_SIZE == 0)
            rc = store_scanning(c, s->indexer->file, s->at, err);
        rc = rc ? rc : look(s, s->at, CHUNK_HEAD_MAX, &head, err);
    } while (!rc && s->at < s->end && !begins_chunk(head));
    s->in_run = false;
    if (!rc && s->at < s->end)
        store_loss(s->indexer->reader->bag, s->indexer->file, 0, NEVER,
                   "bytes %" PRIu64 " to %" PRIu64
                   " are damaged, and any messages in them are lost.",
                   from, s->at);
    return rc;
}

static status scan_file(mcap_indexer *x, call *c, bool whole, error *err)
{
    scan s = {.indexer = x, .at = MCAP_MAGIC_SIZE, .end = x->file->size};
    status rc = whole ? OK : store_written_size(x->reader, &s.end, err);
    bool ended = false;
    for (uint64_t reported = 0, size; !rc && !ended && s.at < s.end;) {
        int opcode = peek(&s, s.at, &size);
        field_reader head;
        if (opcode == MCAP_CHUNK && !look(&s, s.at, CHUNK_HEAD_MAX, &head, err) &&
            !begins_chunk(head))
            opcode = 0;
        ended = opcode == MCAP_DATA_END && size == MCAP_RECORD_HEAD + 4;
        rc = opcode ? scan_record(&s, opcode, size, err) : skip_damage(&s, c, err);
        s.at += opcode ? size : 0;
        if (!rc && s.at - reported > BLOCK_SIZE)
            rc = store_scanning(c, x->file, reported = s.at, err);
    }
    buf_free(&s.window);
    if (!rc && !ended)
        store_cut_short(x->reader->bag, x->file);
    return rc;
}

static status index_file(block_reader *r, bag_file *file, call *c, error *err)
{
    mcap_indexer x = {.reader = r, .file = file};
    bool whole;
    status rc = read_index(&x, &whole, err);
    if (rc == ERR_DATA || rc == ERR_LIMIT) {
        file->channels.size = 0;
        rc = scan_file(&x, c, whole, err);
    }
    buf_free(&x.schemas);
    return rc;
}

const bag_format mcap_format = {
    .name = "mcap", .magic = {MCAP_MAGIC, MCAP_MAGIC_SIZE}, .index = index_file, .load = mcap_load};
