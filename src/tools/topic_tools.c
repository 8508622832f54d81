/* Reading one topic: a snapshot, or a wait for a certain message. */
#include "observe/silence.h"
#include "tools/listener.h"
#include "types/condition.h"
#include "view/summary.h"

#include <math.h>

enum { COUNT_MAX = 100, HISTORY_BYTES = 32 << 20 };

/* What both tools share: the topic, and the parts of each message that are wanted. */
typedef struct reading {
    tool_call *tool;
    listener listener;
    field_list fields;
} reading;

/* Looks the topic up and checks `fields`. A path can be checked at once only with a definition. */
static status prepare(reading *r, const char *type_name, bool has_paths, error *err)
{
    tool_call *t = r->tool;
    nanos deadline = clock_after(arg_number(t, "timeout"));
    name_query query = {.name = arg_text(t, "topic"), .type_name = type_name};
    jw_string(t->out, "topic", query.name);
    status rc = fields_from_args(t, &r->fields, err);
    if (rc)
        return rc;
    query.define = has_paths || r->fields.count;
    rc = listener_resolve(&r->listener, t, query, deadline, err);
    const resolved_name *topic = &r->listener.topic;
    if (rc == ERR_INPUT && type_name && *topic->type_name)
        jw_string(t->out, "hint",
                  silence_hint(t->robot, t->call, query.name, type_name, deadline, &t->memory));
    if (rc)
        return rc;
    jw_string(t->out, "type", *topic->type_name ? topic->type_name : NULL);
    return topic->type ? fields_check(&r->fields, topic->type, (value){0}, err) : OK;
}

/* Adds a sample to the result, and gives its root: VALUE_NONE if it cannot be decoded. */
static status add_sample(reading *r, const char *key, const sample *s, value *root, error *err)
{
    const resolved_name *topic = &r->listener.topic;
    error why;
    if (listener_open(topic, s, root, &why)) {
        *root = (value){0};
        result_add_undecoded(r->tool, key, topic->type_name, s->message.bytes, why.text);
        return OK;
    }
    status rc = topic->type ? OK : fields_check(&r->fields, NULL, *root, err);
    if (rc == OK)
        result_add_fields(r->tool, key, *root, &r->fields);
    return rc;
}

static void add_age(tool_call *t, const char *key, birth born)
{
    jw_rounded(t->out, key, born.time ? clock_seconds(clock_wall() - born.time) : NAN, 3);
}

/* A link that does not show QoS cannot tell history from a live message. */
static void add_latched(tool_call *t, bool latched)
{
    link_info link;
    robot_get_link_info(t->robot, &link);
    if (latched || link.shows_end_types)
        jw_bool(t->out, "latched", latched);
    else
        jw_null(t->out, "latched");
}

/* Ends a read. Running out of time is a result. */
static status conclude(reading *r, status rc)
{
    tool_call *t = r->tool;
    jw_bool(t->out, "timed_out", rc == ERR_TIMEOUT);
    jw_double(t->out, "timeout_s", arg_number(t, "timeout"));
    if (rc == ERR_TIMEOUT && r->listener.hint)
        jw_string(t->out, "hint", r->listener.hint);
    return rc == ERR_TIMEOUT ? OK : rc;
}

static void add_ages(tool_call *t, const birth *births, size_t count)
{
    const char *from = NULL;
    jw_array(t->out, "age_s");
    for (size_t i = 0; i < count; i++) {
        add_age(t, NULL, births[i]);
        from = births[i].from ? births[i].from : from;
    }
    jw_end_array(t->out);
    if (from)
        jw_string(t->out, "age_from", from);
}

/* Which samples a snapshot queues: all of the history, and as many live ones as it can use. */
typedef struct quota {
    size_t wanted, live;
    atomic_size_t latched;
} quota;

static bool is_in_quota(void *context, const sample *s)
{
    quota *q = context;
    q->latched += s->latched;
    return s->latched || q->live++ < q->wanted;
}

/* The history is there once the subscription is. Its newest part is what the topic says now. */
static status skip_old_history(reading *r, const quota *q, error *err)
{
    size_t latched = q->latched, skipped = 0;
    status rc = OK;
    for (sample *s; rc == OK && skipped + q->wanted < latched; skipped++) {
        rc = listener_next(&r->listener, &s, err);
        sample_free(s);
    }
    if (skipped)
        jw_uint(r->tool->out, "older_latched", skipped);
    return rc;
}

static status collect(reading *r, size_t wanted, error *err)
{
    tool_call *t = r->tool;
    birth births[COUNT_MAX];
    sample *newest = NULL, *s = NULL;
    value root = {0};
    size_t count = 0;
    bool latched = false;
    status rc = OK;
    jw_array(t->out, "messages");
    while (rc == OK && count < wanted && (rc = listener_next(&r->listener, &s, err)) == OK) {
        sample_free(newest);
        newest = s;
        latched |= s->latched;
        rc = add_sample(r, NULL, s, &root, err);
        if (rc == OK)
            births[count++] = listener_birth(s, root);
        if (count < wanted)
            call_progress(t->call, "%zu of %zu messages", count, wanted);
    }
    jw_end_array(t->out);
    listener_close(&r->listener);
    jw_uint(t->out, "received", count);
    if (count) {
        add_ages(t, births, count);
        add_latched(t, latched);
    }
    if (!r->fields.count)
        summary_write(t->out, "summary", root);
    sample_free(newest);
    if (rc == ERR_TIMEOUT && count)
        r->listener.hint = arena_printf(
            &t->memory, "Only %zu of %zu came in time; %s.", count, wanted,
            latched ? "a latched topic may send no more" : "raise `timeout` or lower `count`");
    return conclude(r, rc);
}

static status get_topic_snapshot(tool_call *t, error *err)
{
    reading r = {.tool = t};
    size_t wanted = (size_t)arg_int(t, "count");
    quota q = {.wanted = wanted};
    status rc = prepare(&r, arg_text(t, "msg_type"), false, err);
    jw_uint(t->out, "requested", wanted);
    if (rc == OK)
        rc = listener_subscribe(&r.listener, (feed_options){.filter = is_in_quota, .context = &q},
                                err);
    if (rc == OK)
        rc = skip_old_history(&r, &q, err);
    if (rc == OK)
        rc = collect(&r, wanted, err);
    listener_close(&r.listener);
    return rc;
}

/* The latest samples that did not match, oldest first. The last one is always kept. */
typedef struct history {
    sample *first, *last;
    size_t count, bytes;
    bool short_of_memory;
} history;

static void history_drop_first(history *h)
{
    sample *s = h->first;
    h->first = s->next;
    h->count--;
    h->bytes -= s->message.bytes.size;
    sample_free(s);
}

static void history_add(history *h, sample *s, size_t wanted)
{
    *(h->first ? &h->last->next : &h->first) = s;
    h->last = s;
    h->count++;
    h->bytes += s->message.bytes.size;
    while (h->first != s && (h->count > wanted || h->bytes > HISTORY_BYTES)) {
        h->short_of_memory |= h->count <= wanted;
        history_drop_first(h);
    }
}

static status add_history(reading *r, const history *h, error *err)
{
    status rc = OK;
    value root;
    result_open_history(r->tool, "before");
    for (const sample *s = h->first; s && rc == OK; s = s->next)
        rc = add_sample(r, NULL, s, &root, err);
    jw_end_array(r->tool->out);
    if (h->short_of_memory)
        jw_printf(r->tool->out, "before_limit", "only %d MiB of messages are kept",
                  HISTORY_BYTES >> 20);
    return rc;
}

/* Takes samples until one matches, and gives that one to the caller. */
static status find_match(reading *r, const condition *until, history *h, sample **match, error *err)
{
    tool_call *t = r->tool;
    size_t before = (size_t)arg_int(t, "before"), undecodable = 0;
    status rc = OK;
    sample *s = NULL;
    while (rc == OK && !*match && (rc = listener_next(&r->listener, &s, err)) == OK) {
        bool holds = !until;
        value root;
        if (until && (rc = listener_open(&r->listener.topic, s, &root, err)) == OK)
            rc = condition_test(until, root, &holds, err);
        if (rc == ERR_DATA) {
            undecodable++;
            rc = OK;
        }
        if (holds)
            *match = s;
        else
            history_add(h, s, before);
        call_progress(t->call, "%zu messages checked", r->listener.received);
    }
    listener_close(&r->listener);
    jw_bool(t->out, "matched", *match);
    jw_uint(t->out, "checked", r->listener.received);
    if (undecodable)
        jw_uint(t->out, "undecodable", undecodable);
    return rc;
}

static status add_match(reading *r, const condition *until, const sample *match, error *err)
{
    tool_call *t = r->tool;
    value root;
    status rc = add_sample(r, "message", match, &root, err);
    if (until)
        condition_write_values(t->out, "values", until, root);
    add_age(t, "age_s", listener_birth(match, root));
    add_latched(t, match->latched);
    return rc;
}

/* Shows how near the last message came. */
static void add_miss(reading *r, const condition *until, const sample *last)
{
    value root;
    error why;
    if (listener_open(&r->listener.topic, last, &root, &why)) {
        r->listener.hint = arena_printf(&r->tool->memory, "Messages came, but %s.", why.text);
        return;
    }
    condition_write_values(r->tool->out, "last_values", until, root);
    r->listener.hint = "Messages came, but the condition held for none; see last_values.";
}

static status await_match(reading *r, const condition *until, nanos began, error *err)
{
    history h = {0};
    sample *match = NULL;
    status rc = find_match(r, until, &h, &match, err);
    jw_rounded(r->tool->out, "waited_s", clock_seconds(clock_now() - began), 3);
    if (match)
        rc = add_match(r, until, match, err);
    else if (rc == ERR_TIMEOUT && h.last)
        add_miss(r, until, h.last);
    if ((rc == OK || rc == ERR_TIMEOUT) && arg_int(r->tool, "before")) {
        status added = add_history(r, &h, err);
        rc = added ? added : rc;
    }
    while (h.first)
        history_drop_first(&h);
    sample_free(match);
    return conclude(r, rc);
}

static status wait_for_message(tool_call *t, error *err)
{
    nanos began = clock_now();
    reading r = {.tool = t};
    condition *until = NULL;
    const char *text = arg_text(t, "condition");
    status rc = text ? condition_parse(&t->memory, text, &until, err) : OK;
    if (rc == OK)
        rc = prepare(&r, NULL, until, err);
    if (rc == OK && until)
        rc = condition_check(until, r.listener.topic.type, err);
    if (rc == OK)
        rc = listener_subscribe(&r.listener, (feed_options){.limit = until ? 0 : 1}, err);
    if (rc == OK)
        rc = await_match(&r, until, began, err);
    listener_close(&r.listener);
    return rc;
}

static const tool_arg snapshot_args[] = {
    {"topic", ARG_NAME, .description = "Such as /scan", .required = true},
    {"count", ARG_INTEGER, .description = "Messages to collect", .fallback = 1, .min = 1,
     .max = COUNT_MAX, .clamp = true},
    {"timeout", ARG_NUMBER, .description = "Seconds", .fallback = 5, .min = WAIT_MIN, .max = 60,
     .clamp = true},
    {"fields", ARG_WORDS,
     .description = "Only these paths, such as pose.pose.position, ranges[0:10], status[*].name"},
    {"msg_type", ARG_WORD, .description = "Needed only if the robot cannot tell"},
    {0},
};

static const tool_arg wait_args[] = {
    {"topic", ARG_NAME, .description = "Such as /battery_state", .required = true},
    {"condition", ARG_WORD,
     .description = "Such as: min(ranges) < 0.5 and header.frame_id == \"laser\". Has == != < <= > "
                    ">= contains, and or not, min max mean abs len. A list matches if any item "
                    "does. Default: any message"},
    {"timeout", ARG_NUMBER, .description = "Seconds", .fallback = 10, .min = WAIT_MIN, .max = 300,
     .clamp = true},
    {"before", ARG_INTEGER, .description = "Also give this many earlier messages", .max = COUNT_MAX,
     .clamp = true},
    {"fields", ARG_WORDS, .description = "Show only these paths"},
    {0},
};

const tool topic_tools[] = {
    {"get_topic_snapshot", "Read a topic",
     "Reads the next messages of a topic. Gives their ages, a summary of a scan, cloud, map, image "
     "or pose, and a hint if nothing came.",
     TOOL_MAX_BYTES, snapshot_args, get_topic_snapshot},
    {"wait_for_message", "Wait for a message",
     "Waits for the first message on a topic for which a condition holds. Use it in place of "
     "polling.",
     TOOL_MAX_BYTES, wait_args, wait_for_message},
    {0},
};
