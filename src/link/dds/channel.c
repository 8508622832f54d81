/* A reader of one type on one topic. */
#include "link/dds/connection.h"

#include "ros/message_size.h"

#include <stdlib.h>

#define HISTORY_PATIENCE SECOND
#define MATCH_PATIENCE (100 * MILLISECOND)

struct channel {
    dds_connection *connection;
    own_end reader;
    outlet *outlet;
    ros_endpoint *model;
    const ros_type *type;
    unsigned flags;
    bool large, current, opening;
    int64_t marks;
};

static bool reads(const channel *ch, const ros_endpoint *publisher)
{
    return strcmp(ch->model->type, publisher->type) == 0 &&
           !((ch->model->traits ^ publisher->traits) & TRAIT_KEYED);
}

/*
 * A reader that asks for more than a publisher offers makes that node warn, and gets nothing from
 * it. So there is one reader, which asks for what all offer.
 */
static unsigned choose_qos(const channel *ch, const ros_endpoint *publishers, size_t count)
{
    unsigned flags = DDS_RELIABLE | DDS_LATCHED;
    bool any = false;
    for (const ros_endpoint *e = publishers; e < publishers + count; e++) {
        if (!reads(ch, e))
            continue;
        any = true;
        flags &= (e->qos.reliable ? DDS_RELIABLE : 0) | (e->qos.transient_local ? DDS_LATCHED : 0);
    }
    /* A lost message would hold up the newer ones behind it. */
    bool skips = ch->current && !ch->large && !(flags & DDS_LATCHED);
    return any && !skips ? flags : 0;
}

/* Without its heartbeat, a sample can only be a publisher's very first. */
static bool is_history(const channel *ch, const counterpart *writer, int64_t number)
{
    if (!writer || !(ch->flags & DDS_LATCHED))
        return false;
    return writer->matched ? number <= writer->history : ch->opening;
}

/* DDS goes by a type's name, so a publisher with another definition reaches this reader too. */
static bool has_other_definition(const channel *ch, guid writer)
{
    const record *r = map_get(&ch->connection->directory.records, guid_key(&writer));
    return r && *r->endpoint->hash && *ch->model->hash &&
           strcmp(r->endpoint->hash, ch->model->hash) != 0;
}

static void take(void *context, const dds_frame *f, span payload)
{
    channel *ch = context;
    if (f->kind != DDS_SAMPLE || has_other_definition(ch, f->peer))
        return;
    const sample_sink *sink = &ch->outlet->sink;
    bool latched = is_history(ch, map_get(&ch->reader.counterparts, guid_key(&f->peer)), f->number);
    sample lent = dds_sample_details(f, payload.size);
    pthread_mutex_lock(&ch->outlet->lock);
    if (!ch->outlet->closed &&
        (latched || (f->flags & DDS_CUT) || !sink->tally || !sink->tally(sink->context, &lent))) {
        sample *s = dds_sample(f, payload, ch->type);
        if (s)
            s->latched = latched;
        sink->sample(sink->context, s);
    }
    pthread_mutex_unlock(&ch->outlet->lock);
    if (ch->opening)
        waitlist_wake(&ch->connection->changed);
}

/* A reliable publisher's first heartbeat shows that it knows us, and how far its history goes. */
static bool has_all_history(channel *ch, endpoint_list publishers)
{
    for (const ros_endpoint *e = publishers.items; e < publishers.items + publishers.count; e++) {
        if (!reads(ch, e) || !directory_record(&ch->connection->directory, e))
            continue;
        guid id = dds_endpoint_guid(e);
        const counterpart *writer = map_get(&ch->reader.counterparts, guid_key(&id));
        if (!writer || !writer->matched ||
            ((ch->flags & DDS_LATCHED) && writer->latest < writer->history))
            return false;
    }
    return true;
}

static status open_reader(op_context *op, channel *ch, const channel_plan *plan, error *err)
{
    dds_connection *cn = ch->connection;
    buf texts = {0};
    if (!dds_name_write(&texts, ROLE_MESSAGE, ch->model->name, ch->model->type, ch->model->hash))
        return dds_report_long_name(ch->model->name, err);
    ch->flags = choose_qos(ch, plan->publishers.items, plan->publishers.count);
    unsigned flags = ch->flags | (ch->model->traits & TRAIT_KEYED ? DDS_KEYED : 0) |
                     (ch->current ? DDS_CURRENT : 0) | (ch->current && !ch->large ? DDS_URGENT : 0);
    bool latched = ch->flags & DDS_LATCHED, reliable = ch->flags & DDS_RELIABLE;
    nanos until = op_step(op, latched && reliable ? HISTORY_PATIENCE : MATCH_PATIENCE);
    pthread_mutex_lock(&cn->directory.lock);
    dds_end_open(cn, &ch->reader, (dds_frame){.flags = (uint16_t)flags}, &texts);
    status rc = directory_report_loss(&cn->directory, err);
    while (rc == OK && ch->flags && !has_all_history(ch, plan->publishers))
        rc = dds_wait(cn, op->call, until, err);
    ch->opening = false;
    pthread_mutex_unlock(&cn->directory.lock);
    buf_free(&texts);
    return unless_timeout(rc);
}

status dds_subscribe(op_context *op, const channel_plan *plan, channel **out, error *err)
{
    channel *ch = malloc(sizeof *ch);
    if (!ch)
        return error_memory(err);
    *ch = (channel){.connection = dds_connection_of(op),
                    .reader = {.take = take, .context = ch},
                    .outlet = plan->outlet,
                    .model = endpoint_new(plan->model),
                    .type = plan->type,
                    .large = message_is_large(plan->model->type, plan->type),
                    .current = plan->outlet->sink.current,
                    .opening = true};
    status rc = ch->model ? open_reader(op, ch, plan, err) : error_memory(err);
    if (rc)
        dds_unsubscribe(ch);
    *out = rc ? NULL : ch;
    return rc;
}

channel_fit dds_fit(const channel *ch, const ros_endpoint *publisher)
{
    if (!reads(ch, publisher))
        return CHANNEL_UNRELATED;
    bool expected = !ch->model->serial;
    if (*publisher->hash && *ch->model->hash && strcmp(publisher->hash, ch->model->hash) != 0)
        return expected ? CHANNEL_OUTDATED : CHANNEL_UNRELATED;
    /* A new reader leaves a gap, so a weak one stays unless it would miss history or large data. */
    unsigned offered = choose_qos(ch, publisher, 1);
    bool too_weak = expected && ((offered & DDS_LATCHED) || (ch->large && offered));
    return (ch->flags & ~offered) || too_weak ? CHANNEL_OUTDATED : CHANNEL_CARRIES;
}

/* The subscription holds a reference to the directory for longer than this. */
void dds_unsubscribe(channel *ch)
{
    pthread_mutex_lock(&ch->connection->directory.lock);
    dds_end_close(ch->connection, &ch->reader);
    pthread_mutex_unlock(&ch->connection->directory.lock);
    free(ch->model);
    free(ch);
}

/* The answer to a ping queues behind the publishers' packets, and the mark behind the helper's. */
status dds_catch_up(op_context *op, channel *ch, error *err)
{
    dds_connection *cn = ch->connection;
    buf writers = {0};
    pthread_mutex_lock(&cn->directory.lock);
    for (const map_entry *e = NULL; (e = map_next(&ch->reader.counterparts, e));)
        buf_add(&writers, e->key, sizeof(guid));
    status rc = writers.failed ? error_memory(err)
                               : dds_round_trip(op, (const guid *)buf_span(&writers).data,
                                                writers.size / sizeof(guid), err);
    int64_t mark = ++ch->marks;
    dds_tell(cn, (dds_frame){.kind = DDS_MARK, .end = ch->reader.number, .number = mark},
             (span){0});
    while (rc == OK && ch->reader.marked < mark)
        rc = dds_wait(cn, op->call, op->deadline, err);
    pthread_mutex_unlock(&cn->directory.lock);
    buf_free(&writers);
    return rc;
}
