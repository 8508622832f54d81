/* Writes lines to a descriptor without ever making the writer wait for the reader. Any thread. */
#pragma once

#include "base/buf.h"

typedef struct output output;

/* An output for fd, which stays the caller's, or NULL. */
output *output_new(int fd);

/*
 * Sends text and a newline, taking the contents of text. `surplus` marks the answer to something
 * that came during congestion: there is no end to those, so past a limit they are dropped.
 */
void output_send(output *out, buf *text, bool surplus);

/* Whether so much is unread that no more work should be taken on. */
bool output_congested(output *out);

/* A descriptor that becomes readable when a write has failed. */
int output_broken_fd(const output *out);

/*
 * Waits until all is written and frees the output. False, with nothing freed, if the reader
 * takes nothing for a second.
 */
bool output_close(output *out);
