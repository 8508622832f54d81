#include "observe/outgoing.h"

outgoing outgoing_for(robot *r, const ros_type *type, value input)
{
    link_info link;
    robot_get_link_info(r, &link);
    return (outgoing){type, input, .options.format = link.sends};
}

status outgoing_encode(outgoing *o, const resolved_name *t, error *err)
{
    o->bytes.size = 0;
    o->content = (value){0};
    status rc = OK;
    if (o->type) {
        rc = encode_message(&o->bytes, o->type, o->input, o->options, err);
    } else if (o->options.format == FORMAT_JSON) {
        buf_add_text(&o->bytes, o->input.kind == VALUE_NONE ? "{}" : "");
        if (o->input.kind != VALUE_NONE)
            value_write(&o->bytes, NULL, o->input);
    } else {
        rc = error_set(err, ERR_NOT_FOUND, "%s cannot be written without its definition: %s",
                       t->name, t->why_no_type.text);
    }
    if (rc == OK && o->bytes.failed)
        rc = error_memory(err);
    message encoded = {o->options.format, o->type, buf_span(&o->bytes)};
    return rc ? rc : value_open(encoded, &o->content, err);
}

void outgoing_free(outgoing *o)
{
    buf_free(&o->bytes);
}
