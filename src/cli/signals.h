/* Turns the signals that would end rosgate in mid-motion into something to wait for. */
#pragma once

/*
 * A descriptor that is readable once a signal asks us to stop, or -1. Call it before any thread
 * starts, since each inherits what is blocked.
 */
int signals_open(void);

/* Gives Ctrl-Z back to a command that only reads. */
void signals_allow_suspending(void);
