#include "ros/tf.h"

#include "base/text.h"
#include "types/type.h"

#include <math.h>
#include <stdlib.h>

/* Past either limit an edge forgets the older half of what it holds. */
enum { HISTORY_MAX = 4096, STORED_MAX = 250000 };

/* A stamp this much older than an edge's newest means that the robot's clock started again. */
#define CLOCK_RESTART (10 * SECOND)

/* An edge's history is an array of these, in order of stamp. */
typedef struct moment {
    nanos stamp;
    transform transform;
} moment;

static moment *moments(const tf_frame *frame)
{
    return (moment *)frame->history.data;
}

static size_t moment_count(const tf_frame *frame)
{
    return frame->history.size / sizeof(moment);
}

/* The index of the first moment that is not before stamp. */
static size_t moment_search(const tf_frame *frame, nanos stamp)
{
    size_t low = 0, high = moment_count(frame);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (moments(frame)[middle].stamp < stamp)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void forget(tf_buffer *tf, tf_frame *frame, size_t count)
{
    if (!count)
        return;
    frame->history.size -= count * sizeof(moment);
    memmove(moments(frame), moments(frame) + count, frame->history.size);
    tf->stored -= count;
}

static void remember(tf_buffer *tf, tf_frame *frame, moment m)
{
    if (moment_count(frame) >= HISTORY_MAX || tf->stored >= STORED_MAX)
        forget(tf, frame, moment_count(frame) / 2);
    size_t count = moment_count(frame), at = moment_search(frame, m.stamp);
    if (at == count || moments(frame)[at].stamp != m.stamp) {
        if (!buf_push(&frame->history, sizeof m)) {
            tf->dropped++;
            return;
        }
        memmove(moments(frame) + at + 1, moments(frame) + at, (count - at) * sizeof m);
        tf->stored++;
    }
    moments(frame)[at] = m;
}

const char *tf_plain_name(const char *name)
{
    return name + strspn(name, "/");
}

const tf_frame *tf_find(const tf_buffer *tf, const char *name)
{
    return map_get(&tf->by_name, span_of(tf_plain_name(name)));
}

size_t tf_count(const tf_buffer *tf)
{
    return tf->frames.size / sizeof(tf_frame *);
}

const tf_frame *tf_at(const tf_buffer *tf, size_t index)
{
    return ((tf_frame **)tf->frames.data)[index];
}

static tf_frame *find_or_add(tf_buffer *tf, const char *name)
{
    tf_frame *frame = map_get(&tf->by_name, span_of(name));
    if (frame || tf_count(tf) >= TF_FRAMES_MAX || strlen(name) >= ROS_NAME_MAX)
        return frame;
    map_entry *entry = map_put(&tf->by_name, span_of(name));
    if (!entry || !buf_reserve(&tf->frames, sizeof(tf_frame *)))
        return NULL;
    frame = calloc(1, sizeof *frame);
    if (!frame)
        return NULL;
    frame->name = entry->key;
    entry->value = frame;
    buf_add(&tf->frames, (const void *)&frame, sizeof(tf_frame *));
    return frame;
}

/* The checks, and the tolerance, are those of tf2's BufferCore. */
static const char *find_defect(transform t, bool own_parent)
{
    double length = 0;
    for (size_t i = 0; i < 4; i++)
        length += t.rotation[i] * t.rotation[i];
    if (own_parent)
        return "it names itself as its parent";
    if (!isfinite(length + t.translation[0] + t.translation[1] + t.translation[2]))
        return "it holds a number that is not finite";
    return fabs(length - 1) < 0.01 ? NULL : "its rotation is not a quaternion of length 1";
}

void tf_add(tf_buffer *tf, const char *parent, const char *child, transform t, nanos stamp,
            bool is_static, nanos received)
{
    parent = tf_plain_name(parent);
    child = tf_plain_name(child);
    if (!*parent || !*child) {
        tf->nameless++;
        return;
    }
    tf_frame *above = find_or_add(tf, parent), *frame = above ? find_or_add(tf, child) : NULL;
    if (!frame) {
        tf->dropped++;
        return;
    }
    const char *defect = find_defect(t, above == frame);
    if (defect)
        frame->defect = defect;
    /* An edge that was only ever defective is still shown, though no look-up crosses it. */
    if (defect && (above == frame || moment_count(frame)))
        return;
    bool moved = frame->parent && frame->parent != above;
    if (moved) {
        frame->other_parent = frame->parent;
        frame->parent_changes++;
    }
    if (!frame->other_parent && !defect) {
        frame->both_kinds |= frame->count && frame->is_static != is_static;
        rivalry_add(&frame->writers, t.translation, tf->publisher);
    }
    if (moved || is_static || frame->is_static || stamp < frame->stamp - CLOCK_RESTART)
        forget(tf, frame, moment_count(frame));
    if (!moment_count(frame) || stamp >= frame->stamp) {
        frame->latest = t;
        frame->stamp = stamp;
    }
    frame->parent = above;
    frame->is_static = is_static;
    frame->received = received;
    if (frame->count++ == 0)
        frame->first_received = received;
    if (!defect)
        remember(tf, frame, (moment){stamp, transform_normalized(t)});
}

const tf_frame *tf_root(const tf_frame *frame)
{
    for (size_t depth = 0; depth <= TF_DEPTH_MAX; depth++, frame = frame->parent)
        if (!frame->parent)
            return frame;
    return NULL;
}

bool tf_in_cycle(const tf_frame *frame)
{
    const tf_frame *at = frame->parent;
    for (size_t depth = 0; at && at != frame && depth < TF_DEPTH_MAX; depth++)
        at = at->parent;
    return at == frame;
}

double tf_rate(const tf_frame *frame)
{
    if (frame->is_static || frame->received <= frame->first_received)
        return NAN;
    return (double)(frame->count - 1) / clock_seconds(frame->received - frame->first_received);
}

static status find_rooted(const tf_buffer *tf, const char *name, const tf_frame **out, error *err)
{
    *out = tf_find(tf, name);
    if (*out && tf_root(*out))
        return OK;
    if (*out)
        return error_set(err, ERR_DATA,
                         "the parents of frame '%s' form a cycle, or are more than %d deep. "
                         "get_tf_tree shows them.",
                         name, TF_DEPTH_MAX);
    if (!tf_count(tf))
        return error_set(err, ERR_NOT_FOUND, "no transform was heard on /tf or /tf_static.");
    nearest near = {.wanted = name};
    for (size_t i = 0; i < tf_count(tf); i++)
        nearest_offer(&near, tf_at(tf, i)->name);
    char hint[512];
    return error_set(err, ERR_NOT_FOUND, "frame '%.255s' is not among the %zu heard on TF.%s", name,
                     tf_count(tf), nearest_hint(&near, hint, sizeof hint));
}

static size_t depth_of(const tf_frame *frame)
{
    size_t depth = 0;
    for (; frame->parent; frame = frame->parent)
        depth++;
    return depth;
}

/* Both frames must have the same root. */
static const tf_frame *common_ancestor(const tf_frame *a, const tf_frame *b)
{
    size_t depth_a = depth_of(a), depth_b = depth_of(b);
    for (; depth_a > depth_b; depth_a--)
        a = a->parent;
    for (; depth_b > depth_a; depth_b--)
        b = b->parent;
    while (a != b) {
        a = a->parent;
        b = b->parent;
    }
    return a;
}

/* Checks the edges up to the common frame, and lowers the answer's times to theirs. */
static status survey(const tf_frame *frame, tf_answer *answer, error *err)
{
    for (; frame != answer->common; frame = frame->parent) {
        if (!moment_count(frame))
            return error_set(err, ERR_DATA, "tf2 ignores the transform from '%s' to '%s': %s.",
                             frame->parent->name, frame->name,
                             frame->defect ? frame->defect : "rosgate ran out of memory");
        if (frame->is_static)
            continue;
        /* To tf2, a stamp of zero sets no bound on the common time. */
        if (frame->stamp && (!answer->stamp || frame->stamp < answer->stamp))
            answer->stamp = frame->stamp;
        if (answer->is_static || frame->received < answer->received)
            answer->received = frame->received;
        answer->is_static = false;
    }
    return OK;
}

static transform edge_at(const tf_frame *frame, tf_answer *answer)
{
    const moment *m = moments(frame);
    if (frame->is_static)
        return m->transform;
    size_t count = moment_count(frame), at = moment_search(frame, answer->stamp);
    if (at > 0 && at < count)
        return transform_between(m[at - 1].transform, m[at].transform,
                                 (double)(answer->stamp - m[at - 1].stamp) /
                                     (double)(m[at].stamp - m[at - 1].stamp));
    m += at ? count - 1 : 0;
    if (llabs(m->stamp - answer->stamp) > llabs(answer->gap)) {
        answer->gap = m->stamp - answer->stamp;
        answer->inexact = frame;
    }
    return m->transform;
}

static transform pose_in_common(const tf_frame *frame, tf_answer *answer)
{
    transform t = TRANSFORM_IDENTITY;
    for (; frame != answer->common; frame = frame->parent)
        t = transform_join(edge_at(frame, answer), t);
    return t;
}

status tf_lookup(const tf_buffer *tf, const char *to, const char *from, nanos stamp, tf_answer *out,
                 error *err)
{
    *out = (tf_answer){.transform = TRANSFORM_IDENTITY, .is_static = true};
    if (strcmp(tf_plain_name(to), tf_plain_name(from)) == 0)
        return OK;
    const tf_frame *outer = NULL, *inner = NULL;
    status rc = find_rooted(tf, to, &outer, err);
    if (rc == OK)
        rc = find_rooted(tf, from, &inner, err);
    if (rc)
        return rc;
    if (tf_root(outer) != tf_root(inner))
        return error_set(err, ERR_NOT_FOUND,
                         "'%s' is in the tree under '%s' and '%s' in the tree under '%s', and no "
                         "transform that joins the two was heard.",
                         outer->name, tf_root(outer)->name, inner->name, tf_root(inner)->name);
    out->common = common_ancestor(outer, inner);
    rc = survey(outer, out, err);
    if (rc == OK)
        rc = survey(inner, out, err);
    if (rc)
        return rc;
    if (stamp != TF_LATEST && !out->is_static)
        out->stamp = stamp;
    transform back = transform_inverse(pose_in_common(outer, out));
    out->transform = transform_join(back, pose_in_common(inner, out));
    return OK;
}

void tf_free(tf_buffer *tf)
{
    for (size_t i = 0; i < tf_count(tf); i++)
        buf_free(&((tf_frame **)tf->frames.data)[i]->history);
    map_free(&tf->by_name, free);
    buf_free(&tf->frames);
    *tf = (tf_buffer){0};
}
