/* What the helper gives up before it listens to the network. */
#pragma once

#include <stdbool.h>

/*
 * Leaves this process, which must still have one thread, with threads, bounded memory, UDP and the
 * descriptors that it has open. It can then open no file, run no program, and signal or trace no
 * other process. False, with errno set, if the kernel refuses.
 */
bool dds_sandbox_enter(void);
