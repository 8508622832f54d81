/* The words of JSON-RPC and of MCP's revisions. */
#pragma once

#include "base/error.h"
#include "base/json_writer.h"

#include <jansson.h>

#define MCP_META "io.modelcontextprotocol/"

/* In order of age. All but the last open with a handshake. */
typedef enum revision {
    REVISION_NONE,
    REVISION_2024_11,
    REVISION_2025_03,
    REVISION_2025_06,
    REVISION_2025_11,
    REVISION_STATELESS,
} revision;

typedef enum rpc_code {
    RPC_OK = 0,
    RPC_PARSE = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_NO_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL = -32603,
    RPC_NO_RESOURCE = -32002,
    RPC_HEADER_MISMATCH = -32020,
    RPC_NO_ELICITATION = -32021,
    RPC_NO_VERSION = -32022,
} rpc_code;

typedef struct rpc_error {
    rpc_code code;
    error why;
    const char *subject; /* borrowed: the version or the URI that the error's data names */
} rpc_error;

/* Records a failure and evaluates to its code. */
#define rpc_fail(e, rpc, ...) (error_format(&(e)->why, __VA_ARGS__), (e)->code = (rpc))

/* A revision's date, and the revision of a date or of NULL; REVISION_NONE if it is not served. */
const char *revision_name(revision r);
revision revision_find(const char *name);

/* Writes the dates of all revisions, newest first. */
void revision_write_all(buf *out, const char *key);

/* The version that a stateless request states in its `_meta`, of any kind; NULL for any other. */
json_t *rpc_stated_version(const json_t *message);

/* Begins a message in an empty buf. id is JSON text, or empty for none. */
void rpc_begin(buf *out, span id);

/* Replaces the contents of out with an error reply, in the form of that revision. */
void rpc_write_error(buf *out, span id, revision r, const rpc_error *e);

/* Writes a string or an integer as it came. */
void rpc_write_id(buf *out, const char *key, const json_t *id);
