#include "tools/listener.h"

#include "observe/silence.h"

/* How long a topic may be silent before a type that was guessed is looked up. */
#define GUESS_TIME (500 * MILLISECOND)

nanos listener_explain_time(nanos deadline)
{
    return deadline - clock_earlier((deadline - clock_now()) * 2 / 3, SECOND);
}

status listener_resolve(listener *l, tool_call *t, name_query query, nanos deadline, error *err)
{
    l->tool = t;
    l->deadline = deadline;
    query.kind = NAME_TOPIC;
    return robot_resolve(t->robot, t->call, query, deadline, &l->topic, err);
}

status listener_subscribe(listener *l, feed_options options, error *err)
{
    l->options = options;
    l->inbox = inbox_new(l->tool->robot);
    if (!l->inbox)
        return error_memory(err);
    status rc = inbox_subscribe(l->inbox, l->tool->call, &l->topic, options, l->deadline, err);
    l->explain_at = listener_explain_time(l->deadline);
    return rc;
}

/* A message proves a guessed type right. If none comes soon, this asks, and may start again. */
static status test_guess(listener *l, sample **out, error *err)
{
    tool_call *t = l->tool;
    nanos now = clock_now(), until = now + clock_earlier(GUESS_TIME, (l->deadline - now) / 4);
    l->topic.may_guess = false;
    status rc = inbox_next(l->inbox, t->call, until, out, err);
    if (rc != ERR_TIMEOUT)
        return rc;
    resolved_name present;
    name_query query = {NAME_TOPIC, l->topic.name, .afresh = true};
    rc = robot_resolve(t->robot, t->call, query, l->deadline, &present, err);
    if (rc || !*present.type_name || strcmp(present.type_name, l->topic.type_name) == 0)
        return rc;
    l->topic = present;
    inbox_free(l->inbox);
    return listener_subscribe(l, l->options, err);
}

status listener_next(listener *l, sample **out, error *err)
{
    tool_call *t = l->tool;
    *out = NULL;
    status rc = l->topic.may_guess && l->topic.recalled ? test_guess(l, out, err) : OK;
    l->received += *out != NULL;
    if (rc || *out)
        return rc;
    bool explain = !l->received && !l->hint;
    rc = inbox_next(l->inbox, t->call, explain ? l->explain_at : l->deadline, out, err);
    if (rc == ERR_TIMEOUT && explain) {
        l->hint = silence_hint(t->robot, t->call, l->topic.name, l->topic.type_name, l->deadline,
                               &t->memory);
        rc = inbox_next(l->inbox, t->call, l->deadline, out, err);
    }
    /* A backlog must not hold the tool past its time-out. */
    while (rc == OK && l->received && clock_now() > l->deadline + BACKLOG_TIME) {
        sample_free(*out);
        l->unread++;
        rc = inbox_next(l->inbox, t->call, l->deadline, out, err);
    }
    if (rc == OK) {
        l->received++;
        l->hint = NULL;
    } else if (!l->received && inbox_dropped(l->inbox)) {
        l->hint = "Messages came, but rosgate held too many to keep them. Try again with fewer "
                  "calls at once.";
    }
    return rc;
}

status listener_open(const resolved_name *topic, const sample *s, value *out, error *err)
{
    status rc = sample_open(s, out, err);
    if (rc == ERR_UNSUPPORTED && topic->why_no_type.text[0])
        return error_set(err, rc, "%s", topic->why_no_type.text);
    return rc;
}

birth listener_birth(const sample *s, value root)
{
    const nanos year_2001 = 1000000000 * SECOND; /* simulations count from zero */
    value_walk first = value_items(root);
    bool has_header = value_next(&first) && span_is(first.key, "header");
    nanos stamp = has_header ? value_time(value_get(first.item, "stamp")) : 0;
    if (stamp >= year_2001)
        return (birth){stamp, "header.stamp"};
    return s->sent > 0 ? (birth){s->sent, "publisher"} : (birth){0};
}

void listener_close(listener *l)
{
    size_t dropped = l->inbox ? inbox_dropped(l->inbox) + l->unread : 0;
    if (dropped)
        jw_uint(l->tool->out, "dropped", dropped);
    inbox_free(l->inbox);
    l->inbox = NULL;
}
