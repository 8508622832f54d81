/* Documents that a client can attach to a conversation: the URDF, and type definitions. */
#pragma once

#include "control/fleet.h"

typedef struct resource {
    char uri[128], name[128];
    const char *description, *mime_type;
    bool is_template; /* uri is an RFC 6570 template */
} resource;

/* Describes the resource at index without touching a robot. False past the last. */
bool resource_at(const fleet *f, size_t index, resource *out);

/* Appends a resource's text. ERR_NOT_FOUND if there is no such thing. Any thread. */
status resource_read(fleet *f, call *c, const char *uri, buf *text, const char **mime_type,
                     error *err);
