#include "bag/writer.h"

#include "bag/bytes.h"
#include "bag/mcap_format.h"
#include "bag/mcap_writer.h"
#include "bag/metadata.h"
#include "base/map.h"
#include "types/encode.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_SIZE = 1 << 20, NAME_TRIES = 10000 };
#define FLUSH_PERIOD SECOND

typedef struct topic_encoding {
    const ros_type *type;
    message_format format;
} topic_encoding;

struct bag_writer {
    arena memory;
    const char *path, *file;
    int folder;
    mcap_writer mcap;
    buf topics, encodings; /* a metadata_topic and a topic_encoding for each topic */
    map schemas;           /* a type's name and hash -> its schema's id */
    buf scratch;
    nanos flush_due;
    error broken; /* set once a write has failed: later records might need what that one held */
};

static status cannot(error *err, const char *verb, const char *path)
{
    return error_set(err, ERR_SYSTEM, "cannot %s %s: %s", verb, path, strerror(errno));
}

static status make_parents(char *path, error *err)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        status rc = mkdir(path, 0777) && errno != EEXIST ? cannot(err, "make", path) : OK;
        *slash = '/';
        if (rc)
            return rc;
    }
    return OK;
}

static status make_folder(bag_writer *w, const char *parent, const char *name, error *err)
{
    char *path = arena_printf(&w->memory, "%s/%s", parent, name);
    status rc = path ? make_parents(path, err) : error_memory(err);
    for (int number = 2; !rc && mkdir(path, 0777); number++) {
        if (errno != EEXIST || number > NAME_TRIES)
            rc = cannot(err, "make", path);
        else if (!(path = arena_printf(&w->memory, "%s/%s_%d", parent, name, number)))
            rc = error_memory(err);
    }
    if (rc)
        return rc;
    w->path = path;
    if (!(w->file = arena_printf(&w->memory, "%s_0.mcap", strrchr(path, '/') + 1)))
        return error_memory(err);
    if ((w->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0)
        w->mcap.fd = openat(w->folder, w->file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return w->mcap.fd < 0 ? cannot(err, "write in", path) : OK;
}

/* The bag's metadata as of the last flush, valid until scratch is used again. */
static span describe(bag_writer *w)
{
    metadata_topic *topics = ITEMS(metadata_topic, w->topics);
    size_t count = ITEM_COUNT(metadata_topic, w->topics);
    for (size_t i = 0; i < count && i < ITEM_COUNT(uint64_t, w->mcap.counts); i++)
        topics[i].count = ITEMS(uint64_t, w->mcap.counts)[i];
    w->scratch.size = 0;
    metadata_write(&w->scratch, w->file, w->mcap.totals.start, w->mcap.totals.end, topics, count);
    return buf_span(&w->scratch);
}

/* Replaces metadata.yaml in one step, so that it is never seen half written. */
static status save_metadata(bag_writer *w, error *err)
{
    static const char draft[] = "." METADATA_NAME;
    describe(w);
    if (w->scratch.failed)
        return error_memory(err);
    int fd = openat(w->folder, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool saved = fd >= 0 &&
                 dprintf(fd, "rosbag2_bagfile_information:\n%s", buf_text(&w->scratch)) > 0 &&
                 renameat(w->folder, draft, w->folder, METADATA_NAME) == 0;
    status rc = saved ? OK : cannot(err, "write " METADATA_NAME " in", w->path);
    if (!saved)
        unlinkat(w->folder, draft, 0);
    if (fd >= 0)
        close(fd);
    return rc;
}

static void writer_free(bag_writer *w)
{
    if (w->mcap.fd >= 0)
        close(w->mcap.fd);
    if (w->folder >= 0)
        close(w->folder);
    mcap_writer_free(&w->mcap);
    buf_free(&w->topics);
    buf_free(&w->encodings);
    buf_free(&w->scratch);
    map_free(&w->schemas, NULL);
    arena_free(&w->memory);
    free(w);
}

status bag_writer_open(const char *parent, const char *name, uint64_t max_bytes, bag_writer **out,
                       error *err)
{
    if (!*name || *name == '.' || strchr(name, '/'))
        return error_set(err, ERR_INPUT, "'%.80s' cannot be the name of a recording", name);
    bag_writer *w = malloc(sizeof *w);
    if (!w)
        return error_memory(err);
    *w = (bag_writer){.folder = -1, .mcap = {.fd = -1, .max_bytes = max_bytes}};
    status rc = make_folder(w, parent, name, err);
    if (!rc)
        rc = mcap_begin(&w->mcap, err);
    if (!rc)
        rc = bag_writer_flush(w, err);
    if (rc)
        writer_free(w);
    *out = rc ? NULL : w;
    return rc;
}

const char *bag_writer_path(const bag_writer *w)
{
    return w->path;
}

static status note_failure(bag_writer *w, status rc, const error *err)
{
    if (rc)
        w->broken = *err;
    return rc;
}

static status write_chunk(bag_writer *w, error *err)
{
    if (w->broken.code)
        return (*err = w->broken).code;
    return note_failure(w, mcap_flush(&w->mcap, err), err);
}

status bag_writer_flush(bag_writer *w, error *err)
{
    w->flush_due = clock_now() + FLUSH_PERIOD;
    status rc = write_chunk(w, err);
    return rc ? rc : save_metadata(w, err);
}

static status make_room(bag_writer *w, size_t size, error *err)
{
    /* The open chunk counts at its full size until it has been packed. */
    status rc = !w->broken.code && mcap_has_room(&w->mcap, size) ? OK : write_chunk(w, err);
    if (!rc && !mcap_has_room(&w->mcap, size))
        rc = error_set(err, ERR_LIMIT, "the recording has reached its limit of %" PRIu64 " bytes",
                       w->mcap.max_bytes);
    return rc;
}

status bag_writer_add_topic(bag_writer *w, const writer_topic *topic, size_t *number, error *err)
{
    *number = ITEM_COUNT(metadata_topic, w->topics);
    if (*number == UINT16_MAX)
        return error_set(err, ERR_LIMIT, "a recording holds at most %d topics", UINT16_MAX);
    const char *hash = topic->hash && *topic->hash ? topic->hash
                       : topic->type               ? topic->type->hash
                                                   : "";
    /* rosbags hashes the parts of an action in its own way, and refuses a bag that disagrees. */
    if (!strstr(topic->type_name, "/msg/"))
        hash = "";
    buf *text = &w->scratch;
    text->size = 0;
    qos_write_yaml(text, topic->offered, topic->offered_count);
    metadata_topic t = {.name = arena_copy(&w->memory, span_of(topic->name)),
                        .type_name = arena_copy(&w->memory, span_of(topic->type_name)),
                        .hash = arena_copy(&w->memory, span_of(hash)),
                        .encoding = topic->type || topic->format == FORMAT_CDR ? "cdr" : "json",
                        .qos_yaml = arena_copy(&w->memory, buf_span(text))};
    size_t size = text->size + 3 * (size_t)ROS_NAME_MAX;
    text->size = 0;
    buf_printf(text, "%s %s", topic->type_name, topic->type ? topic->type->hash : "");
    map_entry *schema = map_put(&w->schemas, buf_span(text));
    text->size = 0;
    if (topic->type)
        type_write_bag_definition(text, topic->type);
    if (!schema || text->failed || w->memory.failed || !buf_reserve(&w->topics, sizeof t) ||
        !buf_reserve(&w->encodings, sizeof(topic_encoding)))
        return error_memory(err);
    status rc = make_room(w, 2 * text->size + 4 * size, err);
    if (rc)
        return rc;
    if (!schema->value) {
        span definition = buf_span(text);
        uint16_t *id = schema->value = arena_alloc(&w->memory, 1, sizeof *id);
        if (!id)
            return error_memory(err);
        *id = mcap_add_schema(&w->mcap, t.type_name, topic->type ? &definition : NULL);
    }
    mcap_add_channel(&w->mcap, *(uint16_t *)schema->value, t.name, t.encoding, t.qos_yaml, t.hash);
    w->flush_due = 0; /* readers of the folder see only the topics in metadata.yaml */
    buf_add(&w->topics, &t, sizeof t);
    buf_add(&w->encodings, &(topic_encoding){topic->type, topic->format}, sizeof(topic_encoding));
    return OK;
}

static status encode(bag_writer *w, const writer_message *m, span *bytes, error *err)
{
    topic_encoding e = ITEMS(topic_encoding, w->encodings)[m->topic];
    *bytes = m->bytes;
    if (e.format == FORMAT_CDR && !m->root.kind)
        return OK;
    status rc = OK;
    w->scratch.size = 0;
    if (e.type)
        rc = encode_message(&w->scratch, e.type, m->root,
                            (encode_options){.format = FORMAT_CDR, .null_is_nan = true}, err);
    else
        value_write(&w->scratch, NULL, m->root);
    *bytes = buf_span(&w->scratch);
    return w->scratch.failed ? error_memory(err) : rc;
}

status bag_writer_add(bag_writer *w, const writer_message *m, error *err)
{
    span bytes;
    status rc = encode(w, m, &bytes, err);
    if (!rc)
        rc = make_room(w, MCAP_RECORD_HEAD + MCAP_MESSAGE_HEAD + bytes.size, err);
    if (rc)
        return rc;
    bool full = mcap_add_message(&w->mcap, m, bytes) >= CHUNK_SIZE;
    if (clock_now() >= w->flush_due)
        return bag_writer_flush(w, err);
    return full ? write_chunk(w, err) : OK;
}

status bag_writer_attach(bag_writer *w, const char *name, const char *media_type, nanos time,
                         span data, error *err)
{
    status rc = make_room(w, data.size + 2 * (strlen(name) + strlen(media_type)), err);
    return rc ? rc : note_failure(w, mcap_attach(&w->mcap, name, media_type, time, data, err), err);
}

writer_totals bag_writer_totals(const bag_writer *w)
{
    return w->mcap.totals;
}

status bag_writer_close(bag_writer *w, writer_totals *totals, error *err)
{
    if (!w)
        return OK;
    error later;
    status rc = write_chunk(w, err);
    /* After a failed write there may still be room for the index and the metadata. */
    status indexed = mcap_finish(&w->mcap, describe(w), rc ? &later : err);
    rc = rc ? rc : indexed;
    status saved = save_metadata(w, rc ? &later : err);
    rc = rc ? rc : saved;
    if (totals)
        *totals = w->mcap.totals;
    writer_free(w);
    return rc;
}
