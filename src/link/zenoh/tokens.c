#include "link/zenoh/tokens.h"

#include <stdio.h>
#include <stdlib.h>

static peer *find_or_add_peer(token_table *t, const char *zid)
{
    map_entry *entry = map_put(&t->peers, span_of(zid));
    if (entry && !entry->value)
        entry->value = calloc(1, sizeof(peer));
    return entry ? entry->value : NULL;
}

static void free_peer(void *p)
{
    if (p)
        free(((peer *)p)->prefix);
    free(p);
}

/* Takes e. */
static void add_endpoint(token_table *t, directory *d, span text, ros_endpoint *e)
{
    size_t before = d->records.count;
    peer *p = before < DIRECTORY_MAX ? find_or_add_peer(t, e->process) : NULL;
    d->incomplete |= !p;
    if (!p || map_get(&d->records, text)) {
        free(e);
        return;
    }
    p->bridge |= token_is_bridged(e);
    directory_put(d, text, e);
    p->endpoints += d->records.count - before;
}

static void remove_endpoint(token_table *t, directory *d, span text, const char *zid)
{
    peer *p = map_get(&d->records, text) ? map_get(&t->peers, span_of(zid)) : NULL;
    directory_remove(d, text);
    if (p && --p->endpoints == 0)
        free_peer(map_remove(&t->peers, span_of(zid)));
}

static void update_action(token_table *t, directory *d, const ros_endpoint *action, bool alive)
{
    for (const action_part *part = action_parts; part < action_parts + ACTION_PARTS; part++) {
        char name[2 * ROS_NAME_MAX], type[2 * ROS_NAME_MAX];
        snprintf(name, sizeof name, "%s%s", action->name, part->suffix);
        snprintf(type, sizeof type, "%s%s", *part->type == '_' ? action->type : "", part->type);
        ros_endpoint e = *action;
        e.kind = action->kind == END_ACTION_SERVER ? part->kind
                 : part->kind == END_SERVER        ? END_CLIENT
                                                   : END_SUBSCRIBER;
        e.name = name;
        e.type = type;
        e.qos = (qos){
            .reliable = true, .transient_local = part == &action_parts[PART_STATUS], .depth = 1};
        buf text = {0};
        token_write(&text, &e);
        d->incomplete |= text.failed;
        tokens_update(t, d, buf_span(&text), alive);
        buf_free(&text);
    }
}

void tokens_update(token_table *t, directory *d, span text, bool alive)
{
    ros_endpoint *e = token_parse(text);
    if (!e && alive) {
        d->incomplete |= t->unreadable.count == DIRECTORY_MAX || !map_put(&t->unreadable, text);
    } else if (!e) {
        map_remove(&t->unreadable, text);
    } else if (e->kind == END_ACTION_SERVER || e->kind == END_ACTION_CLIENT) {
        update_action(t, d, e, alive);
    } else if (alive) {
        add_endpoint(t, d, text, e);
        return;
    } else {
        remove_endpoint(t, d, text, e->process);
    }
    free(e);
}

void tokens_inherit(token_table *t, const token_table *previous)
{
    for (const map_entry *e = NULL; (e = map_next(&previous->peers, e));) {
        const peer *old = e->value;
        peer *p = old && (old->layout || old->searched) ? find_or_add_peer(t, e->key) : NULL;
        if (p)
            *p = (peer){.layout = old->layout, .assumed = old->assumed, .searched = old->searched};
    }
}

void tokens_forget_absent(token_table *t)
{
    for (map_entry *e = map_next(&t->peers, NULL), *next; e; e = next) {
        next = map_next(&t->peers, e);
        if (!e->value || ((const peer *)e->value)->endpoints == 0)
            free_peer(map_remove(&t->peers, (span){e->key, e->size}));
    }
}

void tokens_free(token_table *t)
{
    map_free(&t->peers, free_peer);
    map_free(&t->unreadable, NULL);
}
