#include "control/fleet.h"

#include "base/text.h"

#include <stdlib.h>

static status fill(fleet *f, error *err)
{
    const settings *s = f->settings;
    f->types = registry_new();
    f->zenoh = f->types ? zenoh_pool_new(f->types) : NULL;
    f->robots = calloc(s->robot_count, sizeof(robot *));
    if (!f->zenoh || !f->robots)
        return error_memory(err);
    for (const char *const *directory = s->type_directories; directory && *directory; directory++) {
        status rc = registry_add_directory(f->types, *directory, err);
        if (rc)
            return rc;
    }
    for (; f->count < s->robot_count; f->count++) {
        const robot_settings *one = &s->robots[f->count];
        status rc = robot_new(one, f->types, f->zenoh, &f->robots[f->count], err);
        if (rc)
            return one->name ? error_set(err, rc, "robot %s: %s", one->name, err->text) : rc;
    }
    return OK;
}

status fleet_new(const settings *s, fleet **out, error *err)
{
    fleet *f = calloc(1, sizeof *f);
    if (!f)
        return error_memory(err);
    f->settings = s;
    status rc = fill(f, err);
    if (rc) {
        fleet_free(f);
        return rc;
    }
    *out = f;
    return OK;
}

void fleet_free(fleet *f)
{
    if (!f)
        return;
    for (size_t i = 0; i < f->count; i++)
        robot_free(f->robots[i]);
    free(f->robots);
    zenoh_pool_free(f->zenoh);
    registry_free(f->types);
    free(f);
}

status fleet_find(const fleet *f, const char *name, robot **out, error *err)
{
    nearest near = {.wanted = name};
    for (size_t i = 0; i < f->count; i++) {
        const char *candidate = f->settings->robots[i].name;
        if (candidate && strcmp(candidate, name) == 0) {
            *out = f->robots[i];
            return OK;
        }
        if (candidate)
            nearest_offer(&near, candidate);
    }
    char hint[256];
    return error_set(err, ERR_INPUT,
                     "there is no robot named '%.80s'.%s get_connection_status lists them all",
                     name, nearest_hint(&near, hint, sizeof hint));
}
