#include "link/zenoh/directory.h"

#include <stdio.h>
#include <stdlib.h>

typedef LIST_HEAD(record_list, record) record_list;

const action_part action_parts[ACTION_PARTS] = {
    [PART_GOAL] = {"/_action/send_goal", TOKEN_SERVER, "_SendGoal"},
    [PART_RESULT] = {"/_action/get_result", TOKEN_SERVER, "_GetResult"},
    [PART_FEEDBACK] = {"/_action/feedback", TOKEN_PUBLISHER, "_FeedbackMessage"},
    [PART_CANCEL] = {"/_action/cancel_goal", TOKEN_SERVER, "action_msgs/srv/CancelGoal"},
    [PART_STATUS] = {"/_action/status", TOKEN_PUBLISHER, "action_msgs/msg/GoalStatusArray"},
};

/* The value under key, which starts as `size` zero bytes. */
static void *find_or_make(map *m, const char *key, size_t size)
{
    map_entry *entry = map_put(m, span_of(key));
    if (entry && !entry->value)
        entry->value = calloc(1, size);
    return entry ? entry->value : NULL;
}

static void free_peer(void *p)
{
    if (p)
        free(((peer *)p)->prefix);
    free(p);
}

static void free_record(void *r)
{
    if (r)
        free(((record *)r)->token);
    free(r);
}

/* Takes t, which is NULL if the text is malformed. */
static bool add_token(directory *d, span text, token *t)
{
    map_entry *entry = d->records.count < DIRECTORY_MAX ? map_put(&d->records, text) : NULL;
    if (!entry || entry->value || !t) {
        free(t);
        return entry != NULL;
    }
    record_list *list = find_or_make(&d->names, t->name, sizeof *list);
    peer *p = find_or_make(&d->peers, t->zid, sizeof *p);
    record *r = list && p ? calloc(1, sizeof *r) : NULL;
    if (!r) {
        free(t);
        return false;
    }
    *r = (record){.token = t, .peer = p, .serial = ++d->version};
    LIST_INSERT_HEAD(list, r, same_name);
    entry->value = r;
    p->records++;
    p->bridge |= t->flavour == FLAVOUR_BRIDGE;
    d->added(d->context, t);
    return true;
}

static void remove_token(directory *d, span text)
{
    record *r = map_remove(&d->records, text);
    if (!r)
        return;
    LIST_REMOVE(r, same_name);
    if (!directory_named(d, r->token->name))
        free(map_remove(&d->names, span_of(r->token->name)));
    if (--r->peer->records == 0)
        free_peer(map_remove(&d->peers, span_of(r->token->zid)));
    free_record(r);
    d->version++;
}

static void update_action(directory *d, const token *action, bool alive)
{
    for (const action_part *part = action_parts; part < action_parts + ACTION_PARTS; part++) {
        char name[2 * ROS_NAME_MAX], type[2 * ROS_NAME_MAX];
        snprintf(name, sizeof name, "%s%s", action->name, part->suffix);
        snprintf(type, sizeof type, "%s%s", *part->type == '_' ? action->type : "", part->type);
        token t = *action;
        t.kind = action->kind == TOKEN_ACTION_SERVER ? part->kind
                 : part->kind == TOKEN_SERVER        ? TOKEN_CLIENT
                                                     : TOKEN_SUBSCRIBER;
        t.name = name;
        t.type = type;
        t.qos = (qos){
            .reliable = true, .transient_local = part == &action_parts[PART_STATUS], .depth = 1};
        buf text = {0};
        token_write(&text, &t);
        d->incomplete |= text.failed;
        directory_update(d, buf_span(&text), alive);
        buf_free(&text);
    }
}

void directory_update(directory *d, span text, bool alive)
{
    token *t = token_parse(text);
    if (t && (t->kind == TOKEN_ACTION_SERVER || t->kind == TOKEN_ACTION_CLIENT)) {
        update_action(d, t, alive);
    } else if (alive) {
        d->incomplete |= !add_token(d, text, t);
        return;
    } else {
        remove_token(d, text);
    }
    free(t);
}

record *directory_named(const directory *d, const char *name)
{
    const record_list *list = map_get(&d->names, span_of(name));
    return list ? LIST_FIRST(list) : NULL;
}

void directory_free(directory *d)
{
    map_free(&d->records, free_record);
    map_free(&d->names, free);
    map_free(&d->peers, free_peer);
}
