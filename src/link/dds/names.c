#include "link/dds/names.h"

#include "base/text.h"

#include <stdio.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define DISCOVERY_TYPE "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_"
#define DISCOVERY_HASH "RIHS01_91a0593bacdcc50ea9bdcf849a938b128412cc1ea821245c663bcd26f83c295e"

enum { DDS_NAME_MAX = 255, CDR_HEADER_SIZE = 4, HUMBLE_GID_SIZE = 24 };

static const struct {
    const char *prefix, *suffix, *type_suffix;
} spellings[] = {
    [ROLE_MESSAGE] = {"rt", "", "_"},
    [ROLE_REQUEST] = {"rq", "Request", "_Request_"},
    [ROLE_REPLY] = {"rr", "Reply", "_Response_"},
};

static bool read_name(span name, char out[ROS_NAME_MAX])
{
    error invalid;
    return name_canonical(name, out, &invalid) == OK && span_is(name, out);
}

/* pkg::msg::dds_::Name_ becomes pkg/msg/Name. */
static bool read_type(const char *type, const char *suffix, char out[ROS_NAME_MAX])
{
    size_t package = strspn(type, WORD);
    if (!package || !text_starts(type + package, "::"))
        return false;
    const char *folder = type + package + 2;
    size_t folder_size = strspn(folder, WORD);
    if (!folder_size || !text_starts(folder + folder_size, "::dds_::"))
        return false;
    const char *name = folder + folder_size + strlen("::dds_::");
    size_t size = strspn(name, WORD);
    return !name[size] && size > strlen(suffix) && text_ends(name, suffix) &&
           snprintf(out, ROS_NAME_MAX, "%.*s/%.*s/%.*s", (int)package, type, (int)folder_size,
                    folder, (int)(size - strlen(suffix)), name) < ROS_NAME_MAX;
}

static void read_hash(span user_data, char out[ROS_HASH_SIZE])
{
    span hash;
    size_t digits = strlen("RIHS01_");
    if (!dds_user_data_find(user_data, "typehash", &hash) || !text_copy(out, ROS_HASH_SIZE, hash) ||
        !text_starts(out, "RIHS01_") ||
        digits + strspn(out + digits, "0123456789abcdef") != ROS_HASH_SIZE - 1)
        *out = '\0';
}

void dds_name_read(dds_end_texts texts, ros_topic *out)
{
    *out = (ros_topic){0};
    for (dds_role role = ROLE_MESSAGE; role <= ROLE_REPLY; role++) {
        size_t size = strlen(texts.topic), around = 2 + strlen(spellings[role].suffix);
        if (size > around && text_starts(texts.topic, spellings[role].prefix) &&
            text_ends(texts.topic, spellings[role].suffix) &&
            read_name((span){texts.topic + 2, size - around}, out->name) &&
            read_type(texts.type, spellings[role].type_suffix, out->type))
            out->role = role;
    }
    read_hash(texts.user_data, out->hash);
}

bool dds_name_write(buf *out, dds_role role, const char *name, const char *type, const char *hash)
{
    char topic[DDS_NAME_MAX + 1] = DISCOVERY_TOPIC, spelt[DDS_NAME_MAX + 1] = DISCOVERY_TYPE;
    if (role != ROLE_NONE) {
        const char *folder = strchr(type, '/'), *last = strrchr(type, '/');
        if (folder == last ||
            snprintf(topic, sizeof topic, "%s%s%s", spellings[role].prefix, name,
                     spellings[role].suffix) > DDS_NAME_MAX ||
            snprintf(spelt, sizeof spelt, "%.*s::%.*s::dds_::%s%s", (int)(folder - type), type,
                     (int)(last - folder - 1), folder + 1, last + 1,
                     spellings[role].type_suffix) > DDS_NAME_MAX)
            return false;
    }
    dds_texts_write(out, (dds_end_texts){topic, spelt, {0}});
    if (role == ROLE_NONE || *hash)
        buf_printf(out, "typehash=%s;", role == ROLE_NONE ? DISCOVERY_HASH : hash);
    return true;
}

bool dds_user_data_find(span user_data, const char *key, span *value)
{
    size_t size = strlen(key);
    for (const char *end; user_data.size && (end = memchr(user_data.data, ';', user_data.size));) {
        size_t item = (size_t)(end - user_data.data);
        /* rmw_cyclonedds has a space after some of its separators. */
        span pair = text_trim((span){user_data.data, item});
        if (pair.size > size && memcmp(pair.data, key, size) == 0 && pair.data[size] == '=') {
            if (value)
                *value = (span){pair.data + size + 1, pair.size - size - 1};
            return true;
        }
        user_data = (span){end + 1, user_data.size - item - 1};
    }
    return false;
}

typedef struct cdr_reader {
    span bytes;
    size_t at;
    bool failed;
} cdr_reader;

static const char *take(cdr_reader *r, size_t size)
{
    r->failed |= r->at > r->bytes.size || size > r->bytes.size - r->at;
    if (r->failed)
        return NULL;
    r->at += size;
    return r->bytes.data + r->at - size;
}

static uint32_t take_count(cdr_reader *r)
{
    r->at += -r->at & 3;
    const uint8_t *bytes = (const uint8_t *)take(r, 4);
    uint32_t count = 0;
    for (size_t i = 0; bytes && i < 4; i++)
        count = count << 8 | bytes[r->bytes.data[1] & 1 ? 3 - i : i];
    return count;
}

static span take_string(cdr_reader *r)
{
    uint32_t size = take_count(r);
    const char *text = take(r, size);
    r->failed |= size == 0 || size > ROS_NAME_MAX;
    return r->failed ? span_of("") : (span){text, size - 1};
}

static guid take_gid(cdr_reader *r, size_t size)
{
    guid id = {0};
    const char *bytes = take(r, size);
    if (bytes)
        memcpy(&id, bytes, sizeof id);
    return id;
}

static void take_node(cdr_reader *r, size_t gid_size, node_report *out)
{
    span space = take_string(r), leaf = take_string(r);
    char typed[3 * ROS_NAME_MAX], name[ROS_NAME_MAX];
    snprintf(typed, sizeof typed, "%.*s/%.*s", span_is(space, "/") ? 0 : (int)space.size,
             space.data, (int)leaf.size, leaf.data);
    const char *kept =
        read_name(span_of(typed), name) ? arena_copy(&out->memory, span_of(name)) : "";
    size_t index = out->nodes.size / sizeof kept;
    buf_add(&out->nodes, (const void *)&kept, sizeof kept);
    for (int readers_then_writers = 0; readers_then_writers < 2; readers_then_writers++)
        for (uint32_t left = take_count(r); left && !r->failed; left--)
            buf_add(&out->owners, &(end_owner){take_gid(r, gid_size), index}, sizeof(end_owner));
}

static bool read_report(span cdr, size_t gid_size, node_report *out)
{
    cdr_reader r = {.bytes = cdr};
    take(&r, CDR_HEADER_SIZE);
    *out = (node_report){.participant = take_gid(&r, gid_size)};
    for (uint32_t left = take_count(&r); left && !r.failed; left--)
        take_node(&r, gid_size, out);
    return !r.failed && cdr.size - r.at < 4 && !out->nodes.failed && !out->owners.failed &&
           !out->memory.failed;
}

bool node_report_read(span cdr, node_report *out)
{
    if (read_report(cdr, sizeof(guid), out))
        return true;
    node_report_free(out);
    return read_report(cdr, HUMBLE_GID_SIZE, out);
}

void node_report_free(node_report *r)
{
    buf_free(&r->nodes);
    buf_free(&r->owners);
    arena_free(&r->memory);
}
