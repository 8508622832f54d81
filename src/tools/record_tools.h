/* What other tools show of recordings that run in the background. */
#pragma once

#include "observe/jobs.h"

extern const job_kind recording_jobs;
