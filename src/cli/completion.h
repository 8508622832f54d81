/* Completion in bash, zsh and fish. Their scripts only ask `rosgate complete LINE`. */
#pragma once

#include "base/buf.h"

#define COMPLETION_COMMAND "complete"

/*
 * Prints the words that can stand at the end of a command line, one on each line, and returns the
 * exit code: 3 if a file's name belongs there. It asks the robot that the line names, and ends the
 * process if that takes too long.
 */
int completion_main(const char *line);

/* Append a completion script. */
void completion_write_bash(buf *out);
void completion_write_zsh(buf *out);
void completion_write_fish(buf *out);
