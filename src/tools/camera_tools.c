/* One frame of a camera, as a picture. */
#include "base/text.h"
#include "tools/reading.h"
#include "view/camera.h"

enum { BYTES_UNASKED_MAX = 4 << 10, BYTES_ASKED_MAX = 4 << 20, CAMERAS_NAMED = 6 };

/* Unpacking a frame can take as much memory again, and more, so large ones take turns. */
enum { LARGE_FRAME = 8 << 20 };
static pthread_mutex_t large_turn = PTHREAD_MUTEX_INITIALIZER;

static bool is_camera_type(const char *type_name)
{
    return text_ends(type_name, "/Image") || text_ends(type_name, "/CompressedImage") ||
           strcmp(type_name, "foxglove.CompressedImage") == 0;
}

static bool is_no_camera(const resolved_name *topic)
{
    return *topic->type_name && !is_camera_type(topic->type_name);
}

static status refuse_topic(const listener *l, error *err)
{
    const resolved_name *topic = &l->topics->resolved;
    graph *g = NULL;
    buf names = {0};
    if (source_graph(l->source, l->call, GRAPH_TOPICS, NULL, l->window.deadline, &g, err) == OK) {
        for (size_t i = 0, named = 0; i < g->counts[NAME_TOPIC] && named < CAMERAS_NAMED; i++)
            if (is_camera_type(g->entries[NAME_TOPIC][i].type))
                buf_printf(&names, "%s %s", named++ ? "," : " Try", g->entries[NAME_TOPIC][i].name);
    }
    status rc = error_set(err, ERR_INPUT, "%s carries %s, not an Image or a CompressedImage.%s",
                          topic->name, *topic->type_name ? topic->type_name : "something else",
                          buf_text(&names));
    buf_free(&names);
    graph_release(g);
    return rc;
}

static bool wants_bytes(const tool_call *t)
{
    return arg_given(t, "include_base64") ? arg_bool(t, "include_base64") : t->budget == 0;
}

static status add_bytes(tool_call *t, span data, error *err)
{
    if (wants_bytes(t) && data.size > BYTES_ASKED_MAX)
        return error_set(err, ERR_LIMIT,
                         "the frame has %zu bytes, and data_base64 holds at most 4 MB. Use a "
                         "CompressedImage topic, or set include_base64 to false for the picture "
                         "alone.",
                         data.size);
    if (wants_bytes(t))
        t->budget = 0; /* half a file is of no use */
    if (wants_bytes(t) || data.size < BYTES_UNASKED_MAX)
        jw_base64(t->out, "data_base64", data);
    return OK;
}

static void add_picture(tool_call *t, camera_picture *p)
{
    jw_object(t->out, "picture");
    jw_uint(t->out, "width", p->width);
    jw_uint(t->out, "height", p->height);
    if (p->seen.is_stretched) {
        jw_uint(t->out, "black_value", p->seen.black);
        jw_uint(t->out, "white_value", p->seen.white);
    }
    jw_end_object(t->out);
    if (p->seen.is_depth)
        depth_write(t->out, "depth", &p->seen.depth);
    result_take_image(t, &p->file, p->mime_type);
}

static status show_raw(tool_call *t, value root, span data, camera_picture *p, error *err)
{
    char encoding[64];
    raw_frame frame = {value_text(value_get(root, "encoding"), encoding, sizeof encoding),
                       value_uint(value_get(root, "width")),
                       value_uint(value_get(root, "height")),
                       value_uint(value_get(root, "step")),
                       value_int(value_get(root, "is_bigendian")) != 0,
                       data};
    jw_string(t->out, "format", "raw");
    jw_uint(t->out, "width", frame.width);
    jw_uint(t->out, "height", frame.height);
    jw_string(t->out, "encoding", encoding);
    status rc = add_bytes(t, data, err);
    return rc ? rc : camera_show_raw(&frame, (size_t)arg_int(t, "max_size"), p, err);
}

static status show_compressed(tool_call *t, value root, span data, camera_picture *p, error *err)
{
    char format[128];
    jw_string(t->out, "format", value_text(value_get(root, "format"), format, sizeof format));
    status rc = add_bytes(t, data, err);
    if (rc == OK)
        rc = camera_show_compressed(format, data, (size_t)arg_int(t, "max_size"), p, err);
    if (p->frame_width) {
        jw_uint(t->out, "width", p->frame_width);
        jw_uint(t->out, "height", p->frame_height);
    }
    return rc;
}

static status show(tool_call *t, const listener *l, const sample *s, error *err)
{
    value root;
    status rc = listener_decode(l, s, &root, err);
    if (rc)
        return rc;
    bool is_raw = value_get(root, "encoding").kind == VALUE_STRING;
    if (!is_raw && value_get(root, "format").kind != VALUE_STRING)
        return refuse_topic(l, err);
    char frame_id[ROS_NAME_MAX];
    jw_string(t->out, "frame_id",
              value_text(value_get(root, "header.frame_id"), frame_id, sizeof frame_id));
    if (tool_reads_past(t))
        tool_add_time(t, "time", s->received);
    jw_rounded(t->out, "age_s", listener_age(l, s, root), 3);
    if (s->latched)
        jw_bool(t->out, "latched", true);

    bool is_large = s->message.bytes.size > LARGE_FRAME;
    if (is_large)
        pthread_mutex_lock(&large_turn);
    buf scratch = {0};
    camera_picture picture = {0};
    span data = value_bytes(value_get(root, "data"), &scratch);
    jw_uint(t->out, "size_bytes", data.size);
    if (scratch.failed)
        rc = error_memory(err);
    else
        rc = (is_raw ? show_raw : show_compressed)(t, root, data, &picture, err);
    if (rc == OK) {
        add_picture(t, &picture);
    } else if (rc == ERR_UNSUPPORTED && wants_bytes(t)) { /* the caller has what it came for */
        jw_string(t->out, "no_picture", err->text);
        rc = OK;
    }
    camera_picture_free(&picture);
    buf_free(&scratch);
    if (is_large)
        pthread_mutex_unlock(&large_turn);
    return rc;
}

static status get_camera_image(tool_call *t, error *err)
{
    listener l = {0};
    sample *s = NULL;
    name_query query = {.name = arg_text(t, "topic"), .may_guess = true};
    jw_string(t->out, "topic", query.name);
    time_window window = tool_window(t, "timeout");
    status rc = tool_resolve_topic(t, window, query, &l, err);
    query.afresh = true;
    if (rc == OK && l.topics->resolved.recalled && is_no_camera(&l.topics->resolved))
        rc = tool_resolve_topic(t, window, query, &l, err);
    if (rc)
        return rc;
    if (is_no_camera(&l.topics->resolved))
        return refuse_topic(&l, err);
    l.topics->latest = 1;
    rc = listener_open_one(&l, (feed_options){.newest = true}, err);
    if (rc)
        goto done;
    rc = listener_next(&l, &s, err);
    tool_end_listening(t, &l); /* the robot can stop sending while we draw */
    if (rc == OK) {
        rc = show(t, &l, s, err);
    } else if (rc == ERR_TIMEOUT && is_no_camera(&l.topics->resolved)) { /* the guess was wrong */
        rc = refuse_topic(&l, err);
    } else if (rc == ERR_TIMEOUT) {
        jw_bool(t->out, "timed_out", !tool_reads_past(t));
        if (!tool_reads_past(t))
            jw_double(t->out, "timeout_s", arg_number(t, "timeout"));
        jw_string(t->out, "hint", listener_hint(&l, 0));
        rc = OK;
    }
done:
    listener_close(&l);
    sample_free(s);
    return rc;
}

static const tool_arg camera_args[] = {
    {"topic", ARG_NAME, "Image or CompressedImage; compressed spares the network",
     .required = true},
    {"timeout", ARG_NUMBER, "Seconds to wait", .fallback = 5, .min = WAIT_MIN, .max = 30,
     .clamp = true},
    {"max_size", ARG_INTEGER, "Long edge in pixels", .fallback = 1024, .min = 16, .max = 4096,
     .clamp = true},
    {"include_base64", ARG_BOOL, .description = "Also the original bytes as text, for scripts"},
    {0},
};

const tool camera_tools[] = {
    {"get_camera_image", "Look through a camera",
     "Shows one camera frame as a picture. Depth is coloured, with its range in metres.",
     TOOL_BAG | TOOL_AT, camera_args, get_camera_image},
    {0},
};
