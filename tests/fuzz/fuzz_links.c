/*
 * What the links take apart. After a first line of `json` come rosbridge frames, one a line, and
 * after `cbor` one frame. Otherwise each line is tried as each of Zenoh's texts.
 */
#include "support.h"

#include "base/text.h"
#include "link/rosbridge/frame.h"
#include "link/zenoh/config.h"
#include "link/zenoh/raw.h"
#include "link/zenoh/tokens.h"

#include <stdlib.h>

static void read_frame(frame *f)
{
    frame_is_error(f);
    value part = value_get(f->root, "msg");
    sample *s = part.kind == VALUE_OBJECT ? frame_take(f, value_source(part), NULL) : NULL;
    if (!s)
        return;
    value root;
    error err = {0};
    require(sample_open(s, &root, &err) == OK, "a frame's part is a message", span_of(err.text));
    require_round_trip(NULL, root);
    sample_free(s);
}

static void take_frame(joiner *fragments, span text, bool binary)
{
    buf bytes = {0};
    buf_add(&bytes, text.data, text.size);
    frame f;
    bool opened = frame_open(&bytes, binary, &f), whole = false;
    error err = {0};
    if (opened && strcmp(f.op, "fragment") == 0) {
        succeeded(joiner_add(fragments, &f, &whole, &err), &err);
        opened = whole && frame_open(&fragments->text, false, &f);
    }
    if (opened)
        read_frame(&f);
    if (whole)
        joiner_reset(fragments);
    buf_free(&bytes);
}

/* A wildcard or an empty chunk in one of our keys would reach, and end, a robot's nodes. */
static void require_plain_key(span key)
{
    require(z_keyexpr_is_canon(key.data, key.size) == Z_OK && !memchr(key.data, '*', key.size),
            "a key names one thing", key);
}

static void read_token(span text)
{
    ros_endpoint *t = token_parse(text);
    if (!t)
        return;
    buf written = {0}, key = {0};
    token_write(&written, t);
    ros_endpoint *again = token_parse(buf_span(&written));
    require(again && again->kind == t->kind && strcmp(again->name, t->name) == 0 &&
                strcmp(again->type, t->type) == 0 && strcmp(again->node, t->node) == 0,
            "a token is written as it was read", text);
    if (t->kind != END_NODE) {
        token_write_key(&key, t);
        require_plain_key(buf_span(&key));
    }
    free(again);
    free(t);
    buf_free(&written);
    buf_free(&key);
}

static void read_attachment(span bytes)
{
    attachment a;
    char written[ATTACHMENT_MAX];
    attachment_layout layout = attachment_parse(bytes, &a);
    if (layout != LAYOUT_UNKNOWN)
        require(attachment_write(written, &a, layout) == bytes.size &&
                    memcmp(written, bytes.data, bytes.size) == 0,
                "an attachment is written as it was read", bytes);
}

static void read_names(span text)
{
    arena memory = {0};
    error err = {0};
    rmw_key parts;
    const char *key = NULL;
    char name[ROS_NAME_MAX], hash[ROS_HASH_SIZE], endpoint[ENDPOINT_MAX], again[ENDPOINT_MAX];
    user_data_hash(text, hash);
    if (rmw_key_parse(text, &parts))
        require_plain_key((span){text.data, parts.short_size});
    if (succeeded(name_canonical(text, name, &err), &err) && strcmp(name, "/") != 0)
        require_plain_key(span_of(name + 1));
    if (type_name_expand(text, "msg", name))
        require_plain_key(span_of(name));
    if (succeeded(raw_key_canonical(&memory, text, &key, &err), &err))
        require(text_is_utf8(span_of(key)) && z_keyexpr_is_canon(key, strlen(key)) == Z_OK,
                "a key is canonical", text);
    if (succeeded(zenoh_endpoint_canonical(arena_copy(&memory, text), endpoint, &err), &err))
        require(zenoh_endpoint_canonical(endpoint, again, &err) == OK &&
                    strcmp(endpoint, again) == 0,
                "an endpoint has one spelling", text);
    arena_free(&memory);
}

static void keep_directory(directory *d)
{
    (void)d;
}

static void read_zenoh(span input)
{
    directory d = {0};
    token_table table = {0};
    directory_init(&d, keep_directory);
    for (span rest = input; rest.size;) {
        span line = take_first_line(&rest);
        read_token(line);
        read_attachment(line);
        read_names(line);
        tokens_update(&table, &d, line, true);
    }
    for (span rest = input; rest.size;)
        tokens_update(&table, &d, take_first_line(&rest), false);
    require(d.records.count == 0 && d.names.count == 0 && table.peers.count == 0 &&
                table.unreadable.count == 0,
            "tokens that leave are forgotten", input);
    tokens_free(&table);
    directory_release(&d);
    read_attachment(input); /* one may hold a line feed */
}

void fuzz(span input)
{
    span rest = input, head = take_first_line(&rest);
    joiner fragments = {0};
    if (span_is(head, "cbor"))
        take_frame(&fragments, rest, true);
    else if (span_is(head, "json"))
        while (rest.size)
            take_frame(&fragments, take_first_line(&rest), false);
    else
        read_zenoh(input);
    joiner_reset(&fragments);
}
