#include "ros/latched_topics.h"

#include "base/text.h"

bool topic_is_usually_latched(const char *name)
{
    static const char *const usual[] = {"/tf_static", "/map", "/robot_description",
                                        "/_action/status"};
    for (size_t i = 0; i < COUNT(usual); i++)
        if (text_ends(name, usual[i]))
            return true;
    return false;
}

bool topic_keeps_many(const char *name)
{
    return text_ends(name, "/tf_static") || text_ends(name, "/rosout");
}
