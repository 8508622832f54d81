#include "ros/service_answer.h"

static status judge_part(const char *service, value part, error *err)
{
    static const char *const flags[] = {"success", "ok", "successful"};
    static const char *const texts[] = {
        "message",       "reason",    "status_message", "failure_reason",
        "error_message", "error_msg", "error_string",   "msg"};
    for (size_t i = 0; i < COUNT(flags); i++) {
        value flag = value_get(part, flags[i]);
        if (flag.kind != VALUE_BOOL || value_bool(flag))
            continue;
        char why[600] = "";
        for (size_t k = 0; !*why && k < COUNT(texts); k++)
            value_text(value_get(part, texts[k]), why, sizeof why);
        return error_set(err, ERR_REMOTE, "%s answered that it failed (%s is false)%s%s", service,
                         flags[i], *why ? ": " : ", and gave no reason. get_logs may show one",
                         why);
    }
    return OK;
}

status service_judge_answer(const char *service, value response, error *err)
{
    status rc = judge_part(service, response, err);
    if (rc == OK)
        rc = judge_part(service, value_get(response, "result"), err);
    for (value_walk w = value_items(value_get(response, "results")); rc == OK && value_next(&w);)
        rc = judge_part(service, w.item, err);
    return rc;
}
