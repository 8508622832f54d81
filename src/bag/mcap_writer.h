/* Private to bag/. One MCAP file with zstd chunks, which ends in a footer after every write. */
#pragma once

#include "bag/writer.h"

#include <zstd.h>

/* Start from {.fd = an empty file, .max_bytes}. The fields after `totals` are private. */
typedef struct mcap_writer {
    int fd;
    uint64_t max_bytes;
    buf counts; /* for each channel, a uint64_t: its messages in the file */
    writer_totals totals;
    uint64_t data_end; /* where the next record goes, over the footer */
    ZSTD_CCtx *zstd;
    buf out;                           /* records on their way to the file */
    buf chunk, positions;              /* the open chunk, and where its messages are */
    buf schemas, channels;             /* their records, again for the summary */
    buf chunk_index, attachment_index; /* the same */
    uint32_t schema_count, chunk_count, attachment_count;
} mcap_writer;

/* Writes the header. */
status mcap_begin(mcap_writer *w, error *err);

/* Adds a ros2msg schema, or with NULL a schema that only names the type. Gives its id. */
uint16_t mcap_add_schema(mcap_writer *w, const char *type_name, const span *definition);

/* Adds the next channel. */
void mcap_add_channel(mcap_writer *w, uint16_t schema, const char *topic, const char *encoding,
                      const char *qos_yaml, const char *hash);

/* Whether the file would keep to max_bytes with this much more, even if none of it packs. */
bool mcap_has_room(const mcap_writer *w, size_t size);

/* Adds a message to the open chunk, and returns the chunk's size. */
size_t mcap_add_message(mcap_writer *w, const writer_message *m, span bytes);

/* Each writes to the file. A failure leaves it as it was before, and empties the open chunk. */
status mcap_flush(mcap_writer *w, error *err);
status mcap_attach(mcap_writer *w, const char *name, const char *media_type, nanos time, span data,
                   error *err);

/* Writes the summary, after a record with the bag's metadata, where rosbag2 looks for that. */
status mcap_finish(mcap_writer *w, span metadata_yaml, error *err);

/* Frees what w holds, but leaves the file open. */
void mcap_writer_free(mcap_writer *w);
