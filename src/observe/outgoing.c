#include "observe/outgoing.h"

#include "observe/robot_clock.h"
#include "types/encode.h"

message_format outgoing_format(robot *r)
{
    link_info link;
    robot_get_link_info(r, &link);
    return link.sends;
}

status outgoing_follow_time(outgoing *o, error *err)
{
    if (o->at_once)
        return OK;
    o->at_once = true;
    return robot_time_follow(o->robot, o->call, o->deadline, &o->clock, err);
}

static status give_time(void *context, nanos *time, error *err)
{
    outgoing *o = context;
    status rc = outgoing_follow_time(o, err);
    o->timed = true;
    *time = robot_time_now(o->robot, NULL);
    return rc;
}

status outgoing_encode(outgoing *o, call *c, const resolved_name *t, nanos deadline, error *err)
{
    o->call = c;
    o->deadline = deadline;
    o->bytes.size = 0;
    o->content = (value){0};
    status rc = OK;
    if (o->type) {
        encode_options options = {
            .format = o->format, .now = give_time, .context = o, .stamp = o->stamp};
        rc = encode_message(&o->bytes, o->type, o->input, options, err);
    } else if (o->format == FORMAT_JSON) {
        buf_add_text(&o->bytes, o->input.kind == VALUE_NONE ? "{}" : "");
        if (o->input.kind != VALUE_NONE)
            value_write(&o->bytes, NULL, o->input);
    } else {
        rc = error_set(err, ERR_NOT_FOUND, "%s cannot be written without its definition: %s",
                       t->name, t->why_no_type.text);
    }
    if (rc == OK && o->bytes.failed)
        rc = error_memory(err);
    message encoded = {o->format, o->type, buf_span(&o->bytes)};
    return rc ? rc : value_open(encoded, &o->content, err);
}

value outgoing_shown(const outgoing *o)
{
    return o->timed ? o->input : o->content;
}

void outgoing_free(outgoing *o)
{
    buf_free(&o->bytes);
    inbox_free(o->clock);
    o->clock = NULL;
}
