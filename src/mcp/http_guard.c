#include "mcp/http_guard.h"

#include "base/number.h"
#include "base/text.h"
#include "mcp/parse.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <strings.h>
#include <unistd.h>

/* Data that stays unacknowledged this long shows a client that vanished without closing. */
enum { SILENT_PEER_MILLISECONDS = 10000 };

/* Splits `host`, `host:port` or `[host]:port`. False if it is none of them. */
static bool split_authority(span text, char host[HTTP_HOST_MAX], uint64_t *port)
{
    const char *end = text.data + text.size;
    bool bracketed = text.size && text.data[0] == '[';
    const char *stop = memchr(text.data, bracketed ? ']' : ':', text.size);
    if (!stop && bracketed)
        return false;
    stop = stop ? stop : end;
    const char *start = text.data + bracketed, *rest = stop + bracketed;
    return text_copy(host, HTTP_HOST_MAX, (span){start, (size_t)(stop - start)}) &&
           (rest == end ||
            (*rest == ':' && number_read_uint(rest + 1, (size_t)(end - rest - 1), port) &&
             *port <= UINT16_MAX));
}

bool http_is_loopback(const char *host)
{
    struct in_addr four;
    struct in6_addr six;
    return strcasecmp(host, "localhost") == 0 ||
           (inet_pton(AF_INET, host, &four) == 1 && ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six));
}

static bool names_loopback(const char *authority)
{
    char host[HTTP_HOST_MAX];
    uint64_t port;
    return split_authority(span_of(authority), host, &port) && http_is_loopback(host);
}

status http_address_read(const char *text, http_address *out, error *err)
{
    span given = text_trim(span_of(text));
    uint64_t port = UINT64_MAX;
    *out = (http_address){0};
    if ((!number_read_uint(given.data, given.size, &port) &&
         !split_authority(given, out->host, &port)) ||
        port > UINT16_MAX)
        return error_set(err, ERR_INPUT, "'%.80s' is not [HOST:]PORT, such as 8000 or 0.0.0.0:8000",
                         text);
    *number_write_uint(out->port, port) = '\0';
    if (!out->host[0] || strcasecmp(out->host, "localhost") == 0)
        text_copy(out->host, sizeof out->host, span_of("127.0.0.1"));
    return OK;
}

void http_address_url(const http_address *address, char url[HTTP_URL_MAX])
{
    bool six = strchr(address->host, ':');
    snprintf(url, HTTP_URL_MAX, "http://%s%s%s:%s/mcp", six ? "[" : "", address->host,
             six ? "]" : "", address->port);
}

/* Also sets the port in *address, which the system picks if it is 0. */
static status open_socket(const struct addrinfo *where, http_address *address, int *fd, error *err)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    *fd = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*fd >= 0 && setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        setsockopt(*fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){SILENT_PEER_MILLISECONDS},
                   sizeof(int)) == 0 &&
        bind(*fd, where->ai_addr, where->ai_addrlen) == 0 && listen(*fd, SOMAXCONN) == 0 &&
        getsockname(*fd, (struct sockaddr *)&bound, &size) == 0 &&
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, address->port, sizeof address->port,
                    NI_NUMERICSERV) == 0)
        return OK;
    error_format(err, "cannot listen on port %s of %s: %s", address->port, address->host,
                 strerror(errno));
    if (*fd >= 0)
        close(*fd);
    return error_with(err, ERR_SYSTEM);
}

status guard_listen(const char *text, const char *token, http_guard *out, int *fd, error *err)
{
    http_address address;
    if (http_address_read(text, &address, err))
        return err->code;
    struct addrinfo *where = NULL;
    int failure = getaddrinfo(address.host, address.port,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &where);
    if (failure)
        return error_set(err, ERR_INPUT, "cannot listen on %s: %s", address.host,
                         gai_strerror(failure));
    getnameinfo(where->ai_addr, where->ai_addrlen, address.host, sizeof address.host, NULL, 0,
                NI_NUMERICHOST);
    span secret = text_trim(span_of(token ? token : ""));
    *out = (http_guard){.loopback = http_is_loopback(address.host), .has_token = secret.size > 0};
    status code;
    if (!out->loopback && !out->has_token)
        code = error_set(err, ERR_INPUT,
                         "anyone who can reach %s could drive the robot. Set ROSGATE_TOKEN to a "
                         "long random secret, such as that of `openssl rand -hex 32`",
                         address.host);
    else if (out->has_token &&
             !SHA256((const uint8_t *)secret.data, secret.size, out->token_digest))
        code = error_memory(err);
    else
        code = open_socket(where, &address, fd, err);
    http_address_url(&address, out->url);
    freeaddrinfo(where);
    return code;
}

const char *http_header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Compares digests, so that the time shows neither the token's letters nor its length. */
static bool bears_token(const http_guard *guard, const char *authorization)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    span given = text_trim(span_of(authorization + strlen(scheme)));
    uint8_t digest[SHA256_DIGEST_LENGTH];
    return SHA256((const uint8_t *)given.data, given.size, digest) &&
           CRYPTO_memcmp(digest, guard->token_digest, sizeof digest) == 0;
}

unsigned guard_admit(const http_guard *guard, struct MHD_Connection *connection, error *err)
{
    const char *host = http_header(connection, "Host"), *origin = http_header(connection, "Origin");
    if (guard->loopback && !(host && names_loopback(host))) {
        error_format(err, "the Host header must be localhost, 127.0.0.1 or [::1]");
        return MHD_HTTP_FORBIDDEN;
    }
    if (origin && !((text_starts(origin, "http://") || text_starts(origin, "https://")) &&
                    names_loopback(strchr(origin, '/') + 2))) {
        error_format(err, "requests from web pages of other origins are refused");
        return MHD_HTTP_FORBIDDEN;
    }
    if (guard->has_token && !bears_token(guard, http_header(connection, "Authorization"))) {
        error_format(err, "send the server's token as `Authorization: Bearer TOKEN`");
        return MHD_HTTP_UNAUTHORIZED;
    }
    return 0;
}

static rpc_code check_mirror(struct MHD_Connection *connection, const char *name, const char *body,
                             rpc_error *e)
{
    static const char prefix[] = "=?base64?", suffix[] = "?=";
    const char *header = http_header(connection, name);
    if (!header)
        return rpc_fail(e, RPC_HEADER_MISMATCH, "the header %s is missing", name);
    span text = text_trim(span_of(header));
    buf decoded = {0};
    size_t frame = strlen(prefix) + strlen(suffix);
    if (text.size >= frame && text_starts(text.data, prefix) &&
        text_starts(text.data + text.size - strlen(suffix), suffix) &&
        text_read_base64(&decoded, (span){text.data + strlen(prefix), text.size - frame}))
        text = buf_span(&decoded);
    bool same = span_is(text, body);
    buf_free(&decoded);
    return same ? RPC_OK
                : rpc_fail(e, RPC_HEADER_MISMATCH, "the header %s differs from the body", name);
}

rpc_code guard_check_mirrors(struct MHD_Connection *connection, const json_t *message, rpc_error *e)
{
    const char *version = json_text(rpc_stated_version(message));
    const char *method = json_member_text(message, "method");
    json_t *params = json_object_get(message, "params");
    json_t *meta = json_object_get(params, "_meta");
    if (!version || !json_is_object(json_object_get(meta, MCP_META "clientCapabilities")))
        return rpc_fail(e, RPC_INVALID_PARAMS,
                        "_meta needs " MCP_META "protocolVersion and " MCP_META
                        "clientCapabilities");
    if (check_mirror(connection, "MCP-Protocol-Version", version, e) ||
        check_mirror(connection, "Mcp-Method", method, e))
        return e->code;
    const char *name = NULL;
    if (strcmp(method, "resources/read") == 0)
        name = json_member_text(params, "uri");
    else if (strcmp(method, "tools/call") == 0 || strcmp(method, "prompts/get") == 0)
        name = json_member_text(params, "name");
    return name ? check_mirror(connection, "Mcp-Name", name, e) : RPC_OK;
}
