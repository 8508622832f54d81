#include "tools/reading.h"

data_source tool_source(const tool_call *t)
{
    return source_live(t->robot);
}

time_window tool_window(const tool_call *t, const char *seconds)
{
    data_source source = tool_source(t);
    return source.ops->window(source.state, arg_number(t, seconds));
}

status tool_resolve_topic(tool_call *t, time_window window, name_query query, listener *l,
                          error *err)
{
    return listener_resolve_one(l, tool_source(t), t->call, window, query, &t->memory, err);
}

void tool_end_listening(tool_call *t, listener *l)
{
    listener_close(l);
    if (listener_dropped(l))
        jw_uint(t->out, "dropped", listener_dropped(l));
}
