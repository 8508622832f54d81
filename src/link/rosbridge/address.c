/* Reads a bridge's URL and headers. No error repeats them, as they may hold credentials. */
#include "base/number.h"
#include "base/text.h"
#include "link/rosbridge/websocket.h"

#include <curl/curl.h>
#include <stdlib.h>

static bool part_has(CURLU *url, CURLUPart part, char wanted)
{
    char *text = NULL;
    bool found = curl_url_get(url, part, &text, 0) == CURLUE_OK && strchr(text, wanted);
    curl_free(text);
    return found;
}

static status refuse_url(const char *why, error *err)
{
    return error_set(err, ERR_INPUT,
                     "the rosbridge URL is not valid (%s); write it as ws://HOST:9090 or "
                     "wss://HOST:PORT",
                     why);
}

static status parse_url(CURLU *url, const char *text, bool bare, websocket_address *out, error *err)
{
    CURLUcode code = curl_url_set(url, CURLUPART_URL, text, 0);
    if (code != CURLUE_OK)
        return refuse_url(curl_url_strerror(code), err);
    /* Such a password would pass for a port and a path, and be shown. */
    if (part_has(url, CURLUPART_PATH, '@') || part_has(url, CURLUPART_QUERY, '@') ||
        part_has(url, CURLUPART_FRAGMENT, '@'))
        return refuse_url("percent-encode '/', '?', '#' and '@' in its credentials", err);
    if (!out->secure && strncasecmp(text, "ws://", 5) != 0)
        return refuse_url("it must begin with ws:// or wss://", err);
    /* A URL in full keeps the port of its scheme, as a proxy in front of a bridge needs. */
    char *port = NULL, *whole = NULL;
    if (bare && curl_url_get(url, CURLUPART_PORT, &port, 0) == CURLUE_NO_PORT)
        curl_url_set(url, CURLUPART_PORT, "9090", 0);
    curl_free(port);
    if (curl_url_get(url, CURLUPART_URL, &whole, 0) == CURLUE_OK)
        out->url = strdup(whole);
    curl_free(whole);
    if (!out->url)
        return error_memory(err);

    static const CURLUPart secret[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY,
                                       CURLUPART_FRAGMENT};
    for (size_t i = 0; i < COUNT(secret); i++)
        curl_url_set(url, secret[i], NULL, 0);
    char *shown = NULL;
    if (curl_url_get(url, CURLUPART_URL, &shown, 0) != CURLUE_OK)
        return error_memory(err);
    size_t length = strlen(shown) - (text_ends(shown, "/") && !text_ends(text, "/"));
    text_copy(out->shown, sizeof out->shown, (span){shown, length});
    curl_free(shown);
    return OK;
}

/* Whether a URL is just ws://HOST:PORT, which start-up can take without loading libcurl. */
static bool is_plain(const char *text)
{
    if (!text_starts(text, "ws://") && !text_starts(text, "wss://"))
        return false;
    const char *host = strchr(text, '/') + 2;
    const char *colon = host + strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789.-");
    uint64_t port;
    return colon > host && *colon == ':' && number_read_uint(colon + 1, strlen(colon + 1), &port) &&
           port <= UINT16_MAX;
}

static status read_url(const char *text, bool bare, websocket_address *out, error *err)
{
    out->secure = strncasecmp(text, "wss://", 6) == 0;
    if (is_plain(text) && text_copy(out->shown, sizeof out->shown, span_of(text)))
        return (out->url = strdup(text)) ? OK : error_memory(err);
    CURLU *url = curl_url();
    status rc = url ? parse_url(url, text, bare, out, err) : error_memory(err);
    curl_url_cleanup(url);
    return rc;
}

static status add_header(websocket_address *out, const char *header, error *err)
{
    size_t name = strcspn(header, ": \t");
    if (name == 0 || header[name] != ':' || strpbrk(header, "\r\n"))
        return error_set(err, ERR_INPUT, "a rosbridge header must be one line, as 'Name: value'");
    struct curl_slist *longer = curl_slist_append(out->headers, header);
    if (!longer)
        return error_memory(err);
    out->headers = longer;
    return OK;
}

status websocket_address_read(const link_settings *settings, websocket_address *out, error *err)
{
    *out = (websocket_address){.ca_file = settings->ca_file};
    span given = text_trim(span_of(settings->rosbridge));
    buf text = {0};
    bool bare = !strstr(settings->rosbridge, "://");
    if (bare)
        buf_add_text(&text, "ws://");
    buf_add(&text, given.data, given.size);
    status rc = text.failed ? error_memory(err) : read_url(buf_text(&text), bare, out, err);
    buf_free(&text);
    for (const char *const *header = settings->headers; rc == OK && header && *header; header++)
        rc = add_header(out, *header, err);
    return rc;
}

void websocket_address_free(websocket_address *address)
{
    free(address->url);
    if (address->headers)
        curl_slist_free_all(address->headers);
}
