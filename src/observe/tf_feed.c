#include "observe/tf_feed.h"

bool tf_add_sample(tf_buffer *tf, const sample *s)
{
    if (s->tag != TF_TAG_DYNAMIC && s->tag != TF_TAG_STATIC)
        return false;
    value root;
    error ignored;
    if (sample_open(s, &root, &ignored)) {
        tf->unreadable++;
        return true;
    }
    for (value_walk w = value_items(value_get(root, "transforms")); value_next(&w);) {
        char parent[ROS_NAME_MAX + 8], child[ROS_NAME_MAX + 8]; /* a cut name stays too long */
        value header = value_get(w.item, "header");
        tf_add(tf, value_text(value_get(header, "frame_id"), parent, sizeof parent),
               value_text(value_get(w.item, "child_frame_id"), child, sizeof child),
               transform_read(value_get(w.item, "transform")),
               value_time(value_get(header, "stamp")), s->tag == TF_TAG_STATIC, s->received);
    }
    return true;
}

status tf_watch(inbox *in, call *c, nanos deadline, error *err)
{
    const char *type = "tf2_msgs/msg/TFMessage";
    status rc =
        inbox_watch(in, c, "/tf_static", type, (feed_options){.tag = TF_TAG_STATIC}, deadline, err);
    if (rc)
        return rc;
    return inbox_watch(in, c, "/tf", type, (feed_options){.tag = TF_TAG_DYNAMIC}, deadline, err);
}
