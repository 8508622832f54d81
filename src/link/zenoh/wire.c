#include "link/zenoh/wire.h"

#include "base/number.h"
#include "base/text.h"

#include <endian.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#define NO_HASH "TypeHashNotSupported"
#define BRIDGE_SLASH "\xc2\xa7" /* the section sign */
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define HEX_DIGITS "0123456789abcdef"

enum { RMW_DEFAULT_DEPTH = 42 };

static const char *const kind_codes[] = {"MP", "MS", "SS", "SC", "AS", "AC", "NN"};

/* Takes from *rest up to the next separator, or all of it. */
static span take(span *rest, char separator)
{
    const char *at = memchr(rest->data, separator, rest->size);
    span part = {rest->data, at ? (size_t)(at - rest->data) : rest->size};
    size_t used = part.size + (at != NULL);
    *rest = (span){rest->data + used, rest->size - used};
    return part;
}

static bool take_prefix(span *rest, const char *prefix)
{
    size_t size = 0;
    for (; prefix[size]; size++)
        if (size == rest->size || rest->data[size] != prefix[size])
            return false;
    *rest = (span){rest->data + size, rest->size - size};
    return true;
}

static bool made_of(span text, const char *characters)
{
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(characters, text.data[i]))
            return false;
    return text.size > 0;
}

static bool read_number(span text, uint64_t *out)
{
    return made_of(text, "0123456789") && number_read_uint(text.data, text.size, out);
}

static bool read_domain(span text, int *out)
{
    uint64_t number = 0;
    /* A key is rebuilt from the number, so it must have only one spelling. */
    if (!read_number(text, &number) || number > INT_MAX || (text.size > 1 && *text.data == '0'))
        return false;
    *out = (int)number;
    return true;
}

/* Appends words that `slash` divides to the path in out, with a `/` before each. */
static bool read_path(span text, const char *slash, char out[ROS_NAME_MAX])
{
    size_t length = strlen(out);
    do {
        size_t size = 0;
        while (size < text.size && text.data[size] != *slash)
            size++;
        if (!made_of((span){text.data, size}, WORD_CHARACTERS) || length + size + 2 > ROS_NAME_MAX)
            return false;
        out[length++] = '/';
        memcpy(out + length, text.data, size);
        length += size;
        out[length] = '\0';
        text = (span){text.data + size, text.size - size};
    } while (take_prefix(&text, slash));
    return text.size == 0;
}

static void write_path(buf *out, span path, const char *slash)
{
    for (size_t i = 0; i < path.size; i++) {
        if (path.data[i] == '/')
            buf_add_text(out, slash);
        else
            buf_add_char(out, path.data[i]);
    }
}

static bool join_type(span package, span folder, span name, char out[ROS_NAME_MAX])
{
    return made_of(package, WORD_CHARACTERS) && made_of(folder, WORD_CHARACTERS) &&
           made_of(name, WORD_CHARACTERS) && package.size + folder.size + name.size < 250 &&
           snprintf(out, ROS_NAME_MAX, "%.*s/%.*s/%.*s", (int)package.size, package.data,
                    (int)folder.size, folder.data, (int)name.size, name.data) > 0;
}

bool dds_type_parse(span text, char out[ROS_NAME_MAX])
{
    span package = take(&text, ':');
    if (!take_prefix(&text, ":"))
        return false;
    span folder = take(&text, ':');
    return take_prefix(&text, ":dds_::") && text.size && text.data[text.size - 1] == '_' &&
           join_type(package, folder, (span){text.data, text.size - 1}, out);
}

static bool read_bridge_type(span text, char out[ROS_NAME_MAX])
{
    char path[ROS_NAME_MAX] = "";
    if (!read_path(text, BRIDGE_SLASH, path))
        return false;
    span rest = span_of(path + 1), package = take(&rest, '/'), folder = take(&rest, '/');
    return join_type(package, folder, rest, out);
}

static bool read_hash(span text, char out[ROS_HASH_SIZE])
{
    span digits = text;
    *out = '\0';
    return span_is(text, NO_HASH) ||
           (take_prefix(&digits, "RIHS01_") && digits.size == 64 && made_of(digits, HEX_DIGITS) &&
            text_copy(out, ROS_HASH_SIZE, text));
}

static void write_type_and_hash(buf *out, const ros_endpoint *t)
{
    const char *last = strrchr(t->type, '/');
    buf_add_char(out, '/');
    write_path(out, (span){t->type, (size_t)(last - t->type)}, "::");
    buf_printf(out, "::dds_::%s_/%s", last + 1, *t->hash ? t->hash : NO_HASH);
}

static uint32_t read_depth(span text, uint32_t fallback)
{
    uint64_t depth = 0;
    return read_number(text, &depth) && depth <= UINT32_MAX ? (uint32_t)depth : fallback;
}

static qos read_rmw_qos(span text)
{
    span reliability = take(&text, ':'), durability = take(&text, ':');
    span depth = take(&text, ':'), history = take(&depth, ',');
    return (qos){.known = text.size > 0,
                 .reliable = !span_is(reliability, "2"),
                 .transient_local = span_is(durability, "1"),
                 .depth = span_is(history, "2") ? 0 : read_depth(depth, RMW_DEFAULT_DEPTH)};
}

static void write_rmw_qos(buf *out, qos q)
{
    buf_printf(out, "/%s:%s:%s,", q.reliable ? "" : "2", q.transient_local ? "1" : "",
               q.depth ? "" : "2");
    if (q.depth && q.depth != RMW_DEFAULT_DEPTH)
        buf_printf(out, "%" PRIu32, q.depth);
    buf_add_text(out, ":,:,:,,");
}

/* A token while it is being parsed. */
typedef struct draft {
    ros_endpoint token;
    char zid[ZID_TEXT_SIZE], hash[ROS_HASH_SIZE];
    char node[ROS_NAME_MAX], name[ROS_NAME_MAX], type[ROS_NAME_MAX];
} draft;

static bool read_zid(span text, draft *d)
{
    return made_of(text, HEX_DIGITS) && text_copy(d->zid, sizeof d->zid, text);
}

static bool read_kind(span text, end_kind *out)
{
    for (size_t i = 0; i < COUNT(kind_codes); i++) {
        *out = (end_kind)i;
        if (span_is(text, kind_codes[i]))
            return true;
    }
    return false;
}

static bool read_rmw_token(span rest, draft *d)
{
    ros_endpoint *t = &d->token;
    if (!read_domain(take(&rest, '/'), &t->domain) || !read_zid(take(&rest, '/'), d) ||
        !read_number(take(&rest, '/'), &t->node_id) ||
        !read_number(take(&rest, '/'), &t->entity_id) || !read_kind(take(&rest, '/'), &t->kind) ||
        t->kind == END_ACTION_SERVER || t->kind == END_ACTION_CLIENT)
        return false;
    take(&rest, '/'); /* the enclave */
    span space = take(&rest, '/');
    if (!take_prefix(&space, "%") || (space.size && !read_path(space, "%", d->node)) ||
        !read_path(take(&rest, '/'), "/", d->node))
        return false;
    if (t->kind == END_NODE)
        return true;
    if (!take_prefix(&rest, "%") || !read_path(take(&rest, '/'), "%", d->name) ||
        !dds_type_parse(take(&rest, '/'), d->type) || !read_hash(take(&rest, '/'), d->hash))
        return false;
    t->qos = read_rmw_qos(take(&rest, '/'));
    t->traits = take_prefix(&rest, "backends:") ? TRAIT_CPU_BUFFERS : 0;
    return true;
}

void user_data_hash(span text, char out[ROS_HASH_SIZE])
{
    *out = '\0';
    while (text.size && !*out) {
        span item = take(&text, ';');
        if (take_prefix(&item, "typehash="))
            read_hash(item, out);
    }
}

/* The numbers are those of DDS. What is left out has the default of DDS for that kind of end. */
static void read_bridge_qos(span text, draft *d)
{
    take(&text, ':'); /* whether the topic is keyed */
    span reliability = take(&text, ':'), durability = take(&text, ':');
    span depth = take(&text, ':'), history = take(&depth, ',');
    d->token.qos = (qos){.known = true,
                         .reliable = reliability.size ? span_is(reliability, "1")
                                                      : d->token.kind == END_PUBLISHER,
                         .transient_local = durability.size && !span_is(durability, "0"),
                         .depth = span_is(history, "1") ? 0 : read_depth(depth, 1)};
    user_data_hash(text, d->hash);
}

static bool read_bridge_token(span rest, draft *d)
{
    ros_endpoint *t = &d->token;
    *t = (ros_endpoint){.kind = END_NODE, .domain = BRIDGE_DOMAIN};
    if (!read_zid(take(&rest, '/'), d) || !span_is(take(&rest, '/'), "@ros2_lv"))
        return false;
    if (rest.size == 0)
        return true;
    if (!read_kind(take(&rest, '/'), &t->kind) || t->kind == END_NODE ||
        !read_path(take(&rest, '/'), BRIDGE_SLASH, d->name) ||
        !read_bridge_type(take(&rest, '/'), d->type))
        return false;
    if (t->kind <= END_SUBSCRIBER && rest.size)
        read_bridge_qos(take(&rest, '/'), d);
    return true;
}

ros_endpoint *token_parse(span text)
{
    draft d = {0};
    if (take_prefix(&text, "@ros2_lv/") ? !read_rmw_token(text, &d)
                                        : !take_prefix(&text, "@/") || !read_bridge_token(text, &d))
        return NULL;
    d.token.process = d.zid;
    d.token.node = d.node;
    d.token.name = d.name;
    d.token.type = d.type;
    d.token.hash = d.hash;
    return endpoint_new(&d.token);
}

static void write_rmw_token(buf *out, const ros_endpoint *t)
{
    const char *last = strrchr(t->node, '/');
    buf_printf(out, "@ros2_lv/%d/%s/%" PRIu64 "/%" PRIu64 "/%s/%%/", t->domain, t->process,
               t->node_id, t->entity_id, kind_codes[t->kind]);
    write_path(out, (span){t->node, last == t->node ? 1 : (size_t)(last - t->node)}, "%");
    buf_add_text(out, last);
    if (t->kind == END_NODE)
        return;
    buf_add_char(out, '/');
    write_path(out, span_of(t->name), "%");
    write_type_and_hash(out, t);
    write_rmw_qos(out, t->qos);
    if (t->traits & TRAIT_CPU_BUFFERS)
        buf_add_text(out, "/backends:cpu:");
}

static void write_bridge_token(buf *out, const ros_endpoint *t)
{
    buf_printf(out, "@/%s/@ros2_lv", t->process);
    if (t->kind == END_NODE)
        return;
    buf_printf(out, "/%s/", kind_codes[t->kind]);
    write_path(out, span_of(t->name + 1), BRIDGE_SLASH);
    buf_add_char(out, '/');
    write_path(out, span_of(t->type), BRIDGE_SLASH);
    if (t->kind > END_SUBSCRIBER)
        return;
    buf_printf(out, "/:%d:%d:%d,%" PRIu32, t->qos.reliable, t->qos.transient_local,
               t->qos.depth == 0, t->qos.depth);
    if (*t->hash)
        buf_printf(out, ":typehash=%s;", t->hash);
}

void token_write(buf *out, const ros_endpoint *t)
{
    if (!token_is_bridged(t))
        write_rmw_token(out, t);
    else
        write_bridge_token(out, t);
}

void token_write_key(buf *out, const ros_endpoint *t)
{
    if (token_is_bridged(t)) {
        buf_add_text(out, t->name + 1);
        return;
    }
    buf_printf(out, "%d%s", t->domain, t->name);
    write_type_and_hash(out, t);
}

bool rmw_key_parse(span key, rmw_key *out)
{
    span rest = key;
    *out->name = '\0';
    if (!read_domain(take(&rest, '/'), &out->domain))
        return false;
    while (rest.size) {
        span chunk = take(&rest, '/');
        if (read_path(chunk, "/", out->name))
            continue;
        span hash = take(&rest, '/');
        const char *end = hash.data + hash.size;
        out->short_size = (size_t)(chunk.data - key.data) - 1;
        out->rest = (span){end, (size_t)(key.data + key.size - end)};
        return *out->name && dds_type_parse(chunk, out->type) && read_hash(hash, out->hash);
    }
    return false;
}

/* What stands before the sequence number, the time and the gid: labels, and lengths in octal. */
static const char *const attachment_labels[][3] = {
    [LAYOUT_CURRENT] = {"", "", "\020"},
    [LAYOUT_LABELLED] = {"\017sequence_number", "\020source_timestamp", "\012source_gid\020"},
};

attachment_layout attachment_parse(span bytes, attachment *out)
{
    if (bytes.size != 33 && bytes.size != ATTACHMENT_MAX)
        return LAYOUT_UNKNOWN;
    attachment_layout layout = bytes.size == 33 ? LAYOUT_CURRENT : LAYOUT_LABELLED;
    uint64_t numbers[2];
    for (size_t i = 0; i < COUNT(numbers); i++) {
        if (!take_prefix(&bytes, attachment_labels[layout][i]))
            return LAYOUT_UNKNOWN;
        memcpy(&numbers[i], bytes.data, sizeof *numbers);
        bytes = (span){bytes.data + sizeof *numbers, bytes.size - sizeof *numbers};
    }
    if (!take_prefix(&bytes, attachment_labels[layout][2]))
        return LAYOUT_UNKNOWN;
    out->sequence = (int64_t)le64toh(numbers[0]);
    out->time = (nanos)le64toh(numbers[1]);
    memcpy(out->gid, bytes.data, GID_SIZE);
    return layout;
}

size_t attachment_write(char out[ATTACHMENT_MAX], const attachment *a, attachment_layout layout)
{
    const uint64_t numbers[] = {htole64((uint64_t)a->sequence), htole64((uint64_t)a->time)};
    char *at = out;
    for (size_t i = 0; i < COUNT(numbers); i++)
        at = mempcpy(stpcpy(at, attachment_labels[layout][i]), &numbers[i], sizeof *numbers);
    at = mempcpy(stpcpy(at, attachment_labels[layout][2]), a->gid, GID_SIZE);
    return (size_t)(at - out);
}
