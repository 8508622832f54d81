#include "bag/unpack.h"

#include <bzlib.h>
#include <lz4frame.h>
#include <zstd.h>

/* Each takes what it can off `in`, and adds to `out` within `room`. False if the data is bad. */
typedef bool unpack_step(void *state, span *in, buf *out, size_t room);

static void advance(span *in, size_t taken, buf *out, size_t made)
{
    *in = (span){in->data + taken, in->size - taken};
    out->size += made;
}

static bool zstd_step(void *state, span *in, buf *out, size_t room)
{
    ZSTD_inBuffer from = {in->data, in->size, 0};
    ZSTD_outBuffer to = {out->data + out->size, room, 0};
    size_t result = ZSTD_decompressStream(state, &to, &from);
    advance(in, from.pos, out, to.pos);
    return !ZSTD_isError(result);
}

static bool lz4_step(void *state, span *in, buf *out, size_t room)
{
    size_t taken = in->size;
    if (LZ4F_isError(LZ4F_decompress(state, out->data + out->size, &room, in->data, &taken, NULL)))
        return false;
    advance(in, taken, out, room);
    return true;
}

static bool bz2_step(void *state, span *in, buf *out, size_t room)
{
    bz_stream *stream = state;
    stream->next_in = (char *)in->data;
    stream->avail_in = (unsigned)in->size;
    stream->next_out = out->data + out->size;
    stream->avail_out = (unsigned)room;
    int result = BZ2_bzDecompress(stream);
    size_t left = result == BZ_STREAM_END ? 0 : stream->avail_in;
    advance(in, in->size - left, out, room - stream->avail_out);
    return result == BZ_OK || result == BZ_STREAM_END;
}

status unpack_check_size(uint64_t size, error *err)
{
    return size <= UNPACKED_MAX
               ? OK
               : error_set(err, ERR_LIMIT, "it is over the limit of %d MiB", UNPACKED_MAX >> 20);
}

static status run(unpack_step *step, void *state, span in, size_t expected, buf *out, error *err)
{
    if (!state)
        return error_memory(err);
    /* Room to spare tells the end of the data from the end of the room. */
    for (size_t room = (expected ? expected : in.size) + 1;;) {
        size_t before = out->size, left = in.size;
        if (!buf_reserve(out, room))
            return error_memory(err);
        if (!step(state, &in, out, room))
            return error_set(err, ERR_DATA, "its compressed data is corrupt");
        if (expected && out->size > expected)
            return error_set(err, ERR_DATA, "it unpacks to more than its stated size");
        if (unpack_check_size(out->size, err))
            return ERR_LIMIT;
        room -= out->size - before;
        if (room && (!in.size || (in.size == left && out->size == before)))
            return OK;
        if (!room)
            room = out->size < UNPACKED_MAX / 2 ? out->size : UNPACKED_MAX - out->size + 1;
    }
}

status unpack(unpacker *u, span method, span packed, uint64_t expected, span *out, error *err)
{
    *out = packed;
    if (!method.size || span_is(method, "none"))
        return OK;
    buf *to = &u->unpacked;
    to->size = 0;
    status rc = unpack_check_size(expected, err);
    if (rc)
        return rc;
    if (span_is(method, "zstd")) {
        if (u->zstd || (u->zstd = ZSTD_createDCtx()))
            ZSTD_DCtx_reset(u->zstd, ZSTD_reset_session_only);
        rc = run(zstd_step, u->zstd, packed, expected, to, err);
    } else if (span_is(method, "lz4")) {
        LZ4F_dctx *state = u->lz4;
        if (state || !LZ4F_isError(LZ4F_createDecompressionContext(&state, LZ4F_VERSION)))
            LZ4F_resetDecompressionContext(u->lz4 = state);
        rc = run(lz4_step, u->lz4, packed, expected, to, err);
    } else if (span_is(method, "bz2")) {
        bz_stream stream = {0};
        bool ready = BZ2_bzDecompressInit(&stream, 0, 0) == BZ_OK;
        rc = run(bz2_step, ready ? &stream : NULL, packed, expected, to, err);
        BZ2_bzDecompressEnd(&stream);
    } else {
        rc = error_set(err, ERR_DATA, "its compression is '%.*s', which rosgate does not know",
                       method.size < 20 ? (int)method.size : 20, method.data);
    }
    *out = buf_span(to);
    return rc;
}

void unpacker_free(unpacker *u)
{
    buf_free(&u->packed);
    buf_free(&u->unpacked);
    ZSTD_freeDCtx(u->zstd);
    LZ4F_freeDecompressionContext(u->lz4);
    *u = (unpacker){0};
}
