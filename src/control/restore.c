#include "control/restore.h"

#include "control/gate.h"

#include <stdlib.h>

typedef struct original {
    struct original *earlier;
    const char *node;
    parameter parameter;
    arena memory;
} original;

/* Under the lock: the link to that parameter's record, or the one at the end of the list. */
static original **find(control *k, const char *node, const char *name)
{
    original **at = &k->originals;
    while (*at && (strcmp((*at)->node, node) != 0 || strcmp((*at)->parameter.name, name) != 0))
        at = &(*at)->earlier;
    return at;
}

static void forget(original **at)
{
    original *o = *at;
    *at = o->earlier;
    arena_free(&o->memory);
    free(o);
}

bool restore_may_have_changed(const write_request *w, status rc, size_t index)
{
    /* The answers of set_parameters, of set_parameters_atomically and of rosapi. */
    value verdicts[] = {value_at(value_get(w->answer, "results"), index),
                        value_get(w->answer, "result"), w->answer};
    for (size_t i = 0; i < COUNT(verdicts); i++)
        if (value_get(verdicts[i], "successful").kind == VALUE_BOOL)
            return value_bool(value_get(verdicts[i], "successful"));
    return w->cleared && (rc == OK || may_have_arrived(rc));
}

void restore_remember(control *k, const char *node, const parameter *before)
{
    pthread_mutex_lock(&k->lock);
    original *o = *find(k, node, before->name) ? NULL : calloc(1, sizeof *o);
    if (o) {
        o->node = arena_copy(&o->memory, span_of(node));
        o->parameter = parameter_copy(&o->memory, before);
        o->earlier = k->originals;
        k->originals = o;
        if (o->memory.failed)
            forget(&k->originals);
    }
    pthread_mutex_unlock(&k->lock);
}

/* Each item's `after` starts as the value that it is to get. */
static restored *list_originals(control *k, const char *node, arena *memory, size_t *count)
{
    size_t total = 0;
    pthread_mutex_lock(&k->lock);
    for (const original *o = k->originals; o; o = o->earlier)
        total++;
    restored *list = arena_alloc(memory, total + 1, sizeof *list);
    for (const original *o = k->originals; list && o; o = o->earlier)
        if (!node || strcmp(node, o->node) == 0)
            list[(*count)++] = (restored){arena_copy(memory, span_of(o->node)),
                                          .change.after = parameter_copy(memory, &o->parameter)};
    pthread_mutex_unlock(&k->lock);
    return list;
}

static status restore_one(control *k, call *c, restored *r, arena *memory, error *err)
{
    parameter first = r->change.after;
    r->change = (parameter_change){.before.name = first.name};
    status rc = first.type && first.unmasked
                    ? parameter_put(k, c, r->node, &first, memory, &r->change, err)
                    : error_set(err, ERR_UNSUPPORTED,
                                "it had no value at first, or one that could not be read");
    const char *now = r->change.after.unmasked;
    r->done = rc == OK && now && strcmp(now, first.unmasked) == 0;
    if (rc || (!r->done && r->change.accepted))
        r->change.reason = arena_copy(
            memory, span_of(rc ? err->text : "the node accepted the value, but does not show it"));
    pthread_mutex_lock(&k->lock);
    original **at = find(k, r->node, first.name);
    if (*at && (r->done || rc == ERR_UNSUPPORTED))
        forget(at);
    pthread_mutex_unlock(&k->lock);
    return ends_the_call(rc) || rc == ERR_CONFIRM ? rc : OK;
}

status parameters_restore(control *k, call *c, const char *node, arena *memory, restored **out,
                          size_t *count, error *err)
{
    write_request w = {OPERATION_SET, {WRITE_PARAMETER, .name = "*"}, .control = k, .call = c};
    size_t total = 0;
    *count = 0;
    if (k->settings->policy.readonly)
        return gate_check(&w, err);
    *out = list_originals(k, node, memory, &total);
    status rc = memory->failed ? error_memory(err) : OK;
    while (rc == OK && *count < total)
        rc = restore_one(k, c, &(*out)[(*count)++], memory, err);
    if (rc == OK && memory->failed)
        rc = error_memory(err);
    *count = memory->failed ? 0 : *count;
    return rc;
}

void restore_free(control *k)
{
    while (k->originals)
        forget(&k->originals);
}
