#include "ros/tf_health.h"

#include <stdlib.h>

size_t tf_list_problems(const tf_buffer *tf, arena *memory, const char *out[TF_PROBLEMS_MAX])
{
    size_t count = 0;
    for (size_t i = 0, told = 0; i < tf_count(tf) && told < TF_FRAMES_TOLD; i++) {
        const tf_frame *f = tf_at(tf, i);
        size_t before = count;
        if (f->other_parent)
            out[count++] = arena_printf(memory, "'%s' has had two parents, '%s' and '%s'.", f->name,
                                        f->parent->name, f->other_parent->name);
        if (f->defect)
            out[count++] =
                arena_printf(memory, "tf2 ignores a transform of '%s': %s.", f->name, f->defect);
        if (tf_in_cycle(f))
            out[count++] = arena_printf(memory, "'%s' is its own ancestor.", f->name);
        told += count > before;
    }
    if (tf->dropped)
        out[count++] = arena_printf(
            memory, "%zu transforms were left out: the limits are %d frames and %d bytes a name.",
            tf->dropped, TF_FRAMES_MAX, ROS_NAME_MAX - 1);
    if (tf->nameless)
        out[count++] = arena_printf(memory, "%zu transforms had an empty frame id.", tf->nameless);
    if (tf->unreadable)
        out[count++] = arena_printf(memory, "%zu messages could not be decoded.", tf->unreadable);
    return count;
}

static int by_parent(const void *a, const void *b)
{
    const tf_frame *x = *(const tf_frame *const *)a, *y = *(const tf_frame *const *)b;
    int order = strcmp(x->parent ? x->parent->name : "", y->parent ? y->parent->name : "");
    return order ? order : strcmp(x->name, y->name);
}

const tf_frame **tf_sort_by_parent(const tf_buffer *tf, arena *memory, size_t *roots)
{
    const tf_frame **frames = arena_alloc(memory, tf_count(tf) + 1, sizeof(tf_frame *));
    *roots = 0;
    if (!frames)
        return NULL;
    for (size_t i = 0; i < tf_count(tf); i++) {
        frames[i] = tf_at(tf, i);
        *roots += !frames[i]->parent;
    }
    qsort((void *)frames, tf_count(tf), sizeof(tf_frame *), by_parent);
    return frames;
}
