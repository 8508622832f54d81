#include "tools/result.h"

void result_add_message(tool_call *t, const char *key, value content)
{
    value_write(t->out, key, content);
}

void result_take_image(tool_call *t, buf *image, const char *mime_type)
{
    buf_free(&t->result->image);
    t->result->image = *image;
    t->result->image_type = mime_type;
    *image = (buf){0};
}

void result_add_link(tool_call *t)
{
    link_info link;
    robot_get_link_info(t->robot, &link);
    jw_string(t->out, "link", link.name);
    if (link.domain >= 0)
        jw_int(t->out, "domain", link.domain);
}

void result_finish(tool_call *t, status code, const error *err)
{
    if (code != OK)
        jw_string(t->out, "error", err->text);
    if (code == ERR_READONLY)
        jw_bool(t->out, "readonly", true);
    if (code == ERR_LINK_LOST)
        jw_bool(t->out, "connection_lost", true);
    jw_end_object(t->out);
    t->result->code = code;
    if (t->out->failed || t->result->image.failed) {
        result_free(t->result);
        buf_add_text(t->out, "{\"error\":\"rosgate ran out of memory\"}");
        t->result->code = ERR_SYSTEM;
    }
}

void result_free(tool_result *result)
{
    buf_free(&result->text);
    buf_free(&result->image);
}
