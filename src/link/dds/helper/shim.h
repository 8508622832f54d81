/* Fast DDS behind a C interface. The process has one participant, which one thread steers. */
#pragma once

#include "link/dds/protocol.h"

#include <stddef.h>

typedef struct shim_end shim_end;

typedef struct shim_bytes {
    const char *data;
    size_t size;
} shim_bytes;

/* Joins the network, and gives the participant's GUID before any packet is handed over. */
bool shim_start(const dds_plan *plan, guid *self);

/* Says goodbye to the network. */
void shim_stop(void);

/* Makes a reader or a writer as DDS_OPEN asks, or gives NULL. It is idle until it is enabled. */
shim_end *shim_open(const dds_frame *how, const char *topic, const char *type, shim_bytes user_data,
                    void *context, guid *id);
bool shim_enable(shim_end *end);

/* Deletes an end. helper_on_sample is not running for it when this returns. */
void shim_close(shim_end *end);

/* Sends a message, in place of the last one. reply_to, unless NULL, is its related identity. */
bool shim_write(shim_end *end, shim_bytes bytes, const guid *reply_to);

/* Forgets a writer's message, so that it is not sent again. */
void shim_withdraw(shim_end *end);

/* Sends a writer's heartbeat to all of its readers. */
void shim_heartbeat(shim_end *end);

/* The shim calls the rest, on the library's threads. */

void helper_on_log(const char *text);

/* One of the four frames of discovery. Texts that it does not have are NULL. */
void helper_on_discovery(dds_frame f, const char *topic, const char *type, shim_bytes user_data);

/* A DDS_SAMPLE, without its end. `request` and its number are the related identity. */
void helper_on_sample(void *context, dds_frame f, shim_bytes bytes, guid request, int64_t number);

/* Each gives the packet to use, valid until that thread's next such call, or an empty one. */
shim_bytes helper_on_receive(shim_bytes packet, uint32_t sender);
shim_bytes helper_on_send(shim_bytes packet);
