#include "link/zenoh/config.h"

#include "base/json_writer.h"
#include "base/number.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>

enum { CONFIG_FILE_MAX = 1 << 20 };

static const char *const protocols[] = {"tcp", "tls", "quic", "udp", "ws", "unixsock-stream"};

static bool is_protocol(span name)
{
    for (size_t i = 0; i < COUNT(protocols); i++)
        if (span_is(name, protocols[i]))
            return true;
    return false;
}

/* Whether address is a host with or without a port, and which. */
static bool read_address(span address, bool *has_port)
{
    const char *end = address.data + address.size, *colon = NULL;
    for (const char *at = address.data; at < end; at++) {
        if ((unsigned char)*at <= ' ' || strchr("/\\\"',;@{}*", *at))
            return false;
        colon = *at == ':' ? at : *at == ']' ? NULL : colon;
    }
    uint64_t port = 0;
    *has_port = colon != NULL;
    return colon ? colon > address.data &&
                       number_read_uint(colon + 1, (size_t)(end - colon) - 1, &port) && port < 65536
                 : address.size > 0;
}

status zenoh_endpoint_canonical(const char *text, char out[ENDPOINT_MAX], error *err)
{
    char given[ENDPOINT_MAX];
    bool fits = text_copy(given, sizeof given, text_trim(span_of(text)));
    bool valid = true, has_port = true;
    span protocol = span_of("tcp"), address = {given, strcspn(given, "?#")};
    const char *settings = given + address.size, *slash = memchr(given, '/', address.size);
    if (slash) {
        bool url = slash > given && slash[-1] == ':' && slash[1] == '/';
        protocol = (span){given, (size_t)(slash - given) - url};
        address = (span){slash + 1 + url, (size_t)(settings - slash) - 1 - url};
    }
    if (!span_is(protocol, "unixsock-stream")) {
        address.size -= address.size && address.data[address.size - 1] == '/';
        valid = read_address(address, &has_port);
    }
    if (!valid || !address.size || !is_protocol(protocol) || !text_is_utf8(span_of(given))) {
        const char *user = memrchr(given, '@', (size_t)(settings - given));
        const char *shown = user ? user : given;
        return error_set(err, ERR_INPUT,
                         "'%.*s' is not a Zenoh endpoint; give one such as tcp/localhost:7447",
                         (int)(settings - shown), shown);
    }
    int size = snprintf(out, ENDPOINT_MAX, "%.*s/%.*s%s%s", (int)protocol.size, protocol.data,
                        (int)address.size, address.data, has_port ? "" : ":7447", settings);
    if (!fits || size >= ENDPOINT_MAX)
        return error_set(err, ERR_INPUT, "a Zenoh endpoint may have at most %d bytes",
                         ENDPOINT_MAX - 1);
    return OK;
}

span zenoh_endpoint_shown(const char *endpoint)
{
    return (span){endpoint, strcspn(endpoint, "#")};
}

static status read_file(const char *path, z_owned_config_t *out, error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(err, ERR_INPUT, "cannot read the Zenoh configuration %s: %s", path,
                         strerror(errno));
    buf text = {0};
    char *at = buf_reserve(&text, CONFIG_FILE_MAX);
    size_t size = at ? fread(at, 1, CONFIG_FILE_MAX, file) : 0;
    fclose(file);
    size_t mark = size >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    /* The library also reads YAML, going by the name. Its error would quote the credentials. */
    bool valid = at && (zc_config_from_substr(out, at + mark, size - mark) == Z_OK ||
                        zc_config_from_file(out, path) == Z_OK);
    buf_free(&text);
    return valid ? OK
                 : error_set(err, ERR_INPUT,
                             "%s is not a configuration that Zenoh " ZENOH_C
                             " accepts; check its JSON5 syntax and the names of its keys",
                             path);
}

status zenoh_config_make(zenoh_role role, const char *endpoint, const char *file,
                         z_owned_config_t *out, error *err)
{
    z_internal_config_null(out);
    status rc = file ? read_file(file, out, err) : z_config_default(out) ? error_memory(err) : OK;
    if (rc)
        return rc;
    buf list = {0};
    jw_array(&list, NULL);
    jw_string(&list, NULL, endpoint);
    jw_end_array(&list);
    bool client = role == ZENOH_CLIENT;
    const char *const entries[][2] = {
        {"mode", client ? "\"client\"" : "\"router\""},
        {"connect/endpoints", client ? buf_text(&list) : "[]"},
        {"listen/endpoints", client ? "[]" : buf_text(&list)},
        {"connect/timeout_ms", "0"}, /* one attempt: the next call makes the next */
        {"connect/exit_on_failure", "true"},
        {"scouting/multicast/enabled", "false"},
        {"transport/shared_memory/enabled", "false"},
        {"transport/link/rx/max_message_size", "104857600"}, /* no sample can be held past it */
        /* A session that stamps also reads the clock for each sample that it receives. */
        {"timestamping/enabled", client ? "false" : "true"},
        {"timestamping/drop_future_timestamp", "false"},
        {"adminspace/enabled", client ? "false" : "true"},
    };
    for (size_t i = 0; rc == OK && i < COUNT(entries); i++)
        if (zc_config_insert_json5(z_loan_mut(*out), entries[i][0], entries[i][1]) != Z_OK)
            rc = error_set(err, ERR_INPUT, "Zenoh does not accept %s for the endpoint %.*s",
                           entries[i][0], (int)zenoh_endpoint_shown(endpoint).size, endpoint);
    buf_free(&list);
    if (rc)
        z_drop(z_move(*out));
    return rc;
}
