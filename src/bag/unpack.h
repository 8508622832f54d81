/* Private to bag/. Decompression, with a bound on what comes out. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* The most that one chunk, message or index may hold. */
enum { UNPACKED_MAX = 256 << 20 };

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

/* One thread's buffers and state, kept from chunk to chunk. Start from {0}. */
typedef struct unpacker {
    buf packed, unpacked;
    void *zstd, *lz4;
} unpacker;

/*
 * Unpacks "zstd", "lz4" or "bz2" into u->unpacked, and passes "" and "none" through. `expected` is
 * the size that the file claims, or 0. Input that is cut short gives as much as it holds. ERR_DATA
 * if it is corrupt, and ERR_LIMIT past UNPACKED_MAX.
 */
status unpack(unpacker *u, span method, span packed, uint64_t expected, span *out, error *err);

/* Frees what u holds. */
void unpacker_free(unpacker *u);

/* ERR_LIMIT if `size` is past UNPACKED_MAX. */
status unpack_check_size(uint64_t size, error *err);
