#include "control/set_parameters.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "control/gate.h"
#include "control/restore.h"
#include "control/services.h"
#include "observe/parameter_types.h"
#include "types/encode.h"

#include <stdio.h>

enum { CHANGES_MAX = 256 };

/* One call of parameters_set. The arrays run in step. */
typedef struct job {
    robot *robot;
    call *call;
    const char *node;
    arena *memory;
    nanos deadline;
    char service[ROS_NAME_MAX + 16];
    size_t count;
    int restored_type; /* that of a first value which is put back; else 0 */
    parameter before[CHANGES_MAX], after[CHANGES_MAX];
    value wanted[CHANGES_MAX];
    write_name names[CHANGES_MAX + 1]; /* then the service */
} job;

static status collect(job *j, const char *prefix, value object, error *err)
{
    status rc = OK;
    for (value_walk w = value_items(object); rc == OK && value_next(&w);) {
        span key = text_trim(w.key);
        const char *name = arena_printf(j->memory, "%s%s%.*s", prefix, prefix[0] ? "." : "",
                                        (int)key.size, key.data);
        const char *full = name ? arena_printf(j->memory, "%s:%s", j->node, name) : NULL;
        if (!full)
            return error_memory(err);
        if (w.item.kind == VALUE_OBJECT) {
            rc = collect(j, name, w.item, err);
            continue;
        }
        if (j->count == CHANGES_MAX)
            return error_set(err, ERR_LIMIT, "one call sets at most %d parameters", CHANGES_MAX);
        j->before[j->count].name = j->after[j->count].name = name;
        j->names[j->count] = (write_name){WRITE_PARAMETER, .name = full};
        j->wanted[j->count++] = w.item;
    }
    return rc;
}

static status check_declared(const job *j, error *err)
{
    parameter *listed = NULL;
    size_t count = 0;
    status rc = parameters_list(source_live(j->robot), j->call, j->node, j->deadline, j->memory,
                                &listed, &count, err);
    for (size_t i = 0; rc == OK && i < j->count; i++) {
        nearest near = {.wanted = j->before[i].name};
        size_t k = 0;
        for (; k < count && strcmp(listed[k].name, near.wanted) != 0; k++)
            nearest_offer(&near, listed[k].name);
        char hint[512];
        if (k == count)
            rc = error_set(
                err, ERR_NOT_FOUND,
                "%s has no parameter '%.200s', so nothing was set.%s get_parameters shows them all",
                j->node, near.wanted, nearest_hint(&near, hint, sizeof hint));
    }
    return rc;
}

/* The type that a value has by itself, for a parameter that takes any. */
static int natural_type(value v)
{
    bool list = v.kind == VALUE_ARRAY, fraction = v.kind == VALUE_FLOAT;
    for (value_walk w = value_items(v); value_next(&w);)
        fraction |= w.item.kind == VALUE_FLOAT;
    value_kind kind = list ? value_at(v, 0).kind : v.kind;
    if (fraction)
        return list ? PARAMETER_DOUBLES : PARAMETER_DOUBLE;
    if (kind == VALUE_BOOL)
        return list ? PARAMETER_BOOLS : PARAMETER_BOOL;
    if (kind == VALUE_INT || kind == VALUE_UINT)
        return list ? PARAMETER_INTEGERS : PARAMETER_INTEGER;
    return list ? PARAMETER_STRINGS : PARAMETER_STRING;
}

/* Writes v as a ParameterValue of one type, if the encoder takes it as that. */
static status convert(buf *out, const ros_type *holder, int type, value v, error *err)
{
    buf json = {0}, trial = {0};
    const char *field = parameter_field(type);
    jw_object(&json, NULL);
    jw_int(&json, "type", type);
    if (type == PARAMETER_STRING && v.kind != VALUE_STRING && v.kind != VALUE_ARRAY)
        jw_span(&json, field, value_source(v));
    else
        value_write(&json, field, v);
    jw_end_object(&json);
    status rc = json.failed ? error_memory(err)
                            : encode_text(&trial, holder, buf_span(&json),
                                          (encode_options){.format = FORMAT_CDR}, err);
    if (rc == OK)
        jw_raw(out, "value", buf_span(&json));
    buf_free(&json);
    buf_free(&trial);
    return rc;
}

static status write_change(buf *out, const ros_type *holder, const parameter *now, value descriptor,
                           value wanted, error *err)
{
    int64_t declared = value_int(value_get(descriptor, "type"));
    int type = parameter_field(now->type)  ? now->type
               : parameter_field(declared) ? (int)declared
                                           : natural_type(wanted);
    if (wanted.kind == VALUE_NULL)
        return error_set(err, ERR_INPUT, "parameter %s needs a value, not null", now->name);
    jw_object(out, NULL);
    jw_string(out, "name", now->name);
    status rc = convert(out, holder, type, wanted, err);
    if (rc == ERR_INPUT && value_bool(value_get(descriptor, "dynamic_typing")))
        rc = convert(out, holder, natural_type(wanted), wanted, err);
    jw_end_object(out);
    return rc ? error_set(err, rc, "parameter %s cannot take that value, so nothing was set: %s",
                          now->name, err->text)
              : OK;
}

static status write_request_json(const job *j, const resolved_name *t, buf *out, error *err)
{
    const ros_type *holder =
        type_part(type_part(type_part(t->type, "request_message"), "parameters"), "value");
    if (!holder)
        return error_set(err, ERR_NOT_FOUND, "%s is not a parameter service that rosgate knows",
                         t->name);
    sample *response = NULL;
    value described; /* without them, the present values tell most of it */
    status rc = parameters_describe(source_live(j->robot), j->call, j->node, j->deadline, j->before,
                                    j->count, &response, &described, err);
    value_walk descriptors = value_items(described);
    jw_object(out, NULL);
    jw_array(out, "parameters");
    for (size_t i = 0; rc == OK && i < j->count; i++) {
        value descriptor = value_next(&descriptors) ? descriptors.item : (value){0};
        parameter now = j->before[i];
        now.type = j->restored_type ? j->restored_type : now.type;
        rc = write_change(out, holder, &now, descriptor, j->wanted[i], err);
    }
    jw_end_array(out);
    jw_end_object(out);
    sample_free(response);
    return rc == OK && out->failed ? error_memory(err) : rc;
}

static status send_request(write_request *w, ros_link *link, error *err)
{
    /* A node may take long to apply a change. */
    w->deadline = call_limit_deadline(w->call, clock_now() + 2 * LOOKUP_TIME);
    return service_write_request(w, link, err);
}

static status send_changes(job *j, write_request *w, error *err)
{
    resolved_name t;
    buf json = {0};
    value input = {0}, wanted = w->content;
    service_call what = {j->service, .type_name = "rcl_interfaces/srv/SetParameters"};
    status rc = service_resolve(j->robot, j->call, what, j->deadline, &t, err);
    if (rc == OK)
        rc = write_request_json(j, &t, &json, err);
    if (rc == OK)
        rc = value_open_json(buf_span(&json), &input, err);
    if (rc == OK)
        rc = write_set_message(w, &t, type_part(t.type, "request_message"), input,
                               &w->control->clock, err);
    /* A person reads plain names and values more easily than a request. */
    w->content = wanted;
    w->type_name = NULL;
    w->subject.old_value = j->before[0].json;
    for (size_t i = 1; i < j->count; i++)
        j->names[i].old_value = j->before[i].json;
    if (rc == OK)
        rc = gate_write(w, err);
    for (size_t i = 0; w->cleared && !j->restored_type && i < j->count; i++)
        if (restore_may_have_changed(w, rc, i))
            restore_remember(w->control, j->node, &j->before[i]);
    if (w->cleared && may_have_arrived(rc))
        error_format(err, "%s. The change may have taken effect; get_parameters will tell",
                     err->text);
    write_free(w);
    buf_free(&json);
    return rc;
}

static status read_outcome(job *j, const sample *response, parameter_change **out, error *err)
{
    value root;
    status rc = sample_open(response, &root, err);
    if (rc)
        return rc;
    *out = arena_alloc(j->memory, j->count, sizeof **out);
    if (!*out)
        return error_memory(err);
    error unread; /* shows as a missing value */
    parameters_read(source_live(j->robot), j->call, j->node, clock_now() + LOOKUP_TIME, j->memory,
                    j->after, j->count, &unread);
    for (size_t i = 0; i < j->count; i++) {
        char reason[512];
        value result = value_at(value_get(root, "results"), i);
        value_text(value_get(result, "reason"), reason, sizeof reason);
        (*out)[i] = (parameter_change){j->before[i], j->after[i],
                                       value_bool(value_get(result, "successful")),
                                       arena_copy(j->memory, span_of(reason))};
    }
    return j->memory->failed ? error_memory(err) : OK;
}

static status set(control *k, call *c, const char *node, value wanted, int restored_type,
                  arena *memory, parameter_change **out, size_t *count, error *err)
{
    job *j = arena_alloc(memory, 1, sizeof *j);
    if (!j)
        return error_memory(err);
    j->robot = k->robot;
    j->call = c;
    j->node = node;
    j->restored_type = restored_type;
    j->memory = memory;
    j->deadline = clock_now() + LOOKUP_TIME;
    snprintf(j->service, sizeof j->service, "%s/set_parameters", node);
    status rc = collect(j, "", wanted, err);
    if (rc == OK && !j->count)
        rc = error_set(err, ERR_INPUT, "parameters is empty; write it as {\"name\": value}");
    if (rc)
        return rc;
    j->names[j->count] = (write_name){WRITE_SERVICE, j->service, .incidental = true};
    sample *response = NULL;
    write_request w = {OPERATION_SET,
                       j->names[0],
                       j->names + 1,
                       j->count,
                       .content = wanted,
                       .detail = restored_type ? "back to its first value" : NULL,
                       .control = k,
                       .call = c,
                       .deadline = j->deadline,
                       .send = send_request,
                       .context = (void *)&response};
    rc = gate_check(&w, err);
    if (rc == OK)
        rc = check_declared(j, err);
    if (rc == OK)
        rc = parameters_read(source_live(k->robot), c, node, j->deadline, memory, j->before,
                             j->count, err);
    if (rc == OK)
        rc = send_changes(j, &w, err);
    if (rc == OK)
        rc = read_outcome(j, response, out, err);
    *count = rc ? 0 : j->count;
    sample_free(response);
    return rc;
}

status parameters_set(control *k, call *c, const char *node, value wanted, arena *memory,
                      parameter_change **out, size_t *count, error *err)
{
    return set(k, c, node, wanted, PARAMETER_NOT_SET, memory, out, count, err);
}

status parameter_put(control *k, call *c, const char *node, const parameter *first, arena *memory,
                     parameter_change *out, error *err)
{
    buf json = {0};
    arena scratch = {0}; /* a job is large, and a restore may run many */
    value wanted;
    parameter_change *changes = NULL;
    size_t count = 0;
    jw_object(&json, NULL);
    jw_key_span(&json, span_of(first->name));
    jw_raw(&json, NULL, span_of(first->unmasked));
    jw_end_object(&json);
    status rc = json.failed ? error_memory(err) : value_open_json(buf_span(&json), &wanted, err);
    if (rc == OK &&
        (rc = set(k, c, node, wanted, first->type, &scratch, &changes, &count, err)) == OK)
        *out = (parameter_change){parameter_copy(memory, &changes->before),
                                  parameter_copy(memory, &changes->after), changes->accepted,
                                  arena_copy(memory, span_of(changes->reason))};
    arena_free(&scratch);
    buf_free(&json);
    return rc;
}
