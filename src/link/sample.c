#include "link/sample.h"

#include <stdatomic.h>
#include <stdlib.h>

static atomic_size_t held_bytes;

/* A sample that is charged for m's bytes, with `room` more bytes behind it. */
static sample *sample_new(message m, size_t room, nanos received)
{
    size_t held = sizeof(sample) + m.bytes.size;
    bool fits = atomic_fetch_add(&held_bytes, held) + held <= SAMPLE_BUDGET;
    sample *s = fits ? malloc(sizeof *s + room) : NULL;
    if (s)
        *s = (sample){.message = m, .received = received, .held = held};
    else
        held_bytes -= held;
    return s;
}

sample *sample_copy(message m)
{
    return sample_copy_at(m, clock_now());
}

sample *sample_copy_at(message m, nanos received)
{
    sample *s = sample_new(m, m.bytes.size, received);
    if (s && m.bytes.size)
        s->message.bytes.data = memcpy(s + 1, m.bytes.data, m.bytes.size);
    return s;
}

sample *sample_adopt(message m, void (*release)(void *owner), void *owner)
{
    sample *s = sample_new(m, 0, clock_now());
    if (!s) {
        release(owner);
        return NULL;
    }
    s->release = release;
    s->owner = owner;
    return s;
}

void sample_free(sample *s)
{
    if (!s)
        return;
    if (s->release)
        s->release(s->owner);
    held_bytes -= s->held;
    free(s);
}

status sample_open(const sample *s, value *out, error *err)
{
    if (s->message.format == FORMAT_CDR && !s->message.type)
        return error_set(err, ERR_UNSUPPORTED,
                         "the message's type is unknown; give its definition with --types DIR");
    if (s->checked_json)
        *out = value_reopen_json(s->message);
    status rc = s->checked_json ? OK : value_open(s->message, out, err);
    if (rc == OK && s->path)
        *out = value_get(*out, s->path);
    return rc;
}

nanos sample_wall_time(const sample *s)
{
    return clock_wall() - (clock_now() - s->received);
}
