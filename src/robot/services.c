/* Service calls: which of them are reads, and what else a write through one reaches. */
#include "robot/services.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "robot/gate.h"
#include "robot/internal.h"
#include "robot/outgoing.h"
#include "robot/secrets.h"

#define ACTION_PART "/_action/"

/* A service's type, and how its name usually ends. */
typedef struct service_role {
    const char *type, *ending;
} service_role;

static const service_role get_parameters = {"rcl_interfaces/srv/GetParameters", "/get_parameters"};
static const service_role rosapi_get_param = {"rosapi_msgs/srv/GetParam", "/get_param"};

static const service_role reads[] = {
    {"rcl_interfaces/srv/GetParameters", "/get_parameters"},
    {"rcl_interfaces/srv/GetParameterTypes", "/get_parameter_types"},
    {"rcl_interfaces/srv/ListParameters", "/list_parameters"},
    {"rcl_interfaces/srv/DescribeParameters", "/describe_parameters"},
    {"type_description_interfaces/srv/GetTypeDescription", "/get_type_description"},
    {"lifecycle_msgs/srv/GetState", "/get_state"},
    {"lifecycle_msgs/srv/GetAvailableStates", "/get_available_states"},
    {"lifecycle_msgs/srv/GetAvailableTransitions", "/get_available_transitions"},
    {"controller_manager_msgs/srv/ListControllers", "/list_controllers"},
    {"controller_manager_msgs/srv/ListControllerTypes", "/list_controller_types"},
    {"controller_manager_msgs/srv/ListHardwareComponents", "/list_hardware_components"},
    {"controller_manager_msgs/srv/ListHardwareInterfaces", "/list_hardware_interfaces"},
};

static const char *const rosapi_reads[] = {"topics",
                                           "topics_and_raw_types",
                                           "topics_for_type",
                                           "topic_type",
                                           "nodes",
                                           "node_details",
                                           "services",
                                           "services_for_type",
                                           "service_type",
                                           "service_providers",
                                           "service_node",
                                           "service_request_details",
                                           "service_response_details",
                                           "message_details",
                                           "publishers",
                                           "subscribers",
                                           "action_servers",
                                           "interfaces",
                                           "get_param",
                                           "get_param_names",
                                           "has_param",
                                           "get_time",
                                           "get_ros_version"};

static const service_role parameter_setters[] = {
    {"rcl_interfaces/srv/SetParameters", "/set_parameters"},
    {"rcl_interfaces/srv/SetParametersAtomically", "/set_parameters_atomically"},
};

static const service_role rosapi_setters[] = {
    {"rosapi_msgs/srv/SetParam", "/set_param"},
    {"rosapi_msgs/srv/DeleteParam", "/delete_param"},
};

/* For the checks that restrict, a name is as good as a type: the link may not know the type. */
static bool may_be(const target *t, const service_role *roles, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (t->type_name[0] ? strcmp(t->type_name, roles[i].type) == 0
                            : text_ends(t->name, roles[i].ending))
            return true;
    return false;
}

static bool is_rosapi_read(const target *t)
{
    const char *last = strrchr(t->name, '/');
    bool in_rosapi = t->type_name[0]
                         ? text_starts(t->type_name, "rosapi_msgs/srv/")
                         : span_is((span){t->name, (size_t)(last - t->name)}, "/rosapi");
    for (size_t i = 0; in_rosapi && i < COUNT(rosapi_reads); i++)
        if (strcmp(last + 1, rosapi_reads[i]) == 0)
            return true;
    return false;
}

static bool is_read(const target *t)
{
    return (t->type_name[0] && may_be(t, reads, COUNT(reads))) || is_rosapi_read(t);
}

bool name_split_action(const char *name, char action[ROS_NAME_MAX])
{
    const char *part = strstr(name, ACTION_PART);
    return part && text_copy(action, ROS_NAME_MAX, (span){name, (size_t)(part - name)});
}

static status add_parameter(arena *memory, buf *names, span node, span parameter, error *err)
{
    char canonical[ROS_NAME_MAX];
    if (name_canonical(node, canonical, err))
        return error_set(err, ERR_INPUT, "a parameter is named /node:parameter, and %s", err->text);
    parameter = text_trim(parameter);
    const char *name =
        arena_printf(memory, "%s:%.*s", canonical, (int)parameter.size, parameter.data);
    buf_add(names, &(write_name){WRITE_PARAMETER, .name = name}, sizeof(write_name));
    return !name || names->failed ? error_memory(err) : OK;
}

/* rosapi passes a change on to the node's own service, so `deny` on that one holds too. */
static status add_relayed_service(arena *memory, buf *names, span node, error *err)
{
    char canonical[ROS_NAME_MAX];
    status rc = name_canonical(node, canonical, err);
    if (rc)
        return rc;
    const char *name = arena_printf(memory, "%s/set_parameters", canonical);
    buf_add(names, &(write_name){WRITE_SERVICE, name, .incidental = true}, sizeof(write_name));
    return !name || names->failed ? error_memory(err) : OK;
}

/* Lists the parameters that a request changes. */
static status find_parameters(const target *t, value request, arena *memory, buf *names, error *err)
{
    buf scratch = {0};
    status rc = OK;
    if (may_be(t, parameter_setters, COUNT(parameter_setters))) {
        span node = {t->name, (size_t)(strrchr(t->name, '/') - t->name)};
        for (value_walk w = value_items(value_get(request, "parameters")); !rc && value_next(&w);)
            rc = add_parameter(memory, names, node,
                               value_string(value_get(w.item, "name"), &scratch), err);
    } else if (may_be(t, rosapi_setters, COUNT(rosapi_setters))) {
        span name = value_string(value_get(request, "name"), &scratch);
        const char *colon = name.size ? memchr(name.data, ':', name.size) : NULL;
        size_t node_size = colon ? (size_t)(colon - name.data) : 0;
        rc = colon ? add_parameter(memory, names, (span){name.data, node_size},
                                   (span){colon + 1, name.size - node_size - 1}, err)
                   : error_set(err, ERR_INPUT, "`name` must be written as /node:parameter");
        if (rc == OK)
            rc = add_relayed_service(memory, names, (span){name.data, node_size}, err);
    }
    if (rc == OK && scratch.failed)
        rc = error_memory(err);
    buf_free(&scratch);
    return rc;
}

static status admit_call(robot *r, call *c, const target *t, const outgoing *request,
                         nanos *deadline, error *err)
{
    arena memory = {0};
    buf names = {0};
    char action[ROS_NAME_MAX];
    if (name_split_action(t->name, action))
        buf_add(&names, &(write_name){WRITE_ACTION, .name = action}, sizeof(write_name));
    status rc = find_parameters(t, request->content, &memory, &names, err);
    write_request w = {"call",
                       {WRITE_SERVICE, .name = t->name},
                       .others = (const write_name *)names.data,
                       .other_count = names.size / sizeof(write_name),
                       .type_name = t->type_name,
                       .content = outgoing_shown(request)};
    if (rc == OK)
        rc = names.failed ? error_memory(err) : gate_admit(r, c, &w, deadline, err);
    buf_free(&names);
    arena_free(&memory);
    return rc;
}

/* What can be refused by the service's name alone. */
static status check_write(robot *r, const target *t, value request, error *err)
{
    char action[ROS_NAME_MAX];
    write_name owner = {WRITE_ACTION, .name = action};
    write_request w = {"call",
                       {WRITE_SERVICE, .name = t->name},
                       &owner,
                       name_split_action(t->name, action),
                       .type_name = t->type_name};
    /* Until it is encoded, a request can hide a secret inside a string. */
    if (!may_be(t, parameter_setters, COUNT(parameter_setters)))
        w.content = request;
    status rc = gate_check(r->settings, &w, err);
    if (rc || !text_ends(t->name, ACTION_PART "send_goal"))
        return rc;
    error_set(err, ERR_REFUSED,
              "a goal sent through %s would never be cancelled. Use send_action_goal", t->name);
    return gate_refuse(r->settings, &w, err);
}

status service_resolve(robot *r, call *c, service_call what, nanos deadline, target *t, error *err)
{
    target_query query = {NAME_SERVICE, what.name, what.type_name, .to_write = true};
    status rc = robot_resolve(r, c, query, deadline, t, err);
    if (rc || !t->missing)
        return rc;
    return robot_report_missing(r, c, t, deadline, "list_services shows them all", err);
}

status service_encode(robot *r, call *c, const target *t, value input, nanos deadline,
                      outgoing *request, error *err)
{
    *request =
        (outgoing){r, type_part(t->type, "request_message"), outgoing_format(r), .input = input};
    return outgoing_encode(request, c, t, deadline, err);
}

status service_send(robot *r, call *c, const target *t, const outgoing *request, nanos deadline,
                    sample **response, error *err)
{
    ros_link *link = r->link;
    r->pending_calls++;
    status rc =
        link->ops->call_service(link, c, t, buf_span(&request->bytes), deadline, response, err);
    r->pending_calls--;
    return rc;
}

/* Writes a GetParameters response with its secrets masked. False if it has none. */
static bool mask_values(buf *out, value request, value response)
{
    bool masked = false;
    value_walk names = value_items(value_get(request, "names"));
    jw_array(out, "values");
    for (value_walk w = value_items(value_get(response, "values")); value_next(&w);) {
        bool secret = value_next(&names) && value_names_secret(names.item);
        if (secret)
            jw_raw(out, NULL, span_of("{\"type\":4,\"string_value\":\"" SECRET_MASK "\"}"));
        else
            value_write(out, NULL, w.item);
        masked |= secret;
    }
    jw_end_array(out);
    return masked;
}

/* The same for rosapi's get_param. */
static bool mask_value(buf *out, value request, value response)
{
    for (value_walk w = value_items(response); value_next(&w);) {
        jw_key_span(out, w.key);
        if (span_is(w.key, "value"))
            jw_string(out, NULL, "\"" SECRET_MASK "\"");
        else
            value_write(out, NULL, w.item);
    }
    return value_names_secret(value_get(request, "name"));
}

static status mask_response(const target *t, value request, sample **response, error *err)
{
    bool list = may_be(t, &get_parameters, 1);
    if (!list && !may_be(t, &rosapi_get_param, 1))
        return OK;
    value root;
    status rc = sample_open(*response, &root, err);
    buf text = {0};
    jw_object(&text, NULL);
    if (rc || (list ? mask_values(&text, request, root) : mask_value(&text, request, root))) {
        jw_end_object(&text);
        sample_free(*response);
        *response =
            rc || text.failed ? NULL : sample_copy((message){FORMAT_JSON, NULL, buf_span(&text)});
        if (rc == OK && !*response)
            rc = error_memory(err);
    }
    buf_free(&text);
    return rc;
}

/* Whether the request failed only because the link recalled a type that has since changed. */
static bool type_has_changed(robot *r, call *c, const target *t, nanos deadline)
{
    target now;
    error ignored;
    target_query query = {NAME_SERVICE, t->name, .afresh = true};
    return t->recalled && robot_resolve(r, c, query, deadline, &now, &ignored) == OK &&
           strcmp(now.type_name, t->type_name) != 0;
}

status robot_call_service(robot *r, call *c, service_call what, nanos deadline, sample **response,
                          error *err)
{
    target t;
    outgoing request = {0};
    status rc = service_resolve(r, c, what, deadline, &t, err);
    if (!t.name[0])
        return rc;
    /* A write that the policy forbids is refused as such, whether or not the service is there. */
    bool read = is_read(&t) || (rc && may_be(&t, reads, COUNT(reads)));
    if (!read && rc != ERR_CANCELLED && check_write(r, &t, what.request, err))
        return err->code;
    if (rc == OK)
        rc = service_encode(r, c, &t, what.request, deadline, &request, err);
    if (rc == ERR_INPUT && type_has_changed(r, c, &t, deadline)) {
        outgoing_free(&request);
        return robot_call_service(r, c, what, deadline, response, err);
    }
    if (rc == OK && !read)
        rc = admit_call(r, c, &t, &request, &deadline, err);
    if (rc == OK) {
        rc = service_send(r, c, &t, &request, deadline, response, err);
        if (!read && may_have_arrived(rc) && !strstr(err->text, " may "))
            error_format(err, "%s. It may have acted on the request, or may yet", err->text);
    }
    if (rc == OK)
        rc = mask_response(&t, request.content, response, err);
    outgoing_free(&request);
    return rc;
}

status robot_ask(robot *r, call *c, const char *service, const char *type_name, const char *json,
                 nanos deadline, sample **response, error *err)
{
    target t;
    value input = {0};
    outgoing request = {0};
    status rc = json ? value_open_json(span_of(json), &input, err) : OK;
    if (rc == OK)
        rc = service_resolve(r, c, (service_call){.name = service, .type_name = type_name},
                             deadline, &t, err);
    if (rc == OK && !is_read(&t))
        rc = error_set(err, ERR_REFUSED, "%s is not a service that only reads", service);
    if (rc == OK)
        rc = service_encode(r, c, &t, input, deadline, &request, err);
    if (rc == OK)
        rc = service_send(r, c, &t, &request, deadline, response, err);
    outgoing_free(&request);
    return rc;
}
