/* The shape of a TF tree, and what is wrong with it. */
#pragma once

#include "base/arena.h"
#include "ros/tf.h"

enum { TF_FRAMES_TOLD = 10, TF_PROBLEMS_MAX = 3 * TF_FRAMES_TOLD + 3 };

/* Gives a sentence in memory for each fault, of TF_FRAMES_TOLD frames at most, and their count. */
size_t tf_list_problems(const tf_buffer *tf, arena *memory, const char *out[TF_PROBLEMS_MAX]);

/* All frames, or NULL: first the *roots roots, and then the children of each parent together. */
const tf_frame **tf_sort_by_parent(const tf_buffer *tf, arena *memory, size_t *roots);
