/* Private to bag/. What the MCAP reader and writer share: https://mcap.dev/spec */
#pragma once

#include "base/buf.h"

#define MCAP_MAGIC "\x89MCAP0\r\n"

enum {
    MCAP_HEADER = 1,
    MCAP_FOOTER,
    MCAP_SCHEMA,
    MCAP_CHANNEL,
    MCAP_MESSAGE,
    MCAP_CHUNK,
    MCAP_MESSAGE_INDEX,
    MCAP_CHUNK_INDEX,
    MCAP_ATTACHMENT,
    MCAP_ATTACHMENT_INDEX,
    MCAP_STATISTICS,
    MCAP_METADATA,
    MCAP_METADATA_INDEX,
    MCAP_SUMMARY_OFFSET,
    MCAP_DATA_END,
};

enum {
    MCAP_MAGIC_SIZE = 8,
    MCAP_RECORD_HEAD = 9,   /* an opcode and a length */
    MCAP_MESSAGE_HEAD = 22, /* a channel, a sequence number and two times */
    MCAP_FOOTER_SIZE = MCAP_RECORD_HEAD + 20,
};

/* The CRC-32 of a chunk, an attachment or a summary. */
uint32_t mcap_crc(span bytes);
