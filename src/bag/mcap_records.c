#include "bag/mcap_records.h"

#include <stdlib.h>
#include <unistd.h>

/* A read of one message costs about as much as this many more bytes in a long read. */
enum { SEEK_COST = 16 << 10, SHORT_READ = 2 << 10 };

/* A chunk's record up to its first message, when it names no compression. */
enum { PLAIN_CHUNK_HEAD = MCAP_RECORD_HEAD + 40, CHUNK_CRC_AT = MCAP_RECORD_HEAD + 24 };

typedef struct schema {
    span name, kind, text;
} schema;

int mcap_take_record(field_reader *records, field_reader *body)
{
    if (!records->rest.size)
        return 0;
    int opcode = (int)take_number(records, 1);
    *body = (field_reader){.rest = take_bytes(records, take_number(records, 8))};
    records->cut |= !opcode;
    return records->cut ? 0 : opcode;
}

static status declare_schema(mcap_indexer *x, field_reader body, error *err)
{
    size_t needed = (take_number(&body, 2) + 1) * sizeof(schema);
    span texts[3];
    status rc = OK;
    for (size_t i = 0; !rc && i < COUNT(texts); i++) {
        texts[i] = take_counted(&body);
        rc = body.cut ? error_set(err, ERR_DATA, "a schema in it is malformed")
                      : store_definition(x->reader->bag, &texts[i], err);
    }
    if (rc)
        return rc;
    if (needed > x->schemas.size && !buf_push(&x->schemas, needed - x->schemas.size))
        return error_memory(err);
    ITEMS(schema, x->schemas)[needed / sizeof(schema) - 1] = (schema){texts[0], texts[1], texts[2]};
    return OK;
}

static status declare_channel(mcap_indexer *x, field_reader body, error *err)
{
    channel c = {.id = take_number(&body, 2), .type_name = span_of("")};
    size_t schema_id = take_number(&body, 2);
    c.topic = take_counted(&body);
    c.encoding = take_counted(&body);
    for (field_reader pairs = {.rest = take_counted(&body)}; pairs.rest.size;) {
        span key = take_counted(&pairs), text = take_counted(&pairs);
        if (span_is(key, "offered_qos_profiles"))
            c.qos_yaml = text;
        else if (span_is(key, "topic_type_hash"))
            c.hash = text;
        else if (span_is(key, "callerid"))
            c.node = text;
        else if (span_is(key, "latching"))
            c.latching = span_is(text, "1") || span_is(text, "true");
    }
    if (body.cut)
        return error_set(err, ERR_DATA, "a channel in it is malformed");
    if (schema_id < ITEM_COUNT(schema, x->schemas) &&
        ITEMS(schema, x->schemas)[schema_id].name.data) {
        const schema *s = &ITEMS(schema, x->schemas)[schema_id];
        c.type_name = s->name;
        c.definition_kind = s->kind;
        c.definition = s->text;
    }
    return store_add_channel(x->reader->bag, x->file, &c, err);
}

status mcap_declare(mcap_indexer *x, int opcode, field_reader body, error *err)
{
    return opcode == MCAP_SCHEMA    ? declare_schema(x, body, err)
           : opcode == MCAP_CHANNEL ? declare_channel(x, body, err)
                                    : OK;
}

void mcap_message(block_reader *r, field_reader body)
{
    uint64_t channel_id = take_number(&body, 2);
    batch_entry e = {.sequence = (uint32_t)take_number(&body, 4)};
    e.time = store_time(take_number(&body, 8));
    e.sent = store_time(take_number(&body, 8));
    /* A recorder that does not know when a message was sent repeats its own time. */
    e.sent = e.sent == e.time ? 0 : e.sent;
    store_message(r, body.cut ? UINT64_MAX : channel_id, e, body.rest);
}

static status read_records(block_reader *r, mcap_indexer *x, span bytes, bool cut, error *err)
{
    field_reader records = {.rest = bytes}, body;
    status rc = OK;
    for (int opcode; !rc && (opcode = mcap_take_record(&records, &body));) {
        if (opcode == MCAP_MESSAGE)
            mcap_message(r, body);
        else if (x)
            rc = mcap_declare(x, opcode, body, err);
    }
    return !rc && records.cut && !cut ? error_set(err, ERR_DATA, "a record in it is malformed")
                                      : rc;
}

status mcap_read_block(block_reader *r, mcap_indexer *x, const block *b, error *err)
{
    status rc = store_read(r, b->offset, b->size, &r->unpacker->packed, err);
    if (rc)
        return rc;
    field_reader chunk = {.rest = buf_span(&r->unpacker->packed)};
    if (chunk.rest.size < b->size)
        return error_set(err, ERR_DATA, "the file ends before it does");
    int opcode = (int)take_number(&chunk, 1);
    if (opcode == MCAP_MESSAGE)
        return read_records(r, x, buf_span(&r->unpacker->packed), false, err);
    /* Only the last block of a file that was cut short is smaller than its record. */
    bool cut = take_number(&chunk, 8) > chunk.rest.size;
    take_bytes(&chunk, 16);
    uint64_t size = take_number(&chunk, 8), crc = take_number(&chunk, 4);
    span method = take_counted(&chunk), records = take_bytes(&chunk, take_number(&chunk, 8));
    if (opcode != MCAP_CHUNK || chunk.cut != cut)
        return cut && !records.size ? OK : error_set(err, ERR_DATA, "its header is malformed");
    if ((rc = unpack(r->unpacker, method, records, size, &records, err)))
        return rc;
    if (!cut && (records.size != size || (crc && crc != mcap_crc(records))))
        return error_set(err, ERR_DATA, "its %s is wrong",
                         records.size == size ? "checksum" : "size");
    return read_records(r, x, records, cut, err);
}

/* Lists where the wanted messages are in a chunk. False if the message indexes are malformed. */
static bool find_wanted(const block_reader *r, span indexes, buf *offsets)
{
    field_reader records = {.rest = indexes}, body;
    for (int opcode; (opcode = mcap_take_record(&records, &body));) {
        const stored_topic *t = store_channel(r->bag, r->file, take_number(&body, 2));
        field_reader entries = {.rest = take_counted(&body)};
        if (opcode != MCAP_MESSAGE_INDEX || !t || body.cut)
            return false;
        while (r->filter->wanted[t->topic.number] && entries.rest.size) {
            nanos time = store_time(take_number(&entries, 8));
            uint64_t offset = take_number(&entries, 8);
            if (time >= r->filter->from && time <= r->filter->to)
                put_number(offsets, offset, 8);
        }
    }
    return !records.cut && !offsets->failed;
}

static bool read_one(block_reader *r, uint64_t offset)
{
    buf *bytes = &r->unpacker->packed;
    field_reader record, body;
    error ignored;
    if (store_read(r, offset, SHORT_READ, bytes, &ignored) || bytes->size < MCAP_RECORD_HEAD)
        return false;
    record = (field_reader){.rest = {bytes->data + 1, 8}};
    uint64_t size = MCAP_RECORD_HEAD + take_number(&record, 8);
    if (size > bytes->size && store_read(r, offset, size, bytes, &ignored))
        return false;
    record = (field_reader){.rest = buf_span(bytes)};
    if (mcap_take_record(&record, &body) != MCAP_MESSAGE)
        return false;
    mcap_message(r, body);
    return true;
}

static int by_offset(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/*
 * rosbag2's chunks have neither compression nor a checksum by default, so a few messages can be
 * read without the images between them. False if the whole chunk must be read after all.
 */
static bool pick_messages(block_reader *r, const block *b)
{
    static const char no_crc[4];
    buf *bytes = &r->unpacker->packed, *list = &r->unpacker->unpacked;
    error ignored;
    list->size = 0;
    if (!b->index_size || store_read(r, b->offset + CHUNK_CRC_AT, sizeof no_crc, bytes, &ignored) ||
        bytes->size < sizeof no_crc || memcmp(bytes->data, no_crc, sizeof no_crc) != 0 ||
        store_read(r, b->offset + b->size, b->index_size, bytes, &ignored) ||
        !find_wanted(r, buf_span(bytes), list))
        return false;
    size_t count = ITEM_COUNT(uint64_t, *list);
    if (count > b->size / SEEK_COST)
        return false;
    if (count)
        qsort(list->data, count, sizeof(uint64_t), by_offset);
    for (size_t i = 0; i < count; i++) {
        if (!read_one(r, b->offset + PLAIN_CHUNK_HEAD + ITEMS(uint64_t, *list)[i]) ||
            r->batch->bytes.size > b->size) {
            r->batch->entries.size = r->batch->bytes.size = 0;
            return false;
        }
    }
    return true;
}

status mcap_load(block_reader *r, error *err)
{
    return pick_messages(r, r->batch->block) ? OK : mcap_read_block(r, NULL, r->batch->block, err);
}

status bag_attachment(bag *b, const char *name, buf *out, error *err)
{
    const stored_attachment *a = map_get(&b->attachments, span_of(name));
    if (!a)
        return error_set(err, ERR_NOT_FOUND, "the bag has no attachment named %s", name);
    block_reader r = {.file = a->file};
    buf bytes = {0};
    status rc = store_open(a->file, &r.fd, err);
    if (!rc) {
        rc = store_read(&r, a->offset, a->size, &bytes, err);
        close(r.fd);
    }
    field_reader record = {.rest = buf_span(&bytes)}, body = record;
    int opcode = mcap_take_record(&record, &body);
    span checked = body.rest;
    take_bytes(&body, 16);
    take_counted(&body);
    take_counted(&body);
    span data = take_bytes(&body, take_number(&body, 8));
    checked.size -= body.rest.size;
    uint64_t crc = take_number(&body, 4);
    if (rc || opcode != MCAP_ATTACHMENT || body.cut || (crc && crc != mcap_crc(checked)))
        rc = error_set(err, rc ? rc : ERR_DATA, "the bag's attachment %s cannot be read", name);
    else
        buf_add(out, data.data, data.size);
    buf_free(&bytes);
    return out->failed ? error_memory(err) : rc;
}
