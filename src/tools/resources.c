#include "tools/resources.h"

#include "base/text.h"
#include "observe/listener.h"

#include <stdio.h>

/* With several robots, the robot's name follows the scheme: rosgate://rover/urdf. */
#define SCHEME "rosgate://"
#define URDF_TOPIC "/robot_description"
#define URDF_MIME "application/xml"
#define TYPE_MIME "text/plain"

bool resource_at(const fleet *f, size_t index, resource *out)
{
    bool several = f->count > 1;
    if (index < f->count) {
        const char *name = several ? f->settings->robots[index].name : "";
        *out = (resource){.description = "The robot's links and joints, from " URDF_TOPIC,
                          .mime_type = URDF_MIME};
        snprintf(out->uri, sizeof out->uri, SCHEME "%s%surdf", name, several ? "/" : "");
        snprintf(out->name, sizeof out->name, "%s%surdf", name, several ? "-" : "");
    } else if (index == f->count) {
        *out = (resource){.name = "type",
                          .description = "The definition of a type; kind is msg, srv or action",
                          .mime_type = TYPE_MIME,
                          .is_template = true};
        snprintf(out->uri, sizeof out->uri, SCHEME "%stype/{package}/{kind}/{name}",
                 several ? "{robot}/" : "");
    }
    return index <= f->count;
}

/* The plain topic, or failing that the only one of its name in some namespace. */
static status find_urdf_topic(data_source source, call *c, nanos deadline, char out[ROS_NAME_MAX],
                              error *err)
{
    text_copy(out, ROS_NAME_MAX, span_of(URDF_TOPIC));
    graph *g = NULL;
    status code = source_graph(source, c, GRAPH_TOPICS, NULL, deadline, &g, err);
    if (code == ERR_UNSUPPORTED || code == ERR_NOT_FOUND) /* with no rosapi, a read still works */
        return OK;
    size_t found = 0;
    if (code == OK && !graph_find(g, NAME_TOPIC, URDF_TOPIC)) {
        for (size_t i = 0; i < g->counts[NAME_TOPIC]; i++) {
            const char *name = g->entries[NAME_TOPIC][i].name;
            if (text_ends(name, URDF_TOPIC) && found++ == 0)
                text_copy(out, ROS_NAME_MAX, span_of(name));
        }
        if (found == 0)
            code = error_set(err, ERR_NOT_FOUND,
                             "there is no topic " URDF_TOPIC "; robot_state_publisher provides it");
        if (found > 1)
            code = error_set(err, ERR_NOT_FOUND,
                             "%zu namespaces have a URDF, such as %s. Read one with "
                             "get_topic_snapshot",
                             found, out);
    }
    graph_release(g);
    return code;
}

static status read_urdf(data_source source, call *c, buf *text, error *err)
{
    char topic[ROS_NAME_MAX];
    time_window window = source.ops->window(source.state, clock_seconds(LOOKUP_TIME));
    name_query query = {NAME_TOPIC, topic, .type_name = "std_msgs/msg/String"};
    arena memory = {0};
    listener l = {0};
    sample *s = NULL;
    value content;
    buf scratch = {0};
    status code = find_urdf_topic(source, c, window.deadline, topic, err);
    if (code == OK)
        code = listener_resolve_one(&l, source, c, window, query, &memory, err);
    if (code == OK)
        code = listener_open_one(&l, (feed_options){.limit = 1}, err);
    if (code == OK && (code = listener_next(&l, &s, err)) == ERR_TIMEOUT)
        code = error_set(err, ERR_NOT_FOUND,
                         "nothing came on %s; is robot_state_publisher running?", topic);
    if (code == OK && (code = sample_open(s, &content, err)) == OK) {
        span urdf = value_string(value_get(content, "data"), &scratch);
        buf_add(text, urdf.data, urdf.size);
    }
    buf_free(&scratch);
    sample_free(s);
    listener_close(&l);
    arena_free(&memory);
    return code;
}

static status read_type(data_source source, call *c, const char *given, nanos deadline, buf *text,
                        error *err)
{
    char name[ROS_NAME_MAX];
    if (!type_name_expand(span_of(given), "msg", name))
        return error_set(err, ERR_NOT_FOUND, "'%.80s' is not a type's name, such as %s", given,
                         "geometry_msgs/msg/Twist");
    const ros_type *type = NULL;
    status code = source_find_type(source, c, name, deadline, &type, err);
    if (code == OK)
        type_write_commented(text, type);
    return code;
}

/* The robot that a URI is about, and the rest of the URI. NULL if it names none. */
static robot *find_robot(const fleet *f, const char *uri, const char **path)
{
    if (!text_starts(uri, SCHEME))
        return NULL;
    *path = uri + strlen(SCHEME);
    if (f->count == 1)
        return f->robots[0];
    span name = {*path, strcspn(*path, "/")};
    *path += name.size + (name.data[name.size] == '/');
    for (size_t i = 0; i < f->count; i++) {
        if (span_is(name, f->settings->robots[i].name))
            return f->robots[i];
    }
    return NULL;
}

status resource_read(fleet *f, call *c, const char *uri, buf *text, const char **mime_type,
                     error *err)
{
    const char *path = "";
    robot *r = find_robot(f, uri, &path);
    bool is_urdf = strcmp(path, "urdf") == 0;
    if (!r || (!is_urdf && !text_starts(path, "type/")))
        return error_set(err, ERR_NOT_FOUND, "there is no resource %.200s", uri);
    nanos deadline = clock_now() + LOOKUP_TIME;
    *mime_type = is_urdf ? URDF_MIME : TYPE_MIME;
    recording *recorded = NULL;
    if (f->settings->bag && recordings_open(f->recordings, f->settings->bag, c, &recorded, err))
        return err->code;
    data_source source = recorded ? source_recording(recorded) : source_live(r);
    status code = is_urdf ? read_urdf(source, c, text, err)
                          : read_type(source, c, path + strlen("type/"), deadline, text, err);
    recordings_release(f->recordings, recorded);
    return code == OK && text->failed ? error_memory(err) : code;
}
