/* The state of the connection. */
#include "observe/history.h"
#include "tools/record_tools.h"
#include "tools/watches.h"

static void add_topic(void *out, const char *topic)
{
    jw_string(out, NULL, topic);
}

static status get_connection_status(tool_call *t, error *err)
{
    (void)err;
    if (t->fleet->settings->bag) {
        jw_string(t->out, "url", t->fleet->settings->bag);
        jw_string(t->out, "link", "bag");
        jw_bool(t->out, "readonly", true);
        return OK;
    }
    link_info link;
    robot_get_link_info(t->robot, &link);
    jw_string(t->out, "url", link.address);
    result_add_link(t);
    const char *space = robot_get_settings(t->robot)->link.ros_namespace;
    if (space)
        jw_string(t->out, "namespace", space);
    if (link.flavour)
        jw_string(t->out, "middleware", link.flavour);
    jw_bool(t->out, "connected", link.connected);
    if (link.connected)
        jw_rounded(t->out, "connected_since_unix", clock_seconds(link.connected_since), 3);
    else
        jw_null(t->out, "connected_since_unix");
    jw_array(t->out, "active_subscriptions");
    robot_list_subscriptions(t->robot, add_topic, t->out);
    jw_end_array(t->out);
    jw_int(t->out, "pending_service_calls", robot_pending_calls(t->robot));
    jw_bool(t->out, "readonly", robot_get_settings(t->robot)->policy.readonly);
    history_describe(robot_history(t->robot), t->out);
    jobs_list(t->fleet->jobs, &watch_jobs, t->robot, t->out);
    jobs_list(t->fleet->jobs, &recording_jobs, t->robot, t->out);
    if (!link.name)
        jw_string(t->out, "hint",
                  "No link is configured. The first tool that needs the robot tries this URL, then "
                  "Zenoh at " ZENOH_DEFAULT_ENDPOINT ".");
    return OK;
}

const tool status_tools[] = {
    {"get_connection_status", "Connection status",
     "Shows the link, whether it is connected or read-only, and the history, watches and "
     "recordings. It does not connect: "
     "the first tool that needs the robot does.",
     TOOL_INSTANT | TOOL_ANY_ROBOT, NULL, get_connection_status},
    {0},
};
