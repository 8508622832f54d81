/*
 * The two ways to serve. Each runs until stop_fd is readable or its client is gone, and winds the
 * service down. SIGPIPE must be ignored. ERR_TIMEOUT means that some thread is stuck, so the caller
 * must exit without freeing the service.
 */
#pragma once

#include "mcp/service.h"

/* Serves on stdin and stdout. Whatever else writes to stdout from now on reaches stderr. */
status mcp_serve_stdio(const mcp_service *service, int stop_fd, error *err);
