/*
 * The robot's side of rmw_zenoh: a router, and nodes with their endpoints. Messages go out as JSON
 * text. Everything, handlers too, runs on one thread. The first failure to declare something is
 * kept for server_check, and makes later declarations harmless, so a robot is built without checks.
 */
#pragma once

#include "base/call.h"
#include "base/json_writer.h"
#include "link/zenoh/wire.h"
#include "types/registry.h"

#define QOS_DEFAULT ((qos){.known = true, .reliable = true, .depth = 10})
#define QOS_SENSOR ((qos){.known = true, .depth = 5})
#define QOS_LATCHED(count)                                                                         \
    ((qos){.known = true, .reliable = true, .transient_local = true, .depth = (count)})

typedef struct server server;
typedef struct endpoint endpoint;
typedef struct request request;

typedef struct server_node {
    server *server;
    int domain;
    const char *name;
    uint64_t id;
} server_node;

/* `content` lasts for the handler only. A service's handler owns r until it calls server_reply. */
typedef void message_handler(void *context, value content);
typedef void request_handler(void *context, value content, request *r);

/* Opens a router that listens on one canonical endpoint, and links to another unless NULL. */
status server_open(const char *listen, const char *connect, server **out, error *err);

/* Closes the router, and drops the requests that were not answered. Accepts NULL. */
void server_close(server *s);

/* The type of some endpoint that has this hash, or NULL. */
const ros_type *server_find_type(const server *s, const char *hash);

/* The first failure so far, or OK. */
status server_check(const server *s, error *err);

/* Runs handlers until the deadline (OK) or until c is cancelled. */
status server_serve(server *s, call *c, nanos deadline, error *err);

/* Announces a node, whose server, domain and name are set. */
void server_add_node(server_node *node);

/* Declare endpoints, which last as long as the server. Types have their full names. */
endpoint *server_publisher(server_node *node, const char *name, const char *type, qos quality);
void server_subscribe(server_node *node, const char *name, const char *type,
                      message_handler *handler, void *context);
void server_service(server_node *node, const char *name, const char *type, request_handler *handler,
                    void *context);

/* A publisher of a type from .msg text, which a client can learn only over the wire. */
endpoint *server_custom_publisher(server_node *node, const char *name, const char *type,
                                  const char *definition);

/* Whether anyone would get a message, so that it is worth making. */
bool server_is_heard(const endpoint *publisher);

/* Opens a JSON object in the server's one scratch buffer, for the next publish or reply. */
buf *server_draft(server *s);

/* Close the draft and send it. A draft that does not fit its type is reported on stderr. */
void server_publish(endpoint *publisher);
void server_reply(request *r);
