/* The tool that finds out what is wrong with a robot. */
#include "diagnose/checks.h"
#include "diagnose/observe.h"
#include "tools/reading.h"

enum { USUAL_SIZE = 2950 };

/* In the order of enum focus. */
static const char *const focuses[] = {"health", "motion", "goal", "topic", "arm", NULL};

static size_t budget_for(const tool_call *t)
{
    return t->budget > USUAL_SIZE && !arg_given(t, "max_bytes") ? USUAL_SIZE : t->budget;
}

static status diagnose(tool_call *t, error *err)
{
    observations seen = {.name = arg_text(t, "name"), .types = t->fleet->types};
    report found = {0};
    while (strcmp(focuses[seen.focus], arg_text(t, "focus")) != 0)
        seen.focus++;
    if (seen.focus == FOCUS_TOPIC && !seen.name) {
        t->result->wrong_call = true;
        return error_set(err, ERR_INPUT, "focus \"topic\" needs `name`, the topic to look at");
    }
    status rc =
        observe_robot(tool_source(t), t->control, t->call, tool_window(t, "duration"), &seen, err);
    if (rc == OK) {
        check_all(&seen, &found);
        rc = report_failed(&found) ? error_memory(err) : OK;
    }
    if (rc == OK) {
        jw_string(t->out, "focus", focuses[seen.focus]);
        jw_rounded(t->out, "duration", clock_seconds(seen.end - seen.start), 3);
        if (seen.held.state)
            tool_add_time(t, "state_at", seen.held.state);
        report_write(&found, t->out, budget_for(t));
        size_t count;
        finding *const *worst = report_findings(&found, &count);
        t->result->concern = count ? SEVERITY_INFO - (*worst)->severity : 0;
    }
    report_free(&found);
    seen_free(&seen);
    return rc;
}

static const tool_arg diagnose_args[] = {
    {"focus", ARG_WORD,
     "motion: trace velocity commands to the wheels, best while one is sent. goal: an action's "
     "latest goal. topic: why `name` has no data. arm: joints and controllers",
     .choices = focuses},
    {"name", ARG_NAME, .description = "The topic or action; or a node or namespace to keep to"},
    {"duration", ARG_NUMBER, "Seconds to listen", .fallback = 2, .min = 0.1, .max = 30},
    {0},
};

const tool diagnose_tools[] = {
    {"diagnose", "Diagnose the robot",
     "Finds out what is wrong with the robot, or why it does not move. Checks wiring, sensors, "
     "lifecycle, controllers, TF, clocks and logs; gives findings, worst first, with evidence and "
     "a fix. Only reads.",
     TOOL_ANY_ROBOT | TOOL_MAX_BYTES | TOOL_BAG | TOOL_SPAN, diagnose_args, diagnose},
    {0},
};
