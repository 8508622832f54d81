/* Fills a TF buffer from /tf and /tf_static. */
#pragma once

#include "observe/inbox.h"
#include "ros/tf.h"

enum {
    /* The tags of tf_watch's samples. Other feeds of that inbox use tags from 0 up. */
    TF_TAG_DYNAMIC = -1,
    TF_TAG_STATIC = -2,
};

/* Subscribes an inbox to /tf and /tf_static, whether or not they exist yet. */
status tf_watch(inbox *in, call *c, nanos deadline, error *err);

/* Takes in a TFMessage, if the sample has one of the two tags, and says whether it has. */
bool tf_add_sample(tf_buffer *tf, const sample *s);
