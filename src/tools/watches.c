/* A watch is a call of wait_for_message of its own, whose result becomes an alert. */
#include "tools/watches.h"

#include "base/text.h"
#include "observe/history.h"
#include "observe/logbook.h"

#include <stdlib.h>

#define USUAL_TIME (3600 * SECOND)

enum { ALERT_SIZE = 2000, LEAD_UP = 5 };

typedef struct topic_watch {
    tool_call call;
    tool_result result;
    reading reading;
    char topic[ROS_NAME_MAX];
    char *condition; /* or NULL */
    nanos began, end;
    atomic_size_t outages;
} topic_watch;

static void forget_attempt(topic_watch *w)
{
    listener_close(&w->reading.listener);
    summariser_free(&w->reading.summariser);
    arena_free(&w->call.memory);
    result_free(&w->result);
}

/* The look-ups get a call's usual time, and only then is the window made long. */
static status subscribe(topic_watch *w, call *c, error *err)
{
    tool_call *t = &w->call;
    forget_attempt(w);
    w->reading = (reading){t, .lead_up = LEAD_UP, .is_watch = true};
    t->call = c;
    jw_object(t->out, NULL);
    json_object_set_new(t->args, "timeout", json_real(clock_seconds(LOOKUP_TIME)));
    status rc = wait_begin(&w->reading, err);
    json_object_set_new(t->args, "timeout", json_real(clock_seconds(w->end - w->began)));
    listener *l = &w->reading.listener;
    l->window = (time_window){w->began, w->end, w->end + LOOKUP_TIME};
    l->explain_at = w->reading.summariser.deadline = w->end;
    return rc;
}

static void describe_watch(void *state, buf *out)
{
    const topic_watch *w = state;
    jw_string(out, "topic", w->topic);
    jw_string(out, "condition", w->condition);
    jw_rounded(out, "ends_in_s", fmax(0, clock_seconds(w->end - clock_now())), 1);
    if (w->outages)
        jw_uint(out, "link_outages", w->outages);
}

static void add_to_timeline(const topic_watch *w, value result, status rc)
{
    buf text = {0}, json = {0};
    if (!w->reading.matched) {
        buf_printf(&text, "The watch for '%s' ended with no match%s.",
                   w->condition ? w->condition : "any message",
                   rc || w->outages ? ", but it could not see all the time" : "");
    } else if (w->condition) {
        value_write(&json, NULL, value_get(result, "values"));
        buf_printf(&text, "'%s' held, with %s", w->condition, buf_text(&json));
        json.size = 0;
        value_write(&json, NULL, value_get(result, "values_before"));
        buf_printf(&text, " after %s", buf_text(&json));
    } else {
        buf_add_text(&text, "A message came.");
    }
    history_note(robot_history(w->call.robot),
                 (note){"watch", LOG_INFO, w->topic, buf_text(&text)});
    buf_free(&text);
    buf_free(&json);
}

static void raise_alert(topic_watch *w, status rc, const error *err)
{
    tool_call *t = &w->call;
    buf alert = {0};
    value result;
    error unreadable;
    jw_string(&alert, "alert",
              w->reading.matched ? "A watch has matched." : "A watch has ended with no match.");
    jw_string(&alert, "condition", w->condition);
    jw_rounded(&alert, "time", clock_seconds(clock_wall() + MILLISECOND), 3);
    if (w->outages)
        jw_uint(&alert, "link_outages", w->outages);
    if (!t->out->size) {
        jw_object(t->out, NULL);
        jw_string(t->out, "topic", w->topic);
    }
    result_finish(t, rc, err);
    span text = buf_span(t->out);
    if (value_open_json(text, &result, &unreadable) == OK) {
        add_to_timeline(w, result, rc);
        jw_raw(&alert, NULL, (span){text.data + 1, text.size - 2});
    }
    jobs_alert(t->fleet->jobs, w, buf_span(&alert));
    buf_free(&alert);
}

static void run_watch(void *state, call *c)
{
    topic_watch *w = state;
    error err;
    w->call.call = w->reading.listener.call = w->reading.summariser.call = c;
    status rc = wait_finish(&w->reading, &err);
    while (rc == ERR_LINK_LOST && clock_now() < w->end) {
        w->outages++;
        do {
            rc = call_wait_until(c, clock_now() + SECOND / 2, &err);
        } while (rc == OK && clock_now() < w->end && subscribe(w, c, &err));
        rc = rc || !w->reading.listener.reader ? (rc ? rc : ERR_UNREACHABLE)
                                               : wait_finish(&w->reading, &err);
    }
    listener_close(&w->reading.listener);
    if (!call_cancelled(c))
        raise_alert(w, rc, &err);
    forget_attempt(w);
}

static void free_watch(void *state)
{
    topic_watch *w = state;
    forget_attempt(w);
    json_decref(w->call.args);
    free(w->condition);
    free(w);
}

static bool is_on_topic(const void *state, const char *topic)
{
    return strcmp(((const topic_watch *)state)->topic, topic) == 0;
}

const job_kind watch_jobs = {"watches",      16,         run_watch,  NULL,
                             describe_watch, free_watch, is_on_topic};

status watch_start(tool_call *t, error *err)
{
    if (tool_reads_past(t))
        return error_set(err, ERR_INPUT,
                         "`background` watches what is to come, so it takes no `bag` and no times");
    if (t->fleet->settings->one_call)
        return error_set(err, ERR_INPUT,
                         "a watch would end with this command. Leave `background` out, and give a "
                         "long `timeout`");
    status rc = jobs_check_room(t->fleet->jobs, &watch_jobs, err);
    topic_watch *w = rc ? NULL : calloc(1, sizeof *w);
    if (!w)
        return rc ? rc : error_memory(err);
    /* Not arg_number, which would cut it to what a client waits for. */
    double seconds = json_number_value(json_object_get(t->args, "timeout"));
    w->call = (tool_call){t->tool,
                          .fleet = t->fleet,
                          .robot = t->robot,
                          .args = json_deep_copy(t->args),
                          .out = &w->result.text,
                          .budget = arg_given(t, "max_bytes") ? t->budget : ALERT_SIZE,
                          .result = &w->result,
                          .source = t->source};
    w->began = clock_now();
    w->end = w->began + (seconds > 0 ? (nanos)(seconds * 1e9) : USUAL_TIME);
    text_copy(w->topic, sizeof w->topic, span_of(arg_text(t, "topic")));
    const char *given = arg_text(t, "condition");
    rc = !w->call.args || (given && !(w->condition = strdup(given))) ? error_memory(err)
                                                                     : subscribe(w, t->call, err);
    if (rc) {
        free_watch(w);
        return rc;
    }
    describe_watch(w, t->out);
    bool missing = w->reading.listener.topics->resolved.missing;
    uint64_t id = 0;
    if ((rc = jobs_start(t->fleet->jobs, &watch_jobs, t->robot, w, &id, err)))
        return rc;
    jw_uint(t->out, "id", id);
    jw_bool(t->out, "watching", true);
    jw_printf(t->out, "hint", "%sThe match will come once, under `alerts` in a later result.",
              missing ? "The topic does not exist yet; check its name. " : "");
    return OK;
}

status watch_stop(tool_call *t, error *err)
{
    if (!t->robot || arg_bool(t, "background"))
        return error_set(err, ERR_INPUT,
                         "`stop` ends the watches on `topic`; give those two alone");
    if (!jobs_stop(t->fleet->jobs, &watch_jobs, t->robot, arg_text(t, "topic"), t->call, "stopped",
                   t->out))
        jw_string(t->out, "hint", "No watch was on that topic. get_connection_status lists them.");
    return OK;
}
