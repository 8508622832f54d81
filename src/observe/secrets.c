#include "observe/secrets.h"

#include "base/json_writer.h"
#include "base/text.h"

bool value_names_secret(value name)
{
    char text[1024];
    return name_is_secret(value_text(name, text, sizeof text));
}

static bool write_members(buf *out, value object)
{
    bool named_secret = value_names_secret(value_get(object, "name")), masked = false;
    for (value_walk w = value_items(object); value_next(&w);) {
        char key[ROS_NAME_MAX];
        text_copy(key, sizeof key, w.key);
        jw_key_span(out, w.key);
        if (name_is_secret(key) || (named_secret && span_is(w.key, "value"))) {
            jw_string(out, NULL, SECRET_MASK);
            masked = true;
        } else {
            masked |= secrets_write_masked(out, NULL, w.item);
        }
    }
    return masked;
}

bool secrets_write_text(buf *out, const char *key, span text)
{
    buf shown = {0};
    bool masked = secret_text_mask(&shown, text);
    jw_span(out, key, buf_span(&shown));
    out->failed |= shown.failed;
    buf_free(&shown);
    return masked;
}

bool secrets_write_masked(buf *out, const char *key, value v)
{
    bool masked = false;
    value first = v.kind == VALUE_ARRAY ? value_at(v, 0) : (value){0};
    if (v.kind == VALUE_OBJECT) {
        jw_object(out, key);
        masked = write_members(out, v);
        jw_end_object(out);
    } else if (first.kind == VALUE_OBJECT || first.kind == VALUE_STRING) {
        jw_array(out, key);
        for (value_walk w = value_items(v); value_next(&w);)
            masked |= secrets_write_masked(out, NULL, w.item);
        jw_end_array(out);
    } else if (v.kind == VALUE_STRING) {
        buf scratch = {0};
        masked = secrets_write_text(out, key, value_string(v, &scratch));
        out->failed |= scratch.failed;
        buf_free(&scratch);
    } else {
        value_write(out, key, v);
    }
    return masked;
}

bool type_holds_parameters(const char *type_name)
{
    return strcmp(type_name, "rcl_interfaces/msg/ParameterEvent") == 0;
}

bool topic_holds_parameters(const char *name, const char *type_name)
{
    return type_holds_parameters(type_name) || text_ends(name, "/parameter_events");
}

sample *secrets_mask_sample(sample *s)
{
    value root;
    error unreadable;
    buf text = {0};
    if (sample_open(s, &root, &unreadable) ||
        (!secrets_write_masked(&text, NULL, root) && !text.failed)) {
        buf_free(&text);
        return s;
    }
    sample *masked =
        text.failed ? NULL : sample_copy((message){FORMAT_JSON, NULL, buf_span(&text)});
    if (masked) {
        masked->received = s->received;
        masked->sent = s->sent;
        masked->sequence = s->sequence;
        masked->latched = s->latched;
        memcpy(masked->publisher, s->publisher, sizeof s->publisher);
    }
    buf_free(&text);
    sample_free(s);
    return masked;
}
