/* Asks the person at the client whether a write may go. Any thread. */
#pragma once

#include "control/gate.h"

/* OK only for an explicit yes. Otherwise ERR_REFUSED, or as call_confirm. */
status approval_ask(const write_request *w, error *err);
