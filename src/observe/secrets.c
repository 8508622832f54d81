#include "observe/secrets.h"

#include "base/json_writer.h"
#include "base/text.h"

bool value_names_secret(value name)
{
    char text[1024];
    return name_is_secret(value_text(name, text, sizeof text));
}

static void write_members(buf *out, value object)
{
    bool named_secret = value_names_secret(value_get(object, "name"));
    for (value_walk w = value_items(object); value_next(&w);) {
        char key[ROS_NAME_MAX];
        text_copy(key, sizeof key, w.key);
        jw_key_span(out, w.key);
        if (name_is_secret(key) || (named_secret && span_is(w.key, "value")))
            jw_string(out, NULL, SECRET_MASK);
        else
            secrets_write_masked(out, NULL, w.item);
    }
}

void secrets_write_masked(buf *out, const char *key, value v)
{
    if (v.kind == VALUE_OBJECT) {
        jw_object(out, key);
        write_members(out, v);
        jw_end_object(out);
    } else if (v.kind == VALUE_ARRAY && value_at(v, 0).kind == VALUE_OBJECT) {
        jw_array(out, key);
        for (value_walk w = value_items(v); value_next(&w);)
            secrets_write_masked(out, NULL, w.item);
        jw_end_array(out);
    } else {
        value_write(out, key, v);
    }
}

bool type_holds_parameters(const char *type_name)
{
    return strcmp(type_name, "rcl_interfaces/msg/ParameterEvent") == 0;
}

static bool lists_secret(value event)
{
    for (value_walk list = value_items(event); value_next(&list);)
        for (value_walk w = value_items(list.item); value_next(&w);)
            if (value_names_secret(value_get(w.item, "name")))
                return true;
    return false;
}

sample *secrets_mask_sample(sample *s)
{
    value root;
    error unreadable;
    if (sample_open(s, &root, &unreadable) || !lists_secret(root))
        return s;
    buf text = {0};
    secrets_write_masked(&text, NULL, root);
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
