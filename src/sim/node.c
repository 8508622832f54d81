#include "sim/node.h"

#include "base/text.h"
#include "types/type_set.h"

#include <stdarg.h>
#include <stdio.h>

static node_setting *find_setting(sim_node *n, value name)
{
    char text[ROS_NAME_MAX];
    value_text(name, text, sizeof text);
    for (size_t i = 0; i < n->setting_count; i++)
        if (strcmp(n->settings[i].name, text) == 0)
            return &n->settings[i];
    return NULL;
}

static void list_settings(void *context, value content, request *r)
{
    (void)content;
    const sim_node *n = context;
    buf *out = server_draft(n->ros.server);
    jw_object(out, "result");
    jw_array(out, "names");
    for (size_t i = 0; i < n->setting_count; i++)
        jw_string(out, NULL, n->settings[i].name);
    jw_end_array(out);
    jw_end_object(out);
    server_reply(r);
}

static void write_type(buf *out, const node_setting *setting)
{
    jw_int(out, NULL, setting->type);
}

static void write_setting(buf *out, const node_setting *setting)
{
    jw_object(out, NULL);
    jw_int(out, "type", setting->type);
    if (setting->type == SETTING_BOOL)
        jw_bool(out, "bool_value", setting->number != 0);
    else if (setting->type == SETTING_DOUBLE)
        jw_double(out, "double_value", setting->number);
    else
        jw_string(out, "string_value", setting->text);
    jw_end_object(out);
}

static void write_descriptor(buf *out, const node_setting *setting)
{
    jw_object(out, NULL);
    jw_string(out, "name", setting->name);
    jw_int(out, "type", setting->type);
    jw_string(out, "description", setting->description);
    jw_bool(out, "read_only", setting->read_only);
    if (setting->type == SETTING_DOUBLE)
        buf_printf(out, ",\"floating_point_range\":[{\"to_value\":%g}]", setting->max);
    jw_end_object(out);
}

/* As in rclcpp, one name that was not declared empties the whole answer. */
static void answer_each(sim_node *n, value content, request *r, const char *key,
                        void (*write)(buf *out, const node_setting *setting))
{
    buf *out = server_draft(n->ros.server);
    jw_array(out, key);
    size_t empty = out->size;
    for (value_walk names = value_items(value_get(content, "names")); value_next(&names);) {
        const node_setting *setting = find_setting(n, names.item);
        if (!setting) {
            out->size = empty;
            break;
        }
        write(out, setting);
    }
    jw_end_array(out);
    server_reply(r);
}

static void get_types(void *context, value content, request *r)
{
    answer_each(context, content, r, "types", write_type);
}

static void get_settings(void *context, value content, request *r)
{
    answer_each(context, content, r, "values", write_setting);
}

static void describe_settings(void *context, value content, request *r)
{
    answer_each(context, content, r, "descriptors", write_descriptor);
}

/* Returns the reason for a refusal, or "". */
static const char *change_setting(sim_node *n, value parameter)
{
    node_setting *setting = find_setting(n, value_get(parameter, "name"));
    value given = value_get(parameter, "value");
    double number = value_number(value_get(given, "double_value"));
    if (!setting)
        return "the parameter was not declared";
    if (setting->read_only)
        return "the parameter is read-only";
    if (value_int(value_get(given, "type")) != setting->type)
        return "the value has the wrong type";
    if (setting->type == SETTING_DOUBLE && !(number >= 0 && number <= setting->max))
        return "the value is outside the parameter's range";
    setting->number =
        setting->type == SETTING_BOOL ? value_bool(value_get(given, "bool_value")) : number;
    value_text(value_get(given, "string_value"), setting->text, sizeof setting->text);
    return "";
}

static void write_outcome(buf *out, const char *key, const char *reason)
{
    jw_object(out, key);
    jw_bool(out, "successful", !*reason);
    jw_string(out, "reason", reason);
    jw_end_object(out);
}

static void set_settings(void *context, value content, request *r)
{
    sim_node *n = context;
    buf *out = server_draft(n->ros.server);
    jw_array(out, "results");
    for (value_walk w = value_items(value_get(content, "parameters")); value_next(&w);)
        write_outcome(out, NULL, change_setting(n, w.item));
    jw_end_array(out);
    server_reply(r);
}

static void set_all_or_none(void *context, value content, request *r)
{
    sim_node *n = context, trial = *n;
    const char *reason = "";
    for (value_walk w = value_items(value_get(content, "parameters")); !*reason && value_next(&w);)
        reason = change_setting(&trial, w.item);
    if (!*reason)
        *n = trial;
    write_outcome(server_draft(n->ros.server), "result", reason);
    server_reply(r);
}

static void write_field(buf *out, const ros_field *field)
{
    jw_object(out, NULL);
    jw_string(out, "name", field->name);
    jw_object(out, "type");
    jw_uint(out, "type_id", field_type_id(field));
    jw_uint(out, "capacity", field->capacity);
    jw_uint(out, "string_capacity", field->string_capacity);
    jw_string(out, "nested_type_name", field->nested ? field->nested->name : "");
    jw_end_object(out);
    jw_string(out, "default_value", field->default_json ? field->default_json : "");
    jw_end_object(out);
}

static void write_description(buf *out, const char *key, const ros_type *type)
{
    jw_object(out, key);
    jw_string(out, "type_name", type->name);
    jw_array(out, "fields");
    for (size_t i = 0; i < type->field_count; i++)
        write_field(out, &type->fields[i]);
    if (type->field_count == 0)
        write_field(out, &(ros_field){.name = DUMMY_FIELD, .kind = ROS_UINT8});
    jw_end_array(out);
    jw_end_object(out);
}

static void describe_type(void *context, value content, request *r)
{
    const sim_node *n = context;
    char hash[ROS_HASH_SIZE];
    const ros_type *type = server_find_type(
        n->ros.server, value_text(value_get(content, "type_hash"), hash, sizeof hash));
    buf *out = server_draft(n->ros.server);
    jw_bool(out, "successful", type != NULL);
    if (type) {
        buf used = {0};
        type_list_used(&used, type);
        jw_object(out, "type_description");
        write_description(out, "type_description", type);
        jw_array(out, "referenced_type_descriptions");
        for (size_t i = 0; i < used.size / sizeof(ros_type *); i++)
            write_description(out, NULL, ((const ros_type **)used.data)[i]);
        jw_end_array(out);
        jw_end_object(out);
        buf_free(&used);
    } else {
        jw_string(out, "failure_reason", "this node does not use that type");
    }
    server_reply(r);
}

static void get_state(void *context, value content, request *r)
{
    (void)content;
    const sim_node *n = context;
    buf_printf(server_draft(n->ros.server), "\"current_state\":{\"id\":%d,\"label\":\"%s\"}",
               1 + n->configured + n->active,
               n->active       ? "active"
               : n->configured ? "inactive"
                               : "unconfigured");
    server_reply(r);
}

static void change_state(void *context, value content, request *r)
{
    enum { CONFIGURE = 1, CLEANUP, ACTIVATE, DEACTIVATE };
    sim_node *n = context;
    int64_t id = value_int(value_get(content, "transition.id"));
    bool valid = n->active       ? id == DEACTIVATE
                 : n->configured ? id == CLEANUP || id == ACTIVATE
                                 : id == CONFIGURE;
    if (valid) {
        n->configured = id != CLEANUP;
        n->active = id == ACTIVATE;
    }
    jw_bool(server_draft(n->ros.server), "success", valid);
    server_reply(r);
}

static void add_service(sim_node *n, const char *suffix, const char *type, request_handler *handler)
{
    char name[ROS_NAME_MAX];
    snprintf(name, sizeof name, "%s/%s", n->ros.name, suffix);
    server_service(&n->ros, name, type, handler, n);
}

void node_start(sim_node *n, server *s, int domain, const char *name)
{
    n->ros = (server_node){.server = s, .domain = domain, .name = name};
    server_add_node(&n->ros);
    n->rosout = server_publisher(&n->ros, "/rosout", "rcl_interfaces/msg/Log", QOS_LATCHED(100));
    node_add_setting(n, (node_setting){"use_sim_time", "Follow /clock", .type = SETTING_BOOL});
    add_service(n, "list_parameters", "rcl_interfaces/srv/ListParameters", list_settings);
    add_service(n, "get_parameters", "rcl_interfaces/srv/GetParameters", get_settings);
    add_service(n, "describe_parameters", "rcl_interfaces/srv/DescribeParameters",
                describe_settings);
    add_service(n, "set_parameters", "rcl_interfaces/srv/SetParameters", set_settings);
    add_service(n, "get_parameter_types", "rcl_interfaces/srv/GetParameterTypes", get_types);
    add_service(n, "set_parameters_atomically", "rcl_interfaces/srv/SetParametersAtomically",
                set_all_or_none);
    add_service(n, "get_type_description", "type_description_interfaces/srv/GetTypeDescription",
                describe_type);
    node_log(n, LEVEL_INFO, "Started");
}

const node_setting *node_add_setting(sim_node *n, node_setting setting)
{
    n->settings[n->setting_count] = setting;
    return &n->settings[n->setting_count++];
}

void node_add_lifecycle(sim_node *n)
{
    n->configured = n->active = true;
    add_service(n, "change_state", "lifecycle_msgs/srv/ChangeState", change_state);
    add_service(n, "get_state", "lifecycle_msgs/srv/GetState", get_state);
}

void node_log(sim_node *n, log_level level, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    buf *out = server_draft(n->ros.server);
    jw_string(out, "stamp", "now");
    jw_int(out, "level", level);
    jw_string(out, "name", n->ros.name + 1);
    jw_string(out, "msg", text);
    server_publish(n->rosout);
}
