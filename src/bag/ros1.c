/* ROS 1's bag format 2.0: https://wiki.ros.org/Bags/Format/2.0 */
#include "bag/store.h"

#define ROS1_MAGIC "#ROSBAG V2.0\n"

enum { OP_MESSAGE = 2, OP_BAG_HEADER, OP_INDEX, OP_CHUNK, OP_CHUNK_INFO, OP_CONNECTION };

/* Enough for the header of any record that lies outside the chunks, with a long topic name. */
enum { HEAD_MAX = 1024 };

typedef struct record {
    int op;
    span header, data;
    uint64_t head_size, data_size; /* as the record states them; `data` may be cut short */
} record;

/* The value of `name=` among some fields; empty if it is not there. */
static span field(span fields, const char *name)
{
    size_t size = strlen(name);
    for (field_reader r = {.rest = fields}; r.rest.size;) {
        span pair = take_counted(&r);
        if (pair.size > size && memchr(pair.data, '=', size + 1) == pair.data + size &&
            memcmp(pair.data, name, size) == 0)
            return (span){pair.data + size + 1, pair.size - size - 1};
    }
    return span_of("");
}

static uint64_t number_field(const record *r, const char *name, size_t size)
{
    return take_number(&(field_reader){.rest = field(r->header, name)}, size);
}

static nanos time_field(const record *r, const char *name)
{
    uint64_t both = number_field(r, name, 8);
    return (nanos)(both & UINT32_MAX) * SECOND + (nanos)(both >> 32);
}

/* Takes a record. Its op is 0 if even its header is not whole. */
static record take_record(field_reader *from)
{
    record r = {.header = take_counted(from)};
    r.head_size = r.header.size + 8;
    r.data_size = take_number(from, 4);
    r.op = from->cut ? 0 : (int)number_field(&r, "op", 1);
    r.data = take_bytes(from, r.data_size);
    return r;
}

/* Reads the header of the record at `offset`, which is valid until the next read. */
static status read_head(block_reader *r, uint64_t offset, record *out, error *err)
{
    status rc = store_read(r, offset, HEAD_MAX, &r->unpacker->packed, err);
    *out = take_record(&(field_reader){.rest = buf_span(&r->unpacker->packed)});
    return rc;
}

static status add_connection(block_reader *r, bag_file *file, const record *found, error *err)
{
    channel c = {.id = number_field(found, "conn", 4),
                 .topic = field(found->header, "topic"),
                 .type_name = field(found->data, "type"),
                 .encoding = span_of("ros1"),
                 .definition_kind = span_of("ros1msg"),
                 .definition = field(found->data, "message_definition"),
                 .node = field(found->data, "callerid"),
                 .latching = span_is(field(found->data, "latching"), "1")};
    status rc = store_definition(r->bag, &c.definition, err);
    return rc ? rc : store_add_channel(r->bag, file, &c, err);
}

/* A block's size is 0, or in a file that was cut short, the part of its chunk that is there. */
static status read_chunk(block_reader *r, bag_file *indexing, const block *b, error *err)
{
    record chunk;
    status rc = read_head(r, b->offset, &chunk, err);
    if (!rc && chunk.op != OP_CHUNK)
        rc = error_set(err, ERR_DATA, "its header is malformed");
    uint64_t size = b->size ? b->size : chunk.head_size + chunk.data_size;
    if (rc || (rc = store_read(r, b->offset, size, &r->unpacker->packed, err)))
        return rc;
    field_reader records = {.rest = buf_span(&r->unpacker->packed)};
    chunk.header = take_counted(&records);
    take_bytes(&records, 4);
    uint64_t expected = number_field(&chunk, "size", 4);
    rc = unpack(r->unpacker, field(chunk.header, "compression"), records.rest, expected,
                &records.rest, err);
    if (!rc && !b->size && records.rest.size != expected)
        rc = error_set(err, ERR_DATA, "its size is wrong");
    while (!rc && records.rest.size) {
        record next = take_record(&records);
        if (records.cut || !next.op)
            return b->size ? OK : error_set(err, ERR_DATA, "a record in it is malformed");
        if (next.op == OP_MESSAGE)
            store_message(r, number_field(&next, "conn", 4),
                          (batch_entry){.time = time_field(&next, "time")}, next.data);
        else if (next.op == OP_CONNECTION && indexing)
            rc = add_connection(r, indexing, &next, err);
    }
    return rc;
}

static status load(block_reader *r, error *err)
{
    return read_chunk(r, NULL, r->batch->block, err);
}

static status add_indexed_chunk(block_reader *r, const record *info, error *err)
{
    if (!store_add_block(r->bag, r->file, number_field(info, "chunk_pos", 8), 0))
        return error_memory(err);
    for (field_reader counts = {.rest = info->data}; counts.rest.size;) {
        stored_topic *t = store_channel(r->bag, r->file, take_number(&counts, 4));
        uint64_t count = take_number(&counts, 4);
        if (!t) {
            r->strays += count;
        } else if (count) {
            store_extend_block(r->bag, t, time_field(info, "start_time"),
                               time_field(info, "end_time"));
            t->topic.count += count;
        }
    }
    return OK;
}

/* Whether the index holds as many whole records as the bag's header promises. */
static bool is_whole(span index, uint64_t promised)
{
    for (field_reader records = {.rest = index}; promised; promised--) {
        int op = take_record(&records).op;
        if (records.cut || (op != OP_CONNECTION && op != OP_CHUNK_INFO))
            return false;
    }
    return true;
}

static status read_index(block_reader *r, bag_file *file, span index, error *err)
{
    status rc = OK;
    for (field_reader records = {.rest = index}; !rc && records.rest.size;) {
        record next = take_record(&records);
        if (next.op == OP_CONNECTION)
            rc = add_connection(r, file, &next, err);
        else if (next.op == OP_CHUNK_INFO)
            rc = add_indexed_chunk(r, &next, err);
    }
    return rc;
}

static status scan(block_reader *r, bag_file *file, uint64_t at, call *c, error *err)
{
    uint64_t end = 0;
    status rc = store_written_size(r, &end, err);
    record next = {0};
    while (!rc && at < end && !(rc = read_head(r, at, &next, err)) &&
           (next.op == OP_CHUNK || next.op == OP_INDEX)) {
        uint64_t size = next.head_size + next.data_size;
        if (next.op == OP_CHUNK) {
            /* The recorder fills in a chunk's sizes only when it closes the chunk. */
            bool cut = !next.data_size || size > end - at;
            size = cut ? end - at : size;
            const block *added = store_add_block(r->bag, file, at, cut ? size : 0);
            rc = added ? store_block_failed(r->bag, added, read_chunk(r, file, added, err), err)
                       : error_memory(err);
            rc = rc ? rc : store_scanning(c, file, at, err);
        }
        at += size;
    }
    /* Connections outside a chunk begin the index, so every message came before them. */
    if (!rc && next.op != OP_CONNECTION)
        store_cut_short(r->bag, file);
    return rc;
}

static status index_file(block_reader *r, bag_file *file, call *c, error *err)
{
    record head;
    status rc = read_head(r, sizeof ROS1_MAGIC - 1, &head, err);
    if (rc || head.op != OP_BAG_HEADER)
        return rc ? rc : error_set(err, ERR_DATA, "its header is malformed");
    if (field(head.header, "encryptor").size &&
        !span_is(field(head.header, "encryptor"), "rosbag/NoEncryptor"))
        return error_set(err, ERR_DATA, "it is encrypted; run `rosbag decrypt` on it first");
    uint64_t index_at = number_field(&head, "index_pos", 8);
    uint64_t promised =
        number_field(&head, "conn_count", 4) + number_field(&head, "chunk_count", 4);
    buf *index = &r->unpacker->packed;
    if (index_at && index_at <= file->size && !store_read(r, index_at, UINT64_MAX, index, err) &&
        is_whole(buf_span(index), promised))
        return read_index(r, file, buf_span(index), err);
    return scan(r, file, sizeof ROS1_MAGIC - 1 + head.head_size + head.data_size, c, err);
}

const bag_format ros1_format = {.name = "ros1",
                                .magic = {ROS1_MAGIC, sizeof ROS1_MAGIC - 1},
                                .index = index_file,
                                .load = load};
