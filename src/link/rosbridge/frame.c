#include "link/rosbridge/frame.h"

#include "link/rosbridge/websocket.h"

#include <math.h>
#include <stdlib.h>

enum { COPY_BELOW = 256 << 10 };

bool frame_open(buf *bytes, bool binary, frame *out)
{
    error ignored;
    message m = {.format = binary ? FORMAT_CBOR : FORMAT_JSON, .bytes = buf_span(bytes)};
    if (value_open(m, &out->root, &ignored) != OK)
        return false;
    out->bytes = bytes;
    out->transfer = 0;
    value_text(value_get(out->root, "op"), out->op, sizeof out->op);
    return true;
}

sample *frame_take(frame *f, span part, const ros_type *type)
{
    message m = {f->root.format, type, part};
    sample *s = NULL;
    if (part.size < COPY_BELOW) {
        s = sample_copy(m);
    } else {
        s = sample_adopt(m, free, f->bytes->data);
        *f->bytes = (buf){0};
    }
    if (s)
        s->checked_json = m.format == FORMAT_JSON && part.size;
    return s;
}

bool frame_is_error(const frame *f)
{
    char level[16];
    return strcmp(f->op, "status") == 0 &&
           strcmp(value_text(value_get(f->root, "level"), level, sizeof level), "error") == 0;
}

bool frame_is_status_of(const frame *f, const char *action)
{
    char topic[2 * ROS_NAME_MAX];
    value_text(value_get(f->root, "topic"), topic, sizeof topic);
    size_t length = strlen(action);
    return strcmp(f->op, "publish") == 0 && strncmp(topic, action, length) == 0 &&
           strcmp(topic + length, "/_action/status") == 0;
}

/* All topic data has the same fragment id, so two series that overlap are dropped, not spliced. */
status joiner_add(joiner *j, const frame *fragment, bool *whole, error *err)
{
    int64_t number = value_int(value_get(fragment->root, "num"));
    double total = floor(value_number(value_get(fragment->root, "total"))); /* 2.1.0 sends 2.88 */
    bool last = !((double)number + 1 < total);
    *whole = false;
    if (number < 0 || number != j->next) {
        joiner_reset(j);
        j->next = last ? 0 : -1;
        return OK;
    }
    buf scratch = {0};
    span piece = value_string(value_get(fragment->root, "data"), &scratch);
    status rc = incoming_charge(&j->share, j->text.size + piece.size, err);
    if (rc == OK)
        buf_add(&j->text, piece.data, piece.size);
    if (rc == OK && (scratch.failed || j->text.failed))
        rc = error_memory(err);
    buf_free(&scratch);
    j->next++;
    *whole = rc == OK && last;
    return rc;
}

void joiner_reset(joiner *j)
{
    error ignored;
    buf_free(&j->text);
    incoming_charge(&j->share, 0, &ignored);
    j->next = 0;
}
