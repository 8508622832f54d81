/* The tree of coordinate frames, and the transform between two of them. */
#include "observe/silence.h"
#include "observe/tf_feed.h"
#include "tools/listener.h"

#include <math.h>
#include <stdlib.h>

/* How long a whole chain may wait for its stamps to overlap, so that it can be interpolated. */
#define OVERLAP_WAIT (250 * MILLISECOND)

enum { PROBLEMS_SHOWN = 10 };

typedef struct hearing {
    tool_call *tool;
    inbox *inbox;
    tf_buffer tf;
    nanos deadline;
    const char *hint; /* why nothing came, once that was asked */
    nanos explain_at;
} hearing;

static status hearing_start(hearing *h, tool_call *t, error *err)
{
    *h = (hearing){t, inbox_new(t->robot), .deadline = clock_after(arg_number(t, "timeout"))};
    status rc = h->inbox ? tf_watch(h->inbox, t->call, h->deadline, err) : error_memory(err);
    h->explain_at = listener_explain_time(h->deadline);
    return rc;
}

/* Takes in one message, waiting until `until` at most. */
static status hear(hearing *h, nanos until, error *err)
{
    tool_call *t = h->tool;
    sample *s = NULL;
    bool explain = !tf_count(&h->tf) && !h->hint;
    status rc = inbox_next(h->inbox, t->call, explain ? h->explain_at : until, &s, err);
    if (rc == ERR_TIMEOUT && explain) {
        h->hint = silence_hint(t->robot, t->call, "/tf", NULL, h->deadline, &t->memory);
        rc = inbox_next(h->inbox, t->call, until, &s, err);
    }
    if (rc == OK)
        tf_add_sample(&h->tf, s);
    sample_free(s);
    return rc;
}

static void hearing_end(hearing *h)
{
    size_t dropped = h->inbox ? inbox_dropped(h->inbox) : 0;
    if (dropped)
        jw_uint(h->tool->out, "dropped", dropped);
    inbox_free(h->inbox);
    tf_free(&h->tf);
}

/* Writes x, y, z and perhaps w: exactly, or rounded where decimals is above 0. */
static void write_axes(buf *out, const char *key, const double *numbers, size_t count, int decimals)
{
    static const char *const axes[] = {"x", "y", "z", "w"};
    jw_object(out, key);
    for (size_t i = 0; i < count; i++) {
        if (decimals)
            jw_rounded(out, axes[i], numbers[i], decimals);
        else
            jw_double(out, axes[i], numbers[i]);
    }
    jw_end_object(out);
}

static void write_transform(buf *out, transform t, int decimals)
{
    write_axes(out, "translation", t.translation, 3, decimals);
    write_axes(out, "rotation", t.rotation, 4, decimals);
}

/* Data can arrive on time and still be old. Simulated stamps say nothing about that. */
static void write_ages(buf *out, nanos received, nanos stamp, nanos now)
{
    jw_rounded(out, "age_s", clock_seconds(now - received), 3);
    nanos stamp_age = clock_wall() - (clock_now() - now) - stamp;
    if (stamp >= 1000000000 * SECOND && llabs(stamp_age - (now - received)) > SECOND / 2)
        jw_rounded(out, "stamp_age_s", clock_seconds(stamp_age), 3);
}

static void write_edge(buf *out, const tf_frame *frame, nanos now)
{
    jw_object(out, frame->name);
    jw_string(out, "parent", frame->parent->name);
    write_transform(out, frame->latest, 0);
    jw_string(out, "source", frame->is_static ? "static" : "dynamic");
    if (!frame->is_static) {
        jw_rounded(out, "rate_hz", tf_rate(frame), 1);
        write_ages(out, frame->received, frame->stamp, now);
    }
    jw_end_object(out);
}

/* Roots first, and then the children of each parent together. */
static int by_parent(const void *a, const void *b)
{
    const tf_frame *x = *(const tf_frame *const *)a, *y = *(const tf_frame *const *)b;
    int order = strcmp(x->parent ? x->parent->name : "", y->parent ? y->parent->name : "");
    return order ? order : strcmp(x->name, y->name);
}

static void write_branches(buf *out, const tf_frame **edges, size_t count)
{
    jw_object(out, "tree");
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || edges[i - 1]->parent != edges[i]->parent)
            jw_array(out, edges[i]->parent->name);
        jw_string(out, NULL, edges[i]->name);
        if (i + 1 == count || edges[i + 1]->parent != edges[i]->parent)
            jw_end_array(out);
    }
    jw_end_object(out);
}

static void write_problems(buf *out, const tf_buffer *tf)
{
    size_t start = out->size, shown = 0;
    jw_array(out, "problems");
    size_t empty = out->size;
    for (size_t i = 0; i < tf_count(tf) && shown < PROBLEMS_SHOWN; i++) {
        const tf_frame *f = tf_at(tf, i);
        size_t before = out->size;
        if (f->other_parent)
            jw_printf(out, NULL, "'%s' has had two parents, '%s' and '%s'.", f->name,
                      f->parent->name, f->other_parent->name);
        if (f->defect)
            jw_printf(out, NULL, "tf2 ignores a transform of '%s': %s.", f->name, f->defect);
        if (tf_in_cycle(f))
            jw_printf(out, NULL, "'%s' is its own ancestor.", f->name);
        shown += out->size > before;
    }
    if (tf->dropped)
        jw_printf(out, NULL,
                  "%zu transforms were left out: the limits are %d frames and %d bytes "
                  "a name.",
                  tf->dropped, TF_FRAMES_MAX, ROS_NAME_MAX - 1);
    if (tf->nameless)
        jw_printf(out, NULL, "%zu transforms had an empty frame id.", tf->nameless);
    if (tf->unreadable)
        jw_printf(out, NULL, "%zu messages could not be decoded.", tf->unreadable);
    if (out->size == empty)
        out->size = start;
    else
        jw_end_array(out);
}

static status write_tree(hearing *h, error *err)
{
    buf *out = h->tool->out;
    size_t count = tf_count(&h->tf), roots = 0;
    const tf_frame **frames = arena_alloc(&h->tool->memory, count + 1, sizeof(tf_frame *));
    if (!frames)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        frames[i] = tf_at(&h->tf, i);
        roots += !frames[i]->parent;
    }
    qsort((void *)frames, count, sizeof(tf_frame *), by_parent);
    jw_uint(out, "frame_count", count - roots);
    jw_object(out, "frames");
    for (size_t i = roots; i < count; i++)
        write_edge(out, frames[i], h->deadline);
    jw_end_object(out);
    write_branches(out, frames + roots, count - roots);
    jw_array(out, "roots");
    for (size_t i = 0; i < roots; i++)
        jw_string(out, NULL, frames[i]->name);
    jw_end_array(out);
    write_problems(out, &h->tf);
    if (!count)
        jw_string(out, "hint", h->hint);
    return OK;
}

static status get_tf_tree(tool_call *t, error *err)
{
    hearing h;
    status rc = hearing_start(&h, t, err);
    if (rc)
        goto done;
    while (rc == OK)
        rc = hear(&h, h.deadline, err);
    if (rc == ERR_TIMEOUT)
        rc = write_tree(&h, err);
done:
    hearing_end(&h);
    return rc;
}

static void write_descent(buf *out, const tf_frame *frame, const tf_frame *top)
{
    if (frame == top)
        return;
    write_descent(out, frame->parent, top);
    jw_string(out, NULL, frame->name);
}

static void write_chain(buf *out, const tf_buffer *tf, const char *to, const char *from,
                        const tf_frame *common)
{
    jw_array(out, "chain");
    jw_string(out, NULL, to);
    for (const tf_frame *f = tf_find(tf, to); common && f != common; f = f->parent)
        jw_string(out, NULL, f->parent->name);
    if (common)
        write_descent(out, tf_find(tf, from), common);
    jw_end_array(out);
}

static void write_answer(buf *out, const tf_answer *a)
{
    static const char *const names[] = {"roll", "pitch", "yaw"};
    double angles[3];
    transform_angles(a->transform, angles);
    write_transform(out, a->transform, 9);
    for (size_t i = 0; i < 3; i++)
        jw_rounded(out, names[i], angles[i], 6);
    jw_rounded(out, "yaw_deg", angles[2] * 180 / M_PI, 2);
    jw_bool(out, "static", a->is_static);
    if (a->is_static) {
        jw_null(out, "age_s");
        return;
    }
    jw_rounded(out, "stamp", clock_seconds(a->stamp), 6);
    write_ages(out, a->received, a->stamp, clock_now());
    if (a->inexact)
        jw_printf(out, "note",
                  "The transform from '%s' to '%s' was not heard for that stamp, so its nearest, "
                  "%.3f s later, stands in.%s",
                  a->inexact->parent->name, a->inexact->name, clock_seconds(a->gap),
                  a->gap > 5 * SECOND ? " tf2 would refuse: look for a stale publisher, or for "
                                        "two clocks, with get_tf_tree."
                                      : "");
}

/* Listens until the chain is whole. Gives the state of the look-up in *found and `why`. */
static status await_chain(hearing *h, const char *to, const char *from, tf_answer *answer,
                          status *found, error *why, error *err)
{
    nanos until = h->deadline;
    for (;;) {
        *found = tf_lookup(&h->tf, to, from, TF_LATEST, answer, why);
        /* A localizer dates its transform ahead, and means it to hold until then. */
        if (*found == OK && (!answer->inexact || answer->gap > OVERLAP_WAIT))
            return OK;
        if (*found == OK)
            until = clock_earlier(until, clock_now() + OVERLAP_WAIT);
        status rc = hear(h, until, err);
        if (rc)
            return rc == ERR_TIMEOUT ? OK : rc;
    }
}

static status lookup_transform(tool_call *t, error *err)
{
    const char *to = tf_plain_name(arg_text(t, "target_frame"));
    const char *from = tf_plain_name(arg_text(t, "source_frame"));
    jw_string(t->out, "target_frame", to);
    jw_string(t->out, "source_frame", from);
    hearing h;
    tf_answer answer;
    error why;
    status found = OK, rc = hearing_start(&h, t, err);
    if (rc == OK)
        rc = await_chain(&h, to, from, &answer, &found, &why, err);
    if (rc == OK && found == OK) {
        write_answer(t->out, &answer);
        write_chain(t->out, &h.tf, to, from, answer.common);
    } else if (rc == OK) {
        jw_bool(t->out, "timed_out", true);
        jw_printf(t->out, "hint", "There is no transform: %s %s", why.text,
                  tf_count(&h.tf) || !h.hint ? "get_tf_tree shows every frame." : h.hint);
    }
    if (rc == OK)
        write_problems(t->out, &h.tf);
    hearing_end(&h);
    return rc;
}

static const tool_arg tree_args[] = {
    {"timeout", ARG_NUMBER, "Seconds to listen", .fallback = 2, .min = WAIT_MIN, .max = 10,
     .clamp = true},
    {0},
};

static const tool_arg lookup_args[] = {
    {"target_frame", ARG_WORD, "Frame of the answer, such as map", .required = true},
    {"source_frame", ARG_WORD, "Frame to locate, such as base_link", .required = true},
    {"timeout", ARG_NUMBER, "Seconds to wait", .fallback = 3, .min = WAIT_MIN, .max = 30,
     .clamp = true},
    {0},
};

const tool tf_tools[] = {
    {"get_tf_tree", "Show the TF tree",
     "Lists the coordinate frames: each one's parent, transform, rate and age.", TOOL_MAX_BYTES,
     tree_args, get_tf_tree},
    {"lookup_transform", "Look up a transform",
     "Gives the latest pose of source_frame in target_frame, in metres and radians.", 0,
     lookup_args, lookup_transform},
    {0},
};
