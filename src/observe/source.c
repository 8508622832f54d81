#include "observe/source.h"

bool source_resolve_topic(data_source s, call *c, source_topic *topic, nanos deadline)
{
    topic->query.kind = NAME_TOPIC;
    if (!topic->failure.code && !*topic->resolved.name)
        topic->failure.code =
            source_resolve(s, c, topic->query, deadline, &topic->resolved, &topic->failure);
    return !topic->failure.code;
}

link_info source_info(data_source s)
{
    link_info info;
    s.ops->info(s.state, &info);
    return info;
}

time_extent source_extent(data_source s)
{
    return s.ops->extent ? s.ops->extent(s.state) : (time_extent){0};
}

nanos source_wall_time(data_source s, nanos time)
{
    return s.ops->wall_time(s.state, time);
}

status source_graph(data_source s, call *c, unsigned parts, const char *name, nanos deadline,
                    graph **out, error *err)
{
    return s.ops->graph(s.state, c, parts, name, deadline, out, err);
}

status source_resolve(data_source s, call *c, name_query query, nanos deadline, resolved_name *out,
                      error *err)
{
    return s.ops->resolve(s.state, c, query, deadline, out, err);
}

status source_find_type(data_source s, call *c, const char *type_name, nanos deadline,
                        const ros_type **out, error *err)
{
    return s.ops->find_type(s.state, c, type_name, deadline, out, err);
}

status source_always_ready(void *source, call *c, nanos deadline, error *err)
{
    (void)source, (void)c, (void)deadline, (void)err;
    return OK;
}
