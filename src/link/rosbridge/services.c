/*
 * Service calls. Any exception in one of rosapi's handlers ends it for every client, and which
 * requests raise one differs from release to release, so none of the risky ones is passed on.
 */
#include "base/json_writer.h"
#include "base/text.h"
#include "link/rosbridge/bridge.h"

#include <stdio.h>

value emulated_argument(const emulated_call *s, const char *key, size_t position)
{
    bool listed = s->request.kind == VALUE_ARRAY;
    return listed ? value_at(s->request, position) : value_get(s->request, key);
}

static status emulate_node_details(emulated_call *s, error *err)
{
    char given[ROS_NAME_MAX], node[ROS_NAME_MAX], service[ROS_NAME_MAX];
    answer a = {0};
    value_text(emulated_argument(s, "node", 0), given, sizeof given);
    snprintf(service, sizeof service, "%snodes", s->rosapi);
    status rc = name_canonical(span_of(given), node, err);
    if (rc == OK)
        rc = ask_service(s->bridge, s->call, service, NULL, NULL, s->deadline, &a, err);
    if (rc == OK && !list_has(value_get(a.root, "nodes"), node))
        rc = error_set(err, ERR_REFUSED,
                       "there is no node %s, and asking rosapi about it would end rosapi; "
                       "list_nodes shows the names",
                       node);
    snprintf(service, sizeof service, "%snode_details", s->rosapi);
    if (rc == OK)
        rc = ask_service(s->bridge, s->call, service, "node", node, s->deadline, &a, err);
    for (value_walk w = value_items(a.root); rc == OK && value_next(&w);) {
        jw_key_span(&s->out, w.key);
        value_write(&s->out, NULL, w.item);
    }
    answer_free(&a);
    return rc;
}

static status emulate_action_type(emulated_call *s, error *err)
{
    char given[ROS_NAME_MAX], action[ROS_NAME_MAX], type[ROS_NAME_MAX] = "";
    value_text(emulated_argument(s, "action", 0), given, sizeof given);
    status rc = name_canonical(span_of(given), action, err);
    if (rc == OK)
        rc = find_action_type(s->bridge, s->call, action, s->deadline, type, err);
    if (rc == OK && (!*type || text_ends(type, "/")))
        return error_set(err, ERR_REFUSED,
                         "this call would end rosapi, and rosbridge shows the type of %s in no "
                         "other way; run `ros2 action list -t` on the robot",
                         action);
    jw_string(&s->out, "type", type);
    return rc == ERR_NOT_FOUND ? OK : rc;
}

static status refuse_delete(emulated_call *s, error *err)
{
    return error_set(err, ERR_REFUSED,
                     "%sdelete_param ends rosapi on many releases, so it is never called; "
                     "set_parameters changes a value",
                     s->rosapi);
}

static const struct risky_service {
    const char *leaf, *type;
    status (*answer)(emulated_call *s, error *err);
} risky_services[] = {
    {"node_details", "rosapi_msgs/srv/NodeDetails", emulate_node_details},
    {"action_type", "rosapi_msgs/srv/ActionType", emulate_action_type},
    {"message_details", "rosapi_msgs/srv/MessageDetails", emulate_details},
    {"service_request_details", "rosapi_msgs/srv/ServiceRequestDetails", emulate_details},
    {"service_response_details", "rosapi_msgs/srv/ServiceResponseDetails", emulate_details},
    {"action_goal_details", "rosapi_msgs/srv/ActionGoalDetails", emulate_details},
    {"action_result_details", "rosapi_msgs/srv/ActionResultDetails", emulate_details},
    {"action_feedback_details", "rosapi_msgs/srv/ActionFeedbackDetails", emulate_details},
    {"get_param", "rosapi_msgs/srv/GetParam", emulate_get_param},
    {"has_param", "rosapi_msgs/srv/HasParam", emulate_has_param},
    {"set_param", "rosapi_msgs/srv/SetParam", emulate_set_param},
    {"get_param_names", "rosapi_msgs/srv/GetParamNames", emulate_param_names},
    {"delete_param", "rosapi_msgs/srv/DeleteParam", refuse_delete},
};

/* By name, or by type for one that was remapped. */
static const struct risky_service *find_risky(const char *leaf, const char *type_name)
{
    for (size_t i = 0; i < COUNT(risky_services); i++)
        if (strcmp(leaf, risky_services[i].leaf) == 0 ||
            strcmp(type_name, risky_services[i].type) == 0)
            return &risky_services[i];
    return NULL;
}

/* Whether the services under a prefix are a rosapi's, which can run under any name. */
static status belongs_to_rosapi(bridge *b, call *c, const resolved_name *t, const char *prefix,
                                nanos deadline, bool *out, error *err)
{
    char text[ROS_NAME_MAX + 16];
    *out = true;
    if (text_ends(prefix, "/rosapi/"))
        return OK;
    /* t->type_name may be only the caller's claim. */
    if (cache_get_name(b, CACHE_SERVICE_TYPE, t->name, NEVER, text)) {
        *out = text_starts(text, "rosapi");
        return OK;
    }
    answer a = {0};
    snprintf(text, sizeof text, "%sservice_type", prefix);
    status rc = ask_service(b, c, text, "service", t->name, deadline, &a, err);
    answer_free(&a);
    *out = rc == OK;
    return rc == ERR_NOT_FOUND ? OK : rc;
}

static status answer_instead(emulated_call *s, const struct risky_service *risky, span json,
                             sample **response, error *err)
{
    status rc = json.size ? value_open_json(json, &s->request, err) : OK;
    jw_object(&s->out, NULL);
    if (rc == OK)
        rc = risky->answer(s, err);
    jw_end_object(&s->out);
    message m = {.format = FORMAT_JSON, .bytes = buf_span(&s->out)};
    if (rc == OK && (s->out.failed || !(*response = sample_copy(m))))
        rc = error_memory(err);
    buf_free(&s->out);
    return rc;
}

/* Adds what the bridge's own words leave out. */
static void explain(const resolved_name *t, const char *refusal, error *err)
{
    char field[ROS_NAME_MAX];
    bool odd = encoding_may_fail(type_part(t->type, "response_message"), field, sizeof field);
    if (err->code == ERR_NOT_FOUND && text_starts(t->name, "/rosapi/"))
        error_format(err, "%s: either this release lacks it, or " NO_ROSAPI, err->text);
    else if (err->code == ERR_REMOTE && encoding_failed_answer(refusal))
        error_format(
            err, "%s ran, but rosbridge cannot deliver its response, which holds %s; --zenoh can",
            t->name, odd ? field : "a bounded string or a wstring");
    else if (err->code == ERR_REMOTE)
        error_format(err, "rosbridge failed the call to %s: %s%s", t->name, err->text,
                     encoding_request_hint(refusal));
    else if (err->code == ERR_TIMEOUT && odd)
        error_format(
            err,
            "%s. It may have run: rosbridge drops a response that holds %s, unless that is "
            "empty; --zenoh does not",
            err->text, field);
}

status bridge_call_service(ros_link *link, call *c, const resolved_name *t, span json,
                           presend_check clear, nanos deadline, sample **response, error *err)
{
    bridge *b = (bridge *)link;
    const char *leaf = strrchr(t->name, '/') + 1;
    const struct risky_service *risky = find_risky(leaf, t->type_name);
    char prefix[ROS_NAME_MAX];
    text_copy(prefix, sizeof prefix, (span){t->name, (size_t)(leaf - t->name)});
    bool deadly = false;
    status rc = risky ? belongs_to_rosapi(b, c, t, prefix, deadline, &deadly, err) : OK;
    if (rc == OK && deadly) {
        emulated_call s = {.bridge = b,
                           .call = c,
                           .deadline = deadline,
                           .rosapi = prefix,
                           .leaf = risky->leaf,
                           .clear = clear};
        return answer_instead(&s, risky, json, response, err);
    }
    char refusal[REFUSAL_SIZE] = "";
    request what = {.service = t->name, .args = json, .clear = clear, .refusal = refusal};
    if (rc == OK)
        rc = ws_pool_call(&b->pool, c, what, deadline, response, err);
    if (rc != OK) {
        cache_forget(b, CACHE_SERVICE_TYPE, t->name);
        explain(t, refusal, err);
        return rc;
    }
    (*response)->message.type = type_part(t->type, "response_message");
    return OK;
}
