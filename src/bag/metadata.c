#include "bag/metadata.h"

#include "base/json_writer.h"
#include "base/number.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <yaml.h>

/* The numbers of rmw's policies. */
enum { KEEP_LAST = 1, KEEP_ALL = 2 };
enum { RELIABLE = 1, BEST_EFFORT = 2 };
enum { TRANSIENT_LOCAL = 1, VOLATILE = 2 };

enum { YAML_DEPTH_MAX = 16 };

void qos_write_yaml(buf *out, const qos *offered, size_t count)
{
    static const char *const durations[] = {"deadline", "lifespan", "liveliness_lease_duration"};
    for (const qos *q = offered; count--; q++) {
        if (!q->known)
            continue;
        buf_printf(out, "- history: %d\n  depth: %u\n  reliability: %d\n  durability: %d\n",
                   q->depth ? KEEP_LAST : KEEP_ALL, q->depth, q->reliable ? RELIABLE : BEST_EFFORT,
                   q->transient_local ? TRANSIENT_LOCAL : VOLATILE);
        for (size_t i = 0; i < COUNT(durations); i++)
            buf_printf(out, "  %s:\n    sec: 9223372036\n    nsec: 854775807\n", durations[i]);
        buf_add_text(out, "  liveliness: 1\n  avoid_ros_namespace_conventions: false\n");
    }
}

typedef char yaml_key[32];

/* Calls visit with each scalar, and the keys that lead to it: keys[depth] is its own, if any. */
static bool visit_scalars(yaml_parser_t *parser,
                          void (*visit)(void *context, yaml_key *keys, int depth, span text),
                          void *context)
{
    yaml_key keys[YAML_DEPTH_MAX + 1] = {""};
    bool in_map[YAML_DEPTH_MAX + 1] = {false}, key_due = false;
    int depth = 0;
    for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        if (depth == YAML_DEPTH_MAX || !yaml_parser_parse(parser, &event))
            return false;
        type = event.type;
        if (type == YAML_SCALAR_EVENT) {
            span text = {(const char *)event.data.scalar.value, event.data.scalar.length};
            if (key_due)
                text_copy(keys[depth], sizeof *keys, text);
            else
                visit(context, keys, depth, text);
            key_due = in_map[depth] && !key_due;
        } else if (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT) {
            key_due = in_map[++depth] = type == YAML_MAPPING_START_EVENT;
            *keys[depth] = '\0';
        } else if (depth && (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT)) {
            key_due = in_map[--depth];
        } else if (type == YAML_ALIAS_EVENT) {
            key_due = in_map[depth];
        }
        yaml_event_delete(&event);
    }
    return true;
}

typedef struct qos_reading {
    buf *offered;
    qos profile;
    int policies; /* how many of the profile's three have been read */
} qos_reading;

static void read_policy(void *context, yaml_key *keys, int depth, span text)
{
    const char *key = keys[depth];
    qos_reading *r = context;
    uint64_t number = 0;
    number_read_uint(text.data, text.size, &number);
    if (depth != 2)
        return;
    if (strcmp(key, "depth") == 0)
        r->profile.depth = (uint32_t)number;
    else if (strcmp(key, "reliability") == 0)
        r->profile.reliable = number != BEST_EFFORT && !span_is(text, "best_effort");
    else if (strcmp(key, "durability") == 0)
        r->profile.transient_local = number == TRANSIENT_LOCAL || span_is(text, "transient_local");
    else
        return;
    r->profile.known = true;
    if (++r->policies % 3 == 0)
        buf_add(r->offered, &r->profile, sizeof r->profile);
}

void qos_read_yaml(buf *offered, span yaml)
{
    yaml_parser_t parser;
    if (!yaml.size || !yaml_parser_initialize(&parser))
        return;
    yaml_parser_set_input_string(&parser, (const unsigned char *)yaml.data, yaml.size);
    visit_scalars(&parser, read_policy, &(qos_reading){.offered = offered});
    yaml_parser_delete(&parser);
}

/* A JSON string is a YAML string too, and keeps any text as text. */
static void write_text(buf *out, const char *lead, const char *text)
{
    buf quoted = {0};
    jw_string(&quoted, NULL, text);
    buf_printf(out, "%s %s\n", lead, buf_text(&quoted));
    out->failed |= quoted.failed;
    buf_free(&quoted);
}

static void write_extent(buf *out, const char *indent, nanos start, nanos end, uint64_t messages)
{
    buf_printf(out, "%sstarting_time:\n%s  nanoseconds_since_epoch: %" PRId64 "\n", indent, indent,
               start);
    buf_printf(out, "%sduration:\n%s  nanoseconds: %" PRId64 "\n", indent, indent, end - start);
    buf_printf(out, "%smessage_count: %" PRIu64 "\n", indent, messages);
}

void metadata_write(buf *out, const char *file, nanos start, nanos end,
                    const metadata_topic *topics, size_t count)
{
    /* Version 8 is the last whose QoS Humble can read, and later distributions read it too. */
    buf_add_text(out, "  version: 8\n  storage_identifier: mcap\n");
    buf_printf(out, "  topics_with_message_count:%s\n", count ? "" : " []");
    uint64_t messages = 0;
    for (const metadata_topic *t = topics; count--; t++) {
        buf_add_text(out, "    - topic_metadata:\n");
        write_text(out, "        name:", t->name);
        write_text(out, "        type:", t->type_name);
        write_text(out, "        serialization_format:", t->encoding);
        write_text(out, "        offered_qos_profiles:", t->qos_yaml);
        write_text(out, "        type_description_hash:", t->hash);
        buf_printf(out, "      message_count: %" PRIu64 "\n", t->count);
        messages += t->count;
    }
    write_extent(out, "  ", start, end, messages);
    buf_add_text(out, "  compression_format: \"\"\n  compression_mode: \"\"\n");
    write_text(out, "  relative_file_paths:\n    -", file);
    write_text(out, "  files:\n    - path:", file);
    write_extent(out, "      ", start, end, messages);
    buf_add_text(out, "  custom_data: ~\n  ros_distro: \"\"\n");
}

static void read_item(void *context, yaml_key *keys, int depth, span text)
{
    metadata *out = context;
    const char *section = depth >= 2 ? keys[2] : "";
    bool of_topic = strcmp(section, "topics_with_message_count") == 0;
    if (of_topic && depth == 5 && strcmp(keys[depth], "name") == 0)
        buf_add(&out->topics, text.data, strlen(text.data) + 1);
    uint64_t count;
    if (of_topic && depth == 4 && strcmp(keys[depth], "message_count") == 0 &&
        number_read_uint(text.data, text.size, &count))
        buf_add(&out->counts, &count, sizeof count);
    if (strcmp(section, "ros_distro") == 0)
        text_copy(out->distro, sizeof out->distro, text);
    if (depth != 3 || strcmp(section, "relative_file_paths") != 0)
        return;
    /* Before version 4 the paths began with the folder's name. None may lead out of the folder. */
    const char *name = text.data;
    for (const char *at = name; *at; at++)
        if (*at == '/' || *at == '\\')
            name = at + 1;
    buf_add(&out->files, name, strlen(name) + 1);
}

bool metadata_read(const char *path, metadata *out)
{
    FILE *stream = fopen(path, "rbe");
    yaml_parser_t parser;
    bool whole = false;
    if (stream && yaml_parser_initialize(&parser)) {
        yaml_parser_set_input_file(&parser, stream);
        whole = visit_scalars(&parser, read_item, out);
        yaml_parser_delete(&parser);
    }
    if (stream)
        fclose(stream);
    return whole && out->files.size && !out->files.failed;
}

void metadata_free(metadata *m)
{
    buf_free(&m->files);
    buf_free(&m->topics);
    buf_free(&m->counts);
}
