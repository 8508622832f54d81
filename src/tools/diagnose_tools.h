/* The part of diagnose that other tools use. */
#pragma once

#include "control/publish.h"
#include "tools/tool.h"

/*
 * If a drive that has ended moved the robot far less than it asked for, traces the velocity chain,
 * which takes a second or two, and adds the cause as `finding`.
 */
void diagnose_add_to_drive(tool_call *t, const publish_report *drive);
