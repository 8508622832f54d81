/* A message as CDR, JSON or CBOR, through the encoder and all that reads messages by field. */
#include "support.h"

#include "observe/action_status.h"
#include "observe/logbook.h"
#include "observe/tf_feed.h"
#include "ros/summary.h"
#include "ros/travel.h"
#include "ros/velocity.h"

static void walk(value v, span input)
{
    buf scratch = {0};
    spread numbers = {0};
    double some[4];
    value_string(v, &scratch);
    value_bytes(value_as_bytes(v), &scratch);
    buf_free(&scratch);
    spread_add(&numbers, v);
    value_numbers(v, some, COUNT(some));
    value_time(v);
    value_size(v);
    if (v.kind != VALUE_ARRAY && v.kind != VALUE_OBJECT)
        return;
    size_t count = 0;
    for (value_walk w = value_items(v); value_next(&w); count++)
        walk(w.item, input);
    require(count == value_count(v), "a count is that of the items", input);
    if (v.kind == VALUE_ARRAY && count)
        require(value_at(v, count - 1).kind != VALUE_NONE &&
                    value_at(v, count).kind == VALUE_NONE &&
                    value_count(value_slice(v, 1, SIZE_MAX)) == count - 1,
                "an array ends at its count", input);
}

static void read_as_transforms(message m)
{
    tf_buffer tf = {0};
    sample s = {.message = m, .received = SECOND};
    tf_add_sample(&tf, &s, false);
    for (size_t i = 0; i < tf_count(&tf); i++) {
        const tf_frame *frame = tf_at(&tf, i);
        tf_answer answer;
        error err = {0};
        succeeded(tf_lookup(&tf, tf_at(&tf, 0)->name, frame->name, i % 2 ? TF_LATEST : SECOND,
                            &answer, &err),
                  &err);
        tf_in_cycle(frame);
        tf_rate(frame);
    }
    tf_free(&tf);
}

static void read_as_anything(const ros_type *type, value root)
{
    buf out = {0};
    jw_object(&out, NULL);
    summary_write(&out, "summary", root, (summary_options){.complete = true});
    if (type && velocity_is_type(type->name)) {
        velocity_read(type->name, root);
        jw_key(&out, "zero");
        velocity_write_zero(&out, type->name, root, (value){0});
    }
    jw_end_object(&out);
    require_json(buf_span(&out));
    action_read_status(root, &out);
    buf_free(&out);
    velocity_resembles(root);
    odometry pose;
    odometry_read(root, &pose);
    logbook book = {0};
    error err = {0};
    succeeded(logbook_add(&book, root, 0, &err), &err);
    logbook_free(&book);
}

void fuzz(span input)
{
    message m = take_message(input);
    value root;
    error err = {0};
    if (!succeeded(value_open(m, &root, &err), &err))
        return;
    walk(root, input);
    require_round_trip(m.type, root);
    read_as_anything(m.type, root);
    read_as_transforms(m);
}
