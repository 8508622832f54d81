/*
 * The two ways to serve. Each runs until stop_fd is readable or its client is gone, and winds the
 * service down. SIGPIPE must be ignored. ERR_TIMEOUT means that some thread is stuck, so the caller
 * must exit without freeing the service.
 */
#pragma once

#include "mcp/service.h"

/* Serves on stdin and stdout. Whatever else writes to stdout from now on reaches stderr. */
status mcp_serve_stdio(const mcp_service *service, int stop_fd, error *err);

enum { HTTP_IDLE_SECONDS = 120 };

/*
 * Serves Streamable HTTP at /mcp on `[HOST:]PORT`, and says where on stderr. token may be NULL on
 * loopback only. A connection with no call on it is closed after idle_seconds. ERR_INPUT for a bad
 * address or a missing token.
 */
status mcp_serve_http(const mcp_service *service, const char *address, const char *token,
                      unsigned idle_seconds, int stop_fd, error *err);
