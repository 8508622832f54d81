#include "control/raw_zenoh.h"

#include "control/gate.h"
#include "link/zenoh/config.h"

#include <stdio.h>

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

static status check_raw(write_request *w, error *err)
{
    const zenoh_write *what = w->context;
    return what->check(what->context, err);
}

static status send_raw(write_request *w, ros_link *link, error *err)
{
    (void)link;
    const zenoh_write *what = w->context;
    status rc = presend_ask(gate_presend(w), err);
    return rc ? rc : what->send(what->context, err);
}

status fleet_write_zenoh(fleet *f, call *c, zenoh_write what, error *err)
{
    char detail[ENDPOINT_MAX + 8];
    span shown = zenoh_endpoint_shown(what.endpoint);
    snprintf(detail, sizeof detail, "at %.*s", (int)shown.size, shown.data);
    /*
     * One router has many addresses, and routers pass on what they get, so any endpoint may lead to
     * any robot. A raw write therefore needs the consent of every robot that may use Zenoh.
     */
    buf reached = {0};
    for (size_t i = 0; i < f->count; i++) {
        const link_settings *link = &f->settings->robots[i].link;
        if (link->zenoh || (!link->rosbridge && !link->dds))
            buf_add(&reached, (const void *)&f->controls[i], sizeof(control *));
    }
    write_request w = {OPERATION_PUT,
                       {WRITE_ZENOH_KEY, .name = what.key},
                       .text = what.payload,
                       .detail = detail,
                       .control = f->controls[0],
                       .call = c,
                       .deadline = NEVER,
                       .also = (control *const *)reached.data,
                       .also_count = reached.size / sizeof(control *),
                       .settings = &f->settings->zenoh,
                       .check = check_raw,
                       .send = send_raw,
                       .context = &what};
    status rc = reached.failed ? error_memory(err) : gate_write(&w, err);
    buf_free(&reached);
    return rc;
}
