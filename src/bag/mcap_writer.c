#include "bag/mcap_writer.h"

#include "bag/bytes.h"
#include "bag/mcap_format.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Higher levels gain little on sensor data, at several times the CPU. */
enum { ZSTD_LEVEL = 1 };

typedef struct position {
    uint16_t channel;
    nanos time;
    uint64_t offset;
} position;

/* Leaves room for a length of `size` bytes, and returns where what it counts begins. */
static size_t begin_length(buf *out, size_t size)
{
    put_number(out, 0, size);
    return out->size;
}

static void end_length(buf *out, size_t start, size_t size)
{
    uint64_t length = out->size - start;
    if (!out->failed)
        memcpy(out->data + start - size, &length, size);
}

static size_t begin_record(buf *out, int opcode)
{
    buf_add_char(out, (char)opcode);
    return begin_length(out, 8);
}

static void end_record(buf *out, size_t start)
{
    end_length(out, start, 8);
}

static void put_text(buf *out, const char *text)
{
    put_counted(out, span_of(text));
}

static span since(const buf *b, size_t start)
{
    return b->failed ? span_of("") : (span){b->data + start, b->size - start};
}

static void put_data_end(buf *out)
{
    size_t record = begin_record(out, MCAP_DATA_END);
    put_number(out, 0, 4);
    end_record(out, record);
}

/* `summary` is where the summary begins in out, and the others are offsets in the file, or 0. */
static void put_footer(buf *out, size_t summary, uint64_t summary_start, uint64_t offsets_start)
{
    buf_add_char(out, MCAP_FOOTER);
    put_number(out, MCAP_FOOTER_SIZE - MCAP_RECORD_HEAD, 8);
    put_number(out, summary_start, 8);
    put_number(out, offsets_start, 8);
    put_number(out, summary_start ? mcap_crc(since(out, summary)) : 0, 4);
    buf_add(out, MCAP_MAGIC, MCAP_MAGIC_SIZE);
}

static bool write_all(int fd, span bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = pwrite(fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* Writes w->out, which ends in a footer, over the last footer. A failure puts that one back. */
static status write_out(mcap_writer *w, error *err)
{
    status rc = OK;
    if (w->out.failed || w->chunk.failed || w->positions.failed || w->counts.failed ||
        w->schemas.failed || w->channels.failed || w->chunk_index.failed ||
        w->attachment_index.failed) {
        rc = error_memory(err);
    } else if (write_all(w->fd, buf_span(&w->out), w->data_end)) {
        w->totals.bytes = w->data_end + w->out.size;
    } else {
        rc = error_set(err, ERR_SYSTEM, "the recording could not be written: %s", strerror(errno));
        w->out.size = 0;
        put_data_end(&w->out);
        put_footer(&w->out, 0, 0, 0);
        if (ftruncate(w->fd, (off_t)w->totals.bytes) == 0)
            write_all(w->fd, buf_span(&w->out), w->data_end);
    }
    w->out.size = 0;
    return rc;
}

/* Adds the records in w->out to the file's data. */
static status commit(mcap_writer *w, error *err)
{
    size_t size = w->out.size;
    put_data_end(&w->out);
    put_footer(&w->out, 0, 0, 0);
    status rc = write_out(w, err);
    w->data_end += rc ? 0 : size;
    return rc;
}

status mcap_begin(mcap_writer *w, error *err)
{
    if (!(w->zstd = ZSTD_createCCtx()))
        return error_memory(err);
    buf_add(&w->out, MCAP_MAGIC, MCAP_MAGIC_SIZE);
    size_t record = begin_record(&w->out, MCAP_HEADER);
    put_text(&w->out, "ros2");
    put_text(&w->out, "rosgate " ROSGATE_VERSION);
    end_record(&w->out, record);
    return commit(w, err);
}

/* Ends a record that belongs in the summary, and puts a copy before the next chunk. */
static void end_declaration(mcap_writer *w, buf *summary, size_t record)
{
    end_record(summary, record);
    span whole = since(summary, record - MCAP_RECORD_HEAD);
    buf_add(&w->out, whole.data, whole.size);
}

uint16_t mcap_add_schema(mcap_writer *w, const char *type_name, const span *definition)
{
    size_t record = begin_record(&w->schemas, MCAP_SCHEMA);
    put_number(&w->schemas, ++w->schema_count, 2);
    put_text(&w->schemas, type_name);
    put_text(&w->schemas, definition ? "ros2msg" : "");
    put_counted(&w->schemas, definition ? *definition : span_of(""));
    end_declaration(w, &w->schemas, record);
    return (uint16_t)w->schema_count;
}

void mcap_add_channel(mcap_writer *w, uint16_t schema, const char *topic, const char *encoding,
                      const char *qos_yaml, const char *hash)
{
    buf *out = &w->channels;
    put_number(&w->counts, 0, sizeof(uint64_t));
    size_t record = begin_record(out, MCAP_CHANNEL);
    put_number(out, ITEM_COUNT(uint64_t, w->counts), 2);
    put_number(out, schema, 2);
    put_text(out, topic);
    put_text(out, encoding);
    size_t pairs = begin_length(out, 4);
    put_text(out, "offered_qos_profiles");
    put_text(out, qos_yaml);
    put_text(out, "topic_type_hash");
    put_text(out, hash);
    end_length(out, pairs, 4);
    end_declaration(w, out, record);
}

bool mcap_has_room(const mcap_writer *w, size_t size)
{
    enum { INDEX_ENTRY = 16, FOR_EACH_CHANNEL = 256, FIXED = 4096 };
    /* The metadata repeats each channel, with its line ends escaped. */
    uint64_t summary = w->schemas.size + 3 * w->channels.size + w->chunk_index.size +
                       w->attachment_index.size + FIXED +
                       ITEM_COUNT(uint64_t, w->counts) * FOR_EACH_CHANNEL;
    uint64_t open = w->out.size + ZSTD_COMPRESSBOUND(w->chunk.size + size) +
                    ITEM_COUNT(position, w->positions) * INDEX_ENTRY;
    return w->data_end + open + summary <= w->max_bytes;
}

size_t mcap_add_message(mcap_writer *w, const writer_message *m, span bytes)
{
    position at = {(uint16_t)(m->topic + 1), m->time, w->chunk.size};
    buf_add(&w->positions, &at, sizeof at);
    size_t record = begin_record(&w->chunk, MCAP_MESSAGE);
    put_number(&w->chunk, at.channel, 2);
    put_number(&w->chunk, m->sequence, 4);
    put_number(&w->chunk, (uint64_t)m->time, 8);
    put_number(&w->chunk, (uint64_t)(m->sent ? m->sent : m->time), 8);
    buf_add(&w->chunk, bytes.data, bytes.size);
    end_record(&w->chunk, record);
    return w->chunk.size;
}

static int by_channel_and_time(const void *left, const void *right)
{
    const position *a = left, *b = right;
    if (a->channel != b->channel)
        return a->channel - b->channel;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->offset < b->offset ? -1 : 1;
}

/* Appends the chunk's record, and returns the size of its packed part. */
static size_t put_chunk(mcap_writer *w, nanos start, nanos end)
{
    buf *out = &w->out;
    size_t record = begin_record(out, MCAP_CHUNK);
    put_number(out, (uint64_t)start, 8);
    put_number(out, (uint64_t)end, 8);
    put_number(out, w->chunk.size, 8);
    put_number(out, mcap_crc(buf_span(&w->chunk)), 4);
    put_text(out, "zstd");
    size_t packed = begin_length(out, 8), room = ZSTD_compressBound(w->chunk.size);
    char *to = buf_reserve(out, room);
    size_t size =
        to ? ZSTD_compressCCtx(w->zstd, to, room, w->chunk.data, w->chunk.size, ZSTD_LEVEL) : 0;
    out->failed |= ZSTD_isError(size);
    out->size += out->failed ? 0 : size;
    end_length(out, packed, 8);
    end_record(out, record);
    return size;
}

/* Appends a message index for each channel of the chunk, and to the chunk's index where each is. */
static void put_message_indexes(mcap_writer *w, const position *at, const position *end)
{
    size_t offsets = begin_length(&w->chunk_index, 4);
    while (at < end) {
        uint16_t channel = at->channel;
        put_number(&w->chunk_index, channel, 2);
        put_number(&w->chunk_index, w->data_end + w->out.size, 8);
        size_t record = begin_record(&w->out, MCAP_MESSAGE_INDEX);
        put_number(&w->out, channel, 2);
        size_t entries = begin_length(&w->out, 4);
        for (; at < end && at->channel == channel; at++) {
            put_number(&w->out, (uint64_t)at->time, 8);
            put_number(&w->out, at->offset, 8);
        }
        end_length(&w->out, entries, 4);
        end_record(&w->out, record);
    }
    end_length(&w->chunk_index, offsets, 4);
}

status mcap_flush(mcap_writer *w, error *err)
{
    position *positions = ITEMS(position, w->positions);
    size_t count = ITEM_COUNT(position, w->positions);
    if (!count)
        return w->out.size ? commit(w, err) : OK;
    qsort(positions, count, sizeof *positions, by_channel_and_time);
    nanos start = NEVER, end = 0;
    for (size_t i = 0; i < count; i++) {
        start = clock_earlier(start, positions[i].time);
        end = positions[i].time > end ? positions[i].time : end;
    }
    buf *index = &w->chunk_index;
    size_t indexed = index->size, chunk_at = w->out.size;
    size_t packed = put_chunk(w, start, end), chunk_end = w->out.size;
    size_t record = begin_record(index, MCAP_CHUNK_INDEX);
    put_number(index, (uint64_t)start, 8);
    put_number(index, (uint64_t)end, 8);
    put_number(index, w->data_end + chunk_at, 8);
    put_number(index, chunk_end - chunk_at, 8);
    put_message_indexes(w, positions, positions + count);
    put_number(index, w->out.size - chunk_end, 8);
    put_text(index, "zstd");
    put_number(index, packed, 8);
    put_number(index, w->chunk.size, 8);
    end_record(index, record);

    status rc = commit(w, err);
    w->chunk.size = w->positions.size = 0;
    if (rc) {
        index->size = indexed;
        return rc;
    }
    for (size_t i = 0; i < count; i++)
        ITEMS(uint64_t, w->counts)[positions[i].channel - 1]++;
    w->totals.start = w->chunk_count++ ? clock_earlier(w->totals.start, start) : start;
    w->totals.end = end > w->totals.end ? end : w->totals.end;
    w->totals.messages += count;
    return OK;
}

status mcap_attach(mcap_writer *w, const char *name, const char *media_type, nanos time, span data,
                   error *err)
{
    buf *out = &w->out, *index = &w->attachment_index;
    uint64_t offset = w->data_end + out->size;
    size_t record = begin_record(out, MCAP_ATTACHMENT);
    put_number(out, (uint64_t)time, 8);
    put_number(out, (uint64_t)time, 8);
    put_text(out, name);
    put_text(out, media_type);
    put_number(out, data.size, 8);
    buf_add(out, data.data, data.size);
    put_number(out, mcap_crc(since(out, record)), 4);
    end_record(out, record);
    status rc = commit(w, err);
    if (rc)
        return rc;
    w->attachment_count++;
    record = begin_record(index, MCAP_ATTACHMENT_INDEX);
    put_number(index, offset, 8);
    put_number(index, w->data_end - offset, 8);
    put_number(index, (uint64_t)time, 8);
    put_number(index, (uint64_t)time, 8);
    put_number(index, data.size, 8);
    put_text(index, name);
    put_text(index, media_type);
    end_record(index, record);
    return OK;
}

static void put_statistics(buf *out, const mcap_writer *w)
{
    size_t record = begin_record(out, MCAP_STATISTICS), channels = ITEM_COUNT(uint64_t, w->counts);
    put_number(out, w->totals.messages, 8);
    put_number(out, w->schema_count, 2);
    put_number(out, channels, 4);
    put_number(out, w->attachment_count, 4);
    put_number(out, 1, 4);
    put_number(out, w->chunk_count, 4);
    put_number(out, (uint64_t)w->totals.start, 8);
    put_number(out, (uint64_t)w->totals.end, 8);
    size_t counts = begin_length(out, 4);
    for (size_t i = 0; i < channels; i++) {
        put_number(out, i + 1, 2);
        put_number(out, ITEMS(uint64_t, w->counts)[i], 8);
    }
    end_length(out, counts, 4);
    end_record(out, record);
}

static void put_metadata(mcap_writer *w, span yaml, buf *index)
{
    buf *out = &w->out;
    size_t start = out->size, record = begin_record(out, MCAP_METADATA);
    put_text(out, "rosbag2");
    size_t pairs = begin_length(out, 4);
    put_text(out, "serialized_metadata");
    put_counted(out, yaml);
    end_length(out, pairs, 4);
    end_record(out, record);
    record = begin_record(index, MCAP_METADATA_INDEX);
    put_number(index, w->data_end + start, 8);
    put_number(index, out->size - start, 8);
    put_text(index, "rosbag2");
    end_record(index, record);
}

status mcap_finish(mcap_writer *w, span metadata_yaml, error *err)
{
    buf *out = &w->out, statistics = {0}, metadata_index = {0}, offsets = {0};
    put_statistics(&statistics, w);
    put_metadata(w, metadata_yaml, &metadata_index);
    put_data_end(out);
    size_t summary = out->size;
    const buf *groups[] = {&w->schemas,     &w->channels,         &statistics,
                           &w->chunk_index, &w->attachment_index, &metadata_index};
    for (size_t i = 0; i < COUNT(groups); i++) {
        out->failed |= groups[i]->failed;
        if (!groups[i]->size)
            continue;
        size_t record = begin_record(&offsets, MCAP_SUMMARY_OFFSET);
        buf_add_char(&offsets, groups[i]->data[0]);
        put_number(&offsets, w->data_end + out->size, 8);
        put_number(&offsets, groups[i]->size, 8);
        end_record(&offsets, record);
        buf_add(out, groups[i]->data, groups[i]->size);
    }
    uint64_t offsets_start = w->data_end + out->size;
    buf_add(out, offsets.data, offsets.size);
    out->failed |= offsets.failed;
    put_footer(out, summary, w->data_end + summary, offsets_start);
    buf_free(&statistics);
    buf_free(&metadata_index);
    buf_free(&offsets);
    return write_out(w, err);
}

void mcap_writer_free(mcap_writer *w)
{
    buf *all[] = {&w->counts,  &w->out,      &w->chunk,       &w->positions,
                  &w->schemas, &w->channels, &w->chunk_index, &w->attachment_index};
    for (size_t i = 0; i < COUNT(all); i++)
        buf_free(all[i]);
    ZSTD_freeCCtx(w->zstd);
}
