#include "control/gate.h"

#include "control/audit.h"
#include "control/policy.h"
#include "link/zenoh/config.h"
#include "observe/internal.h"

#include <stdio.h>

enum { QUESTION_CONTENT_MAX = 2000 };

static const write_name *name_at(const write_request *w, size_t index)
{
    if (index == 0)
        return &w->subject;
    return index <= w->other_count ? &w->others[index - 1] : NULL;
}

static status judge_name(const robot_settings *s, const write_name *n, error *err)
{
    const policy *p = &s->policy;
    const char *kind = write_kind_text(n->kind), *key = write_kind_key(n->kind);
    const patterns *allow = &p->allow[n->kind];
    const char *denied = patterns_find(s, &p->deny[n->kind], n->name);
    if (denied)
        return error_set(err, ERR_REFUSED,
                         "%s %s matches '%s' under deny.%s in rosgate's configuration. Only the "
                         "operator can change that",
                         kind, n->name, denied, key);
    if (!n->incidental && allow->given && !patterns_find(s, allow, n->name))
        return error_set(err, ERR_REFUSED,
                         "%s %s matches nothing under allow.%s in rosgate's configuration. Only "
                         "the operator can change that",
                         kind, n->name, key);
    /* A wildcard could reach a key that the patterns protect without matching them. */
    bool has_patterns = allow->given || p->deny[n->kind].count || p->confirm[n->kind].count;
    if (n->kind == WRITE_ZENOH_KEY && has_patterns && strchr(n->name, '*'))
        return error_set(
            err, ERR_REFUSED,
            "%s has a wildcard, and the configuration restricts Zenoh keys. Name one key", n->name);
    return OK;
}

status gate_judge(const robot_settings *s, const write_request *w, error *err)
{
    const policy *p = &s->policy;
    if (p->readonly)
        return error_set(err, ERR_READONLY,
                         "rosgate is in read-only mode, so it does not write to %s %s. Only the "
                         "operator can lift that (--readonly, ROSBRIDGE_MCP_READONLY or "
                         "`readonly` in the configuration)",
                         write_kind_text(w->subject.kind), w->subject.name);
    status rc = OK;
    for (size_t i = 0; rc == OK && name_at(w, i); i++)
        rc = judge_name(s, name_at(w, i), err);
    return rc;
}

static bool needs_approval(const robot_settings *s, const write_request *w)
{
    const policy *p = &s->policy;
    const write_name *n;
    for (size_t i = 0; (n = name_at(w, i)); i++)
        if (!n->incidental && patterns_find(s, &p->confirm[n->kind], n->name))
            return true;
    return false;
}

static status ask_person(const robot_settings *s, call *c, const write_request *w, error *err)
{
    buf question = {0}, content = {0};
    buf_printf(&question, "Allow the agent to %s: %s %s", w->operation,
               write_kind_text(w->subject.kind), w->subject.name);
    if (s->name)
        buf_printf(&question, " on robot %s", s->name);
    if (w->detail)
        buf_printf(&question, ", %s", w->detail);
    buf_add_text(&question, "?\n");
    audit_add_content(&content, w);
    size_t shown = content.size < QUESTION_CONTENT_MAX ? content.size : QUESTION_CONTENT_MAX;
    buf_add(&question, content.data, shown);
    if (shown < content.size)
        buf_printf(&question, "\n(%zu more bytes are not shown)", content.size - shown);
    const char *text = buf_text(&question);
    status rc = question.failed || content.failed ? error_memory(err) : call_confirm(c, text, err);
    buf_free(&question);
    buf_free(&content);
    if (rc != ERR_REFUSED && rc != ERR_TIMEOUT)
        return rc;
    error_set(err, ERR_REFUSED, "%s is under `confirm` in rosgate's configuration: %s",
              w->subject.name, err->text);
    return gate_refuse(s, w, err);
}

status gate_refuse(const robot_settings *s, const write_request *w, const error *err)
{
    error unwritten;
    audit_write(s, w, err->text, &unwritten);
    return err->code;
}

void gate_record_stop(const robot_settings *s, const write_request *w)
{
    error unwritten;
    audit_write(s, w, NULL, &unwritten);
}

status gate_check(const robot_settings *s, const write_request *w, error *err)
{
    return gate_judge(s, w, err) ? gate_refuse(s, w, err) : OK;
}

/* The step after the last wait: the write's call may have ended in the meantime. */
static status let_through(const robot_settings *s, robot *r, call *c, const write_request *w,
                          error *err)
{
    if (call_cancelled(c))
        return error_set(err, ERR_CANCELLED, "the call was cancelled, and nothing was sent");
    if (writes_check_ticket(&r->writes, UINT64_MAX, err))
        return gate_refuse(s, w, err);
    return audit_write(s, w, NULL, err);
}

status gate_admit(robot *r, call *c, const write_request *w, nanos *deadline, error *err)
{
    const robot_settings *s = r->settings;
    status rc = gate_check(s, w, err);
    if (rc == OK && needs_approval(s, w)) {
        nanos asked = clock_now();
        rc = ask_person(s, c, w, err);
        if (deadline && *deadline != NEVER)
            *deadline = call_limit_deadline(c, *deadline + clock_now() - asked);
    }
    if (rc == OK)
        rc = writes_yield_to_overdue(&r->writes, c, deadline ? *deadline : NEVER, err);
    return rc ? rc : let_through(s, r, c, w, err);
}

static bool same_endpoint(const char *configured, const char *given)
{
    char a[ENDPOINT_MAX], b[ENDPOINT_MAX];
    error invalid;
    if (!configured || zenoh_endpoint_canonical(configured, a, &invalid) ||
        zenoh_endpoint_canonical(given, b, &invalid))
        return false;
    /* Results show an endpoint without its settings, and that spelling names it too. */
    return strcmp(a, b) == 0 || (!strchr(b, '#') && span_is(zenoh_endpoint_shown(a), b));
}

status fleet_zenoh_settings(fleet *f, const char *connect, link_settings *out, error *err)
{
    const settings *s = f->settings;
    *out = s->zenoh.link;
    if (!out->zenoh)
        out->zenoh = ZENOH_DEFAULT_ENDPOINT;
    if (!connect || same_endpoint(out->zenoh, connect))
        return OK;
    for (size_t i = 0; i < s->robot_count; i++) {
        if (same_endpoint(s->robots[i].link.zenoh, connect)) {
            *out = s->robots[i].link;
            return OK;
        }
    }
    if (s->fixed_endpoints)
        return error_set(err, ERR_REFUSED,
                         "over HTTP, `connect` may name only an endpoint that rosgate was "
                         "configured with. Leave it out, or ask the operator to add that endpoint");
    /* The configured credentials are not offered to an endpoint that the agent chose. */
    *out = (link_settings){.zenoh = connect, .domain = -1};
    return OK;
}

static status run_guard(const settings *s, zenoh_guard guard, const write_request *w, error *err)
{
    status rc = guard.check(guard.context, err);
    return rc == ERR_REFUSED ? gate_refuse(&s->zenoh, w, err) : rc;
}

status fleet_admit_zenoh(fleet *f, call *c, const char *endpoint, const char *key, span payload,
                         zenoh_guard guard, error *err)
{
    const settings *s = f->settings;
    char detail[ENDPOINT_MAX + 8];
    span shown = zenoh_endpoint_shown(endpoint);
    snprintf(detail, sizeof detail, "at %.*s", (int)shown.size, shown.data);
    write_request w = {"put", {WRITE_ZENOH_KEY, .name = key}, .text = payload, .detail = detail};
    /*
     * One router has many addresses, and routers pass on what they get, so any endpoint may lead to
     * any robot. A raw write therefore needs the consent of every robot that uses Zenoh.
     */
    status rc = gate_check(&s->zenoh, &w, err);
    bool ask = needs_approval(&s->zenoh, &w);
    for (size_t i = 0; rc == OK && i < s->robot_count; i++) {
        const robot_settings *one = &s->robots[i];
        if (one->link.rosbridge && !one->link.zenoh)
            continue;
        rc = gate_check(one, &w, err);
        if (rc && one->name)
            error_set(err, rc, "this could reach robot %s: %s", one->name, err->text);
        ask |= needs_approval(one, &w);
    }
    if (rc == OK)
        rc = run_guard(s, guard, &w, err);
    /* The network can change while the person thinks. */
    if (rc == OK && ask && (rc = ask_person(&s->zenoh, c, &w, err)) == OK)
        rc = run_guard(s, guard, &w, err);
    return rc ? rc : let_through(&s->zenoh, f->robots[0], c, &w, err);
}
