#include "link/dds/rtps.h"

enum { PAD = 0x01, ACKNACK = 0x06, HEARTBEAT = 0x07, INFO_TS = 0x09, INFO_DST = 0x0e };
enum { DATA = 0x15, DATA_FRAG = 0x16 };
enum { LITTLE = 1, FINAL = 2, INLINE_QOS = 2, HAS_DATA = 4, HAS_KEY = 8 };
enum { SENTINEL = 0x01, PARTICIPANT_GUID = 0x50, END_GUID = 0x5a, KEY_HASH = 0x70, STATUS = 0x71 };
enum { BUILT_IN = 0xc0, BUILT_IN_WRITER = 0xc2, DATA_HEADER_SIZE = 24, HEARTBEAT_SIZE = 32 };

static uint32_t read_number(span part, size_t at, size_t size)
{
    const uint8_t *bytes = (const uint8_t *)part.data;
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[at + (bytes[1] & LITTLE ? size - 1 - i : i)];
    return number;
}

static int64_t read_sequence(span part, size_t at)
{
    return (int64_t)((uint64_t)read_number(part, at, 4) << 32 | read_number(part, at + 4, 4));
}

static void read_ends(rtps_walk *w, size_t at)
{
    memcpy(&w->reader, w->part.data + at, 4);
    memcpy(&w->writer, w->part.data + at + 4, 4);
}

static uint8_t kind_of_writer(const rtps_walk *w)
{
    return ((const uint8_t *)&w->writer)[3];
}

/* Copies a parameter out of the list at *at, and steps past that list. False if it is not there. */
static bool read_parameter(span part, size_t *at, uint32_t id, uint32_t other_id, void *out,
                           size_t size)
{
    bool found = false;
    while (*at + 4 <= part.size) {
        uint32_t name = read_number(part, *at, 2), length = read_number(part, *at + 2, 2);
        *at += 4;
        if (name == SENTINEL)
            return found;
        if (length > part.size - *at)
            break;
        if ((name == id || name == other_id) && length == size) {
            memcpy(out, part.data + *at, size);
            found = true;
        }
        *at += length;
    }
    return false;
}

static bool read_goodbye(rtps_walk *w)
{
    size_t at = 8 + read_number(w->part, 6, 2);
    if (memcmp(w->packet.data + 6, "\x01\x10", 2) != 0 || kind_of_writer(w) != BUILT_IN_WRITER ||
        (w->part.data[1] & (INLINE_QOS | HAS_KEY)) != (INLINE_QOS | HAS_KEY) ||
        !read_parameter(w->part, &at, STATUS, STATUS, w->how_gone, sizeof w->how_gone))
        return false;
    at += 4; /* the key's own header */
    w->first = read_sequence(w->part, 16);
    return read_parameter(w->part, &at, END_GUID, PARTICIPANT_GUID, &w->gone, sizeof w->gone);
}

static rtps_kind classify(rtps_walk *w)
{
    static const uint8_t anyone[GUID_PREFIX_SIZE];
    span part = w->part;
    uint8_t id = (uint8_t)part.data[0];
    if (id == INFO_DST && part.size >= 4 + GUID_PREFIX_SIZE && w->own_prefix)
        w->for_others = memcmp(part.data + 4, w->own_prefix, GUID_PREFIX_SIZE) != 0 &&
                        memcmp(part.data + 4, anyone, GUID_PREFIX_SIZE) != 0;
    if (w->for_others || part.size < DATA_HEADER_SIZE)
        return RTPS_OTHER;
    read_ends(w, id == DATA || id == DATA_FRAG ? 8 : 4);
    if (id == DATA && read_goodbye(w))
        return RTPS_GOODBYE;
    if (kind_of_writer(w) & BUILT_IN)
        return RTPS_OTHER;
    if (id == DATA || id == DATA_FRAG)
        return RTPS_DATA;
    w->first = read_sequence(part, 12);
    /* A reader that has heard no heartbeat asks for one: it is not final, and names no message. */
    if (id == ACKNACK && w->first > 0 && ((part.data[1] & FINAL) || read_number(part, 20, 4)))
        return RTPS_ANSWER;
    if (id != HEARTBEAT || part.size < HEARTBEAT_SIZE)
        return RTPS_OTHER;
    w->last = read_sequence(part, 20);
    return RTPS_HEARTBEAT;
}

bool rtps_next(rtps_walk *w)
{
    if (w->packet.size < RTPS_HEADER_SIZE || memcmp(w->packet.data, "RTPS", 4) != 0)
        return false;
    size_t at =
        w->part.data ? (size_t)(w->part.data - w->packet.data) + w->part.size : RTPS_HEADER_SIZE;
    span rest = {w->packet.data + at, w->packet.size - at};
    if (rest.size < 4)
        return false;
    size_t size = 4 + read_number(rest, 2, 2);
    bool to_the_end = size == 4 && rest.data[0] != PAD && rest.data[0] != INFO_TS;
    w->part = (span){rest.data, to_the_end || size > rest.size ? rest.size : size};
    w->kind = classify(w);
    return true;
}

guid rtps_sender(const rtps_walk *w, uint32_t entity)
{
    guid id;
    memcpy(id.bytes, w->packet.data + 8, GUID_PREFIX_SIZE);
    memcpy(id.bytes + GUID_PREFIX_SIZE, &entity, sizeof entity);
    return id;
}

uint32_t rtps_entity(guid id)
{
    uint32_t entity;
    memcpy(&entity, id.bytes + GUID_PREFIX_SIZE, sizeof entity);
    return entity;
}

static void add_number(buf *out, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buf_add_char(out, (char)(number >> 8 * i));
}

static void add_header(buf *out, uint8_t id, uint8_t flags, size_t size)
{
    add_number(out, id | (unsigned)(flags | LITTLE) << 8 | size << 16, 4);
}

static void add_sequence(buf *out, int64_t number)
{
    add_number(out, (uint64_t)number >> 32, 4);
    add_number(out, (uint64_t)number, 4);
}

static void add_data_header(buf *out, uint8_t flags, uint32_t reader, uint32_t writer,
                            int64_t number, size_t size)
{
    add_header(out, DATA, flags, DATA_HEADER_SIZE - 4 + size);
    add_number(out, 16 << 16, 4); /* no more flags, and the distance to what follows */
    buf_add(out, &reader, sizeof reader);
    buf_add(out, &writer, sizeof writer);
    add_sequence(out, number);
}

static void add_parameter(buf *out, uint32_t id, const void *data, size_t size)
{
    add_number(out, id | size << 16, 4);
    buf_add(out, data, size);
}

void rtps_add_goodbye(buf *out, const rtps_walk *w)
{
    size_t size = 3 * 4 + sizeof w->gone + sizeof w->how_gone;
    add_data_header(out, INLINE_QOS, w->reader, w->writer, w->first, size);
    add_parameter(out, KEY_HASH, &w->gone, sizeof w->gone);
    add_parameter(out, STATUS, w->how_gone, sizeof w->how_gone);
    add_parameter(out, SENTINEL, "", 0);
}

void rtps_add_heartbeat(buf *out, const rtps_walk *w, int64_t first, int64_t last)
{
    add_header(out, HEARTBEAT, 0, HEARTBEAT_SIZE - 4);
    buf_add(out, w->part.data + 4, 8);
    add_sequence(out, first);
    add_sequence(out, last);
    add_number(out, read_number(w->part, 28, 4), 4);
}

void rtps_add_data(buf *out, uint32_t writer, int64_t number, nanos written, span bytes)
{
    add_header(out, INFO_TS, 0, 8);
    add_number(out, (uint64_t)(written / SECOND), 4);
    add_number(out, ((uint64_t)(written % SECOND) << 32) / SECOND, 4);
    add_data_header(out, HAS_DATA, 0, writer, number, bytes.size);
    buf_add(out, bytes.data, bytes.size);
}
