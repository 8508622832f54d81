/* rosapi's parameter services, answered through each node's own. */
#include "base/json_writer.h"
#include "base/text.h"
#include "link/rosbridge/bridge.h"
#include "types/parameter_value.h"

#include <stdio.h>

typedef struct parameter {
    char node[ROS_NAME_MAX], name[ROS_NAME_MAX];
    uint8_t type; /* 0 if the node has no such parameter */
    answer read;  /* holds the value, unless that is a byte array; the caller frees it */
} parameter;

/* Sends `args`, and frees it. */
static status ask_node(emulated_call *s, const char *node, const char *leaf, buf *args, answer *out,
                       error *err)
{
    char service[2 * ROS_NAME_MAX];
    snprintf(service, sizeof service, "%s/%s", node, leaf);
    request what = {.service = service, .args = buf_span(args), .probe = true};
    if (strcmp(leaf, "set_parameters") == 0)
        what.clear = s->clear;
    status rc = args->failed ? error_memory(err)
                             : ask_request(s->bridge, s->call, what, s->deadline, out, err);
    buf_free(args);
    if (rc == ERR_NOT_FOUND)
        return error_set(err, ERR_REFUSED,
                         "there is no node %s with parameters, and asking rosapi about it would "
                         "end rosapi; list_nodes shows the names",
                         node);
    return rc;
}

static status ask_about(emulated_call *s, const parameter *p, const char *leaf, answer *out,
                        error *err)
{
    buf args = {0};
    jw_object(&args, NULL);
    jw_array(&args, "names");
    jw_string(&args, NULL, p->name);
    jw_end_array(&args);
    jw_end_object(&args);
    return ask_node(s, p->node, leaf, &args, out, err);
}

/*
 * Reads the request's "/node:name", and asks the node for that parameter. Its descriptor comes
 * first, since rosbridge never delivers a byte array, and get_parameter_types can end rclpy.
 */
static status find_parameter(emulated_call *s, parameter *p, error *err)
{
    char given[2 * ROS_NAME_MAX];
    const char *colon =
        strchr(value_text(emulated_argument(s, "name", 0), given, sizeof given), ':');
    if (!colon)
        return error_set(err, ERR_INPUT, "write the parameter as /node:name, not '%s'", given);
    text_copy(p->name, sizeof p->name, span_of(colon + 1));
    answer a = {0};
    status rc = name_canonical((span){given, (size_t)(colon - given)}, p->node, err);
    if (rc == OK)
        rc = ask_about(s, p, "describe_parameters", &a, err);
    int64_t type = value_int(value_get(value_at(value_get(a.root, "descriptors"), 0), "type"));
    answer_free(&a);
    if (rc == OK && type != PARAMETER_BYTES) {
        rc = ask_about(s, p, "get_parameters", &p->read, err);
        type = value_int(value_get(value_at(value_get(p->read.root, "values"), 0), "type"));
    }
    p->type = parameter_field(type) ? (uint8_t)type : 0;
    return rc;
}

static void write_outcome(emulated_call *s, const parameter *p, bool successful)
{
    jw_bool(&s->out, "successful", successful);
    if (successful)
        jw_string(&s->out, "reason", "");
    else
        jw_printf(&s->out, "reason", "%s has no parameter %s", p->node, p->name);
}

status emulate_has_param(emulated_call *s, error *err)
{
    parameter p = {0};
    status rc = find_parameter(s, &p, err);
    jw_bool(&s->out, "exists", p.type != 0);
    answer_free(&p.read);
    return rc;
}

status emulate_get_param(emulated_call *s, error *err)
{
    parameter p = {0};
    status rc = find_parameter(s, &p, err);
    if (rc == OK && p.type == PARAMETER_BYTES)
        return error_set(err, ERR_UNSUPPORTED,
                         "rosbridge cannot deliver %s, because it is a byte array; use --zenoh",
                         p.name);
    buf json = {0};
    if (rc == OK && p.type) {
        value found = value_at(value_get(p.read.root, "values"), 0);
        value_write(&json, NULL, value_get(found, parameter_field(p.type)));
        jw_span(&s->out, "value", buf_span(&json));
    } else {
        jw_span(&s->out, "value", value_string(emulated_argument(s, "default_value", 1), &json));
    }
    write_outcome(s, &p, p.type != 0);
    s->out.failed |= json.failed;
    buf_free(&json);
    answer_free(&p.read);
    return rc;
}

/* The bridge checks the value against the field of the declared type. */
static status set_declared(emulated_call *s, const parameter *p, value wanted, error *err)
{
    buf args = {0};
    jw_object(&args, NULL);
    jw_array(&args, "parameters");
    jw_object(&args, NULL);
    jw_string(&args, "name", p->name);
    jw_object(&args, "value");
    jw_uint(&args, "type", p->type);
    value_write(&args, parameter_field(p->type), wanted);
    buf_add_text(&args, "}}]}");
    answer a = {0};
    status rc = ask_node(s, p->node, "set_parameters", &args, &a, err);
    value result = value_at(value_get(a.root, "results"), 0);
    value_write(&s->out, "successful", value_get(result, "successful"));
    value_write(&s->out, "reason", value_get(result, "reason"));
    answer_free(&a);
    return rc;
}

status emulate_set_param(emulated_call *s, error *err)
{
    parameter p = {0};
    buf scratch = {0};
    value wanted;
    status rc = OK;
    if (value_open_json(value_string(emulated_argument(s, "value", 1), &scratch), &wanted, err) !=
        OK)
        rc = error_set(err, ERR_INPUT,
                       "`value` must be JSON text, such as \"1.5\" or \"\\\"map\\\"\"; "
                       "set_parameters takes plain values");
    if (rc == OK)
        rc = find_parameter(s, &p, err);
    if (rc == OK && p.type)
        rc = set_declared(s, &p, wanted, err);
    else
        write_outcome(s, &p, false);
    answer_free(&p.read);
    buf_free(&scratch);
    return rc;
}

static status add_names_of(emulated_call *s, const char *node, error *err)
{
    answer a = {0};
    buf args = {0};
    char name[ROS_NAME_MAX];
    status rc = ask_node(s, node, "list_parameters", &args, &a, err);
    for (value_walk w = value_items(value_get(a.root, "result.names")); value_next(&w);)
        jw_printf(&s->out, NULL, "%s:%s", node, value_text(w.item, name, sizeof name));
    answer_free(&a);
    return rc == ERR_REFUSED ? OK : rc; /* the node has just gone */
}

status emulate_param_names(emulated_call *s, error *err)
{
    static const char suffix[] = "/list_parameters";
    char name[ROS_NAME_MAX];
    answer a = {0};
    snprintf(name, sizeof name, "%sservices", s->rosapi);
    status rc = ask_service(s->bridge, s->call, name, NULL, NULL, s->deadline, &a, err);
    jw_array(&s->out, "names");
    for (value_walk w = value_items(value_get(a.root, "services")); rc == OK && value_next(&w);) {
        if (!text_ends(value_text(w.item, name, sizeof name), suffix))
            continue;
        name[strlen(name) - strlen(suffix)] = '\0';
        rc = add_names_of(s, name, err);
    }
    jw_end_array(&s->out);
    answer_free(&a);
    return rc;
}
