#include "ros/srdf.h"

#include "base/map.h"
#include "ros/xml.h"

enum { MEMBERS_MAX = 10000 };

typedef struct mounting {
    const char *joint, *parent;
} mounting;

typedef struct reader {
    arena *memory;
    map mountings;  /* by the link that each carries */
    mounting *open; /* the URDF's joint that is being read, or NULL */
    const char *group;
    map passive;
    buf members;
} reader;

static const char *keep(reader *r, const char **attributes, const char *name)
{
    const char *text = xml_attribute(attributes, name);
    text = arena_copy(r->memory, span_of(text ? text : ""));
    return text ? text : "";
}

static status put(map *m, const char *key, void *item, error *err)
{
    map_entry *entry = map_put(m, span_of(key));
    if (!entry)
        return error_memory(err);
    entry->value = item;
    return OK;
}

static status visit_urdf(void *context, size_t depth, const char *element, const char **attributes,
                         error *err)
{
    reader *r = context;
    if (depth == 2) {
        r->open = strcmp(element, "joint") == 0 ? arena_alloc(r->memory, 1, sizeof *r->open) : NULL;
        if (r->open)
            *r->open = (mounting){keep(r, attributes, "name"), ""};
    } else if (depth == 3 && r->open && strcmp(element, "parent") == 0) {
        r->open->parent = keep(r, attributes, "link");
    } else if (depth == 3 && r->open && strcmp(element, "child") == 0) {
        return put(&r->mountings, keep(r, attributes, "link"), r->open, err);
    }
    return OK;
}

static bool add(reader *r, const char *joint)
{
    buf_add(&r->members, &(srdf_member){r->group, joint}, sizeof(srdf_member));
    return !r->members.failed && r->members.size < MEMBERS_MAX * sizeof(srdf_member);
}

static status visit_srdf(void *context, size_t depth, const char *element, const char **attributes,
                         error *err)
{
    reader *r = context;
    bool room = true;
    if (depth == 2)
        r->group = strcmp(element, "group") == 0 ? keep(r, attributes, "name") : NULL;
    if (strcmp(element, "passive_joint") == 0)
        return put(&r->passive, keep(r, attributes, "name"), r, err);
    if (depth != 3 || !r->group)
        return OK;
    if (strcmp(element, "joint") == 0) {
        room = add(r, keep(r, attributes, "name"));
    } else if (strcmp(element, "link") == 0) {
        const mounting *m = map_get(&r->mountings, span_of(keep(r, attributes, "name")));
        room = !m || add(r, m->joint);
    } else if (strcmp(element, "chain") == 0) {
        const char *base = keep(r, attributes, "base_link"),
                   *link = keep(r, attributes, "tip_link");
        for (const mounting *m;
             room && strcmp(link, base) != 0 && (m = map_get(&r->mountings, span_of(link)));
             link = m->parent)
            room = add(r, m->joint);
    }
    return room ? OK
                : error_set(err, ERR_LIMIT, "the SRDF's groups have over %d joints", MEMBERS_MAX);
}

status srdf_read_members(span srdf, span urdf, arena *memory, const srdf_member **members,
                         size_t *count, error *err)
{
    reader r = {.memory = memory};
    status rc = xml_walk(urdf, "URDF", visit_urdf, &r, err);
    if (rc == OK)
        rc = xml_walk(srdf, "SRDF", visit_srdf, &r, err);
    const srdf_member *all = (const srdf_member *)r.members.data;
    srdf_member *kept = arena_alloc(memory, r.members.size / sizeof *all + 1, sizeof *all);
    *members = kept;
    *count = 0;
    for (size_t i = 0; rc == OK && kept && i < r.members.size / sizeof *all; i++)
        if (!map_get(&r.passive, span_of(all[i].joint)))
            kept[(*count)++] = all[i];
    map_free(&r.mountings, NULL);
    map_free(&r.passive, NULL);
    buf_free(&r.members);
    return rc == OK && memory->failed ? error_memory(err) : rc;
}
