/* Private to bag/. Reads MCAP's records, for the index and for loading alike. */
#pragma once

#include "bag/mcap_format.h"
#include "bag/store.h"

/* The state of indexing one file. Loading a block needs none. */
typedef struct mcap_indexer {
    block_reader *reader;
    bag_file *file;
    buf schemas; /* by id */
} mcap_indexer;

/* Takes one record off `records`, and gives its opcode. 0 at the end, or if it is not whole. */
int mcap_take_record(field_reader *records, field_reader *body);

/* Takes in a schema or a channel, and passes over any other record. */
status mcap_declare(mcap_indexer *x, int opcode, field_reader body, error *err);

/* Hands a message record to store_message. */
void mcap_message(block_reader *r, field_reader body);

/* Hands the messages of a block to store_message, and its declarations to x unless that is NULL. */
status mcap_read_block(block_reader *r, mcap_indexer *x, const block *b, error *err);

/* As bag_format.load. */
status mcap_load(block_reader *r, error *err);
