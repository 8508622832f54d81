/* Service calls: which of them are reads, and what else a write through one reaches. */
#include "control/services.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "control/gate.h"
#include "observe/internal.h"
#include "observe/outgoing.h"
#include "observe/secrets.h"

#define ACTION_PART "/_action/"

static const service_role parameter_setters[] = {
    {"rcl_interfaces/srv/SetParameters", "/set_parameters"},
    {"rcl_interfaces/srv/SetParametersAtomically", "/set_parameters_atomically"},
};

static const service_role rosapi_setters[] = {
    {"rosapi_msgs/srv/SetParam", "/set_param"},
    {"rosapi_msgs/srv/DeleteParam", "/delete_param"},
};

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
static status find_parameters(const resolved_name *t, value request, arena *memory, buf *names,
                              error *err)
{
    buf scratch = {0};
    status rc = OK;
    if (service_has_role(t, parameter_setters, COUNT(parameter_setters))) {
        span node = {t->name, (size_t)(strrchr(t->name, '/') - t->name)};
        for (value_walk w = value_items(value_get(request, "parameters")); !rc && value_next(&w);)
            rc = add_parameter(memory, names, node,
                               value_string(value_get(w.item, "name"), &scratch), err);
    } else if (service_has_role(t, rosapi_setters, COUNT(rosapi_setters))) {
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

static status admit_call(robot *r, call *c, const resolved_name *t, const outgoing *request,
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
static status check_write(robot *r, const resolved_name *t, value request, error *err)
{
    char action[ROS_NAME_MAX];
    write_name owner = {WRITE_ACTION, .name = action};
    write_request w = {"call",
                       {WRITE_SERVICE, .name = t->name},
                       &owner,
                       name_split_action(t->name, action),
                       .type_name = t->type_name};
    /* Until it is encoded, a request can hide a secret inside a string. */
    if (!service_has_role(t, parameter_setters, COUNT(parameter_setters)))
        w.content = request;
    status rc = gate_check(r->settings, &w, err);
    if (rc || !text_ends(t->name, ACTION_PART "send_goal"))
        return rc;
    error_set(err, ERR_REFUSED,
              "a goal sent through %s would never be cancelled. Use send_action_goal", t->name);
    return gate_refuse(r->settings, &w, err);
}

/* Whether the request failed only because the link recalled a type that has since changed. */
static bool type_has_changed(robot *r, call *c, const resolved_name *t, nanos deadline)
{
    resolved_name now;
    error ignored;
    name_query query = {NAME_SERVICE, t->name, .afresh = true};
    return t->recalled && robot_resolve(r, c, query, deadline, &now, &ignored) == OK &&
           strcmp(now.type_name, t->type_name) != 0;
}

status robot_call_service(robot *r, call *c, service_call what, nanos deadline, sample **response,
                          error *err)
{
    resolved_name t;
    outgoing request = {0};
    status rc = service_resolve(r, c, what, deadline, &t, err);
    if (!t.name[0])
        return rc;
    /* A write that the policy forbids is refused as such, whether or not the service is there. */
    bool read = service_is_read(&t) || (rc && service_may_read(&t));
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
        rc = service_mask_response(&t, request.content, response, err);
    outgoing_free(&request);
    return rc;
}
