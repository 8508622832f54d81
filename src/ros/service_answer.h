/* What a service's response says of its own outcome. No I/O. */
#pragma once

#include "types/value.h"

/*
 * ERR_REMOTE, with the server's own message, if `success`, `ok` or `successful` is false in the
 * response, in its `result` or in one of its `results`.
 */
status service_judge_answer(const char *service, value response, error *err);
