#include "link/dds/settings.h"

#include "base/text.h"

#include <stdlib.h>
#include <strings.h>

#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

enum { DEFAULT_SERVER_PORT = 11811, SERVER_ID_MAX = 255 };

status dds_range_read(const char *text, dds_range *out, error *err)
{
    if (!text || !strcasecmp(text, "subnet") || !strcasecmp(text, "system_default"))
        *out = RANGE_SUBNET;
    else if (!strcasecmp(text, "localhost"))
        *out = RANGE_LOCALHOST;
    else if (!strcasecmp(text, "off"))
        *out = RANGE_OFF;
    else
        return error_set(err, ERR_INPUT, "must be subnet, localhost or off, not '%.60s'", text);
    return OK;
}

/* Takes HOST, and for a server also HOST:PORT, :PORT and UDPv4:[HOST]:PORT. */
static bool read_host(span item, bool server, dds_host *out)
{
    char text[sizeof out->name], *after = NULL;
    if (!text_copy(text, sizeof text, item))
        return false;
    bool bracketed = server && text_starts(text, "UDPv4:[");
    const char *host = text + (bracketed ? strlen("UDPv4:[") : 0);
    size_t size = strspn(host, HOST_LETTERS);
    text_copy(out->name, sizeof out->name, size ? (span){host, size} : span_of("127.0.0.1"));
    if (bracketed && host[size++] != ']')
        return false;
    out->port = server ? DEFAULT_SERVER_PORT : 0;
    if (!server || host[size] != ':')
        return !host[size];
    long port = strtol(host + size + 1, &after, 10);
    out->port = (uint16_t)port;
    return !*after && port > 0 && port <= UINT16_MAX;
}

status dds_hosts_read(const char *text, bool servers, dds_hosts *out, error *err)
{
    out->count = 0;
    for (size_t place = 0; text && *text; place++) {
        size_t size = strcspn(text, ";,");
        span item = text_trim((span){text, size});
        text += size + (text[size] != '\0');
        if (!item.size)
            continue;
        if (out->count == COUNT(out->items) || place > SERVER_ID_MAX)
            return error_set(err, ERR_INPUT, "must name at most %zu hosts", COUNT(out->items));
        dds_host *host = &out->items[out->count++];
        host->place = (uint16_t)place;
        if (!read_host(item, servers, host))
            return error_set(err, ERR_INPUT, "must be %s, with ; between several, not '%.*s'",
                             servers ? "HOST or HOST:PORT, on UDP and IPv4"
                                     : "a host's name or IPv4 address, without a port",
                             item.size < 60 ? (int)item.size : 60, item.data);
    }
    return OK;
}

status dds_settings_check(const link_settings *s, error *err)
{
    dds_range range;
    dds_hosts hosts;
    if (s->domain > DDS_DOMAIN_MAX)
        return error_set(err, ERR_INPUT, "the domain must be from 0 to %d on DDS", DDS_DOMAIN_MAX);
    const char *wrong =
        dds_range_read(s->dds_range, &range, err) ? "--dds-range (ROS_AUTOMATIC_DISCOVERY_RANGE)"
        : dds_hosts_read(s->dds_peers, false, &hosts, err) ? "--dds-peers (ROS_STATIC_PEERS)"
        : dds_hosts_read(s->dds_server, true, &hosts, err) ? "--dds-server (ROS_DISCOVERY_SERVER)"
                                                           : NULL;
    return wrong ? error_set(err, ERR_INPUT, "%s %s", wrong, err->text) : OK;
}
