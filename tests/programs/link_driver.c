/*
 * Drives a rosbridge or Zenoh link by itself, for tests/support/link_driver.py. Each line on stdin
 * is a command, and is answered by one line of JSON.
 *
 *   steer TOPIC SECONDS   reads the topic as a drive does, and catches up all the while
 *   publish TOPIC JSON
 *   overtake ACTION BYTES sends a goal whose `path` is that long, and cancels it after 0.5 s
 *   ping                  gives up after 0.5 s
 *   drop
 */
#include "base/json_writer.h"
#include "link/rosbridge/rosbridge.h"
#include "link/zenoh/zenoh_link.h"
#include "types/encode.h"

#include <stdio.h>
#include <stdlib.h>

#define PATIENCE (20 * SECOND)

static void note_stamp(void *context, sample *s)
{
    value root;
    error ignored;
    if (s && sample_open(s, &root, &ignored) == OK) {
        double stamp = value_number(value_get(root, "header.stamp.sec")) +
                       value_number(value_get(root, "header.stamp.nanosec")) / 1e9;
        jw_double(context, NULL, clock_seconds(clock_wall()) - stamp);
    }
    sample_free(s);
}

static void ignore_loss(void *context, const error *why)
{
    (void)context;
    (void)why;
}

static status steer(ros_link *link, call *c, const resolved_name *t, double seconds, buf *out,
                    error *err)
{
    subscription *s = NULL;
    sample_sink sink = {note_stamp, ignore_loss, out, .current = true};
    jw_array(out, "ages");
    status rc = link->ops->subscribe(link, c, t, sink, clock_now() + PATIENCE, &s, err);
    nanos longest = 0, end = clock_now() + (nanos)(seconds * SECOND);
    for (nanos began; rc == OK && (began = clock_now()) < end;) {
        rc = link->ops->catch_up(link, c, s, began + PATIENCE, err);
        longest = clock_now() - began > longest ? clock_now() - began : longest;
        call_wait_until(c, began + 100 * MILLISECOND, err);
    }
    if (s)
        link->ops->unsubscribe(link, s);
    jw_end_array(out);
    jw_double(out, "longest_catch_up", clock_seconds(longest));
    return rc;
}

static void ignore_feedback(void *context, sample *s)
{
    (void)context;
    sample_free(s);
}

static void ignore_end(void *context, goal_status end, sample *result, const error *why)
{
    (void)end;
    (void)why;
    ignore_feedback(context, result);
}

static status overtake(ros_link *link, call *c, const resolved_name *t, int size, buf *out,
                       error *err)
{
    const goal_id id = {{1}};
    buf json = {0}, goal = {0};
    cancel_outcome outcome = CANCEL_SENT;
    buf_printf(&json, "{\"path\":\"%*s\"}", size, "");
    status rc = encode_text(&goal, type_part(t->type, "goal"), buf_span(&json),
                            (encode_options){.format = FORMAT_CDR}, err);
    if (rc == OK)
        rc = link->control->send_goal(
            link, c, t, id, buf_span(&goal),
            (goal_sink){.feedback = ignore_feedback, .finished = ignore_end},
            clock_now() + SECOND / 2, err);
    if (rc == OK || rc == ERR_TIMEOUT)
        rc = link->control->cancel_goal(link, c, t->name, &id, clock_now() + PATIENCE, &outcome,
                                        err);
    jw_string(out, "outcome", cancel_outcome_text(outcome));
    buf_free(&json);
    buf_free(&goal);
    return rc;
}

static status perform(ros_link *link, call *c, const char *line, buf *out, error *err)
{
    char verb[16] = "", rest[1024] = "";
    resolved_name t = {.kind = NAME_TOPIC};
    nanos deadline = clock_now() + PATIENCE;
    sscanf(line, "%15s %99s %1023[^\n]", verb, t.name, rest);
    if (strcmp(verb, "drop") == 0) {
        link->control->drop(link);
        return OK;
    }
    if (strcmp(verb, "ping") == 0)
        return link->ops->ping(link, c, clock_now() + SECOND / 2, err);
    if (strcmp(verb, "overtake") == 0)
        t.kind = NAME_ACTION;
    t.define = strcmp(verb, "publish") == 0;
    status rc = link->ops->resolve(link, c, &t, false, deadline, err);
    if (rc != OK)
        return rc;
    if (strcmp(verb, "steer") == 0)
        return steer(link, c, &t, strtod(rest, NULL), out, err);
    if (t.kind == NAME_ACTION)
        return overtake(link, c, &t, (int)strtol(rest, NULL, 10), out, err);
    link_info info;
    buf bytes = {0};
    link->ops->info(link, &info);
    rc = encode_text(&bytes, t.type, span_of(rest), (encode_options){.format = info.sends}, err);
    if (rc == OK)
        rc = link->control->publish(link, c, &t, buf_span(&bytes), (presend_check){0}, deadline,
                                    err);
    buf_free(&bytes);
    return rc;
}

static status make_link(const char *url, type_registry *types, zenoh_pool *pool, ros_link **out,
                        error *err)
{
    if (strncmp(url, "ws", 2) == 0)
        return rosbridge_link_new(&(link_settings){.rosbridge = url}, types, out, err);
    return zenoh_link_new(&(link_settings){.zenoh = url, .domain = -1}, pool, out, err);
}

int main(int argc, char **argv)
{
    type_registry *types = registry_new();
    ros_link *link = NULL;
    call c;
    error err;
    zenoh_pool *pool = zenoh_pool_new(types);
    if (argc != 2 || !types || !pool || make_link(argv[1], types, pool, &link, &err) != OK)
        return 2;
    call_init(&c, NULL, NULL);
    for (char line[2048]; fgets(line, sizeof line, stdin);) {
        buf out = {0};
        jw_object(&out, NULL);
        if (perform(link, &c, line, &out, &err) != OK)
            jw_string(&out, "error", err.text);
        jw_end_object(&out);
        puts(buf_text(&out));
        fflush(stdout);
        buf_free(&out);
    }
    link->ops->close(link);
    zenoh_pool_free(pool);
    call_destroy(&c);
    registry_free(types);
    return 0;
}
