#include "control/approval.h"

#include "control/audit.h"

enum { CONTENT_MAX = 2000 };

static void add_intent(buf *out, const write_request *w)
{
    static const char *const intents[] = {
        [OPERATION_PUBLISH] = "publish on the topic",
        [OPERATION_CALL] = "call the service",
        [OPERATION_SEND_GOAL] = "send a goal to the action",
        [OPERATION_CANCEL_GOAL] = "cancel another client's goal on the action",
        [OPERATION_SET] = "set the parameter",
        [OPERATION_PUT] = "write to the Zenoh key",
        [OPERATION_STOP] = "stop",
    };
    const char *robot_name = write_settings(w)->name;
    size_t more = 0;
    for (size_t i = 0; w->operation == OPERATION_SET && i < w->other_count; i++)
        more += w->others[i].kind == WRITE_PARAMETER;
    buf_printf(out, "The agent wants to %s %s", intents[w->operation], w->subject.name);
    if (more)
        buf_printf(out, " and %zu more", more);
    if (robot_name)
        buf_printf(out, " of the robot %s", robot_name);
    if (w->detail)
        buf_printf(out, " (%s)", w->detail);
    buf_add_char(out, '.');
    speeds asked = w->guard ? w->guard->read(w->to, w->message.content) : (speeds){0};
    if (asked.linear > 0 || asked.angular > 0)
        buf_printf(out, " This moves the robot at %.3g m/s and %.3g rad/s.", asked.linear,
                   asked.angular);
    if (w->subject.old_value && !more)
        buf_printf(out, " Its value is now %.200s.", w->subject.old_value);
}

status approval_ask(const write_request *w, error *err)
{
    buf question = {0}, content = {0};
    add_intent(&question, w);
    buf_add_text(&question, " Do you allow this?");
    audit_add_content(&content, w);
    size_t shown = content.size < CONTENT_MAX ? content.size : CONTENT_MAX;
    if (shown)
        buf_add_text(&question, "\nIt would send: ");
    buf_add(&question, content.data, shown);
    if (shown < content.size)
        buf_printf(&question, "\nThe last %zu bytes are not shown.", content.size - shown);
    const char *text = buf_text(&question);
    status rc =
        question.failed || content.failed ? error_memory(err) : call_confirm(w->call, text, err);
    buf_free(&question);
    buf_free(&content);
    if (rc != ERR_REFUSED && rc != ERR_TIMEOUT)
        return rc;
    return error_set(err, ERR_REFUSED, "%s is under `confirm` in rosgate's configuration: %s",
                     w->subject.name, err->text);
}
