#include "control/guards/guard.h"

const guard *guard_find(const resolved_name *topic)
{
    static const guard *const guards[] = {&velocity_guard};
    for (size_t i = 0; topic->kind == NAME_TOPIC && i < COUNT(guards); i++)
        if (guards[i]->matches(topic))
            return guards[i];
    return NULL;
}
