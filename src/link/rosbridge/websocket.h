/* One WebSocket connection on libcurl, with a thread that connects and then receives. */
#pragma once

#include "link/link.h"

enum {
    INCOMING_MAX = 96 << 20,    /* one message from the bridge, fragments joined */
    INCOMING_TOTAL = 128 << 20, /* all that are still arriving */
    OUTGOING_MAX = 10 << 20,    /* the bridge closes the connection on a longer one */
};

/* Where to connect, and how. */
typedef struct websocket_address {
    char *url;       /* may hold credentials, so it goes into no text */
    char shown[512]; /* without them */
    bool secure;
    const char *ca_file;
    struct curl_slist *headers;
} websocket_address;

/* Checks the settings. The caller frees *out, after a failure too. */
status websocket_address_read(const link_settings *settings, websocket_address *out, error *err);
void websocket_address_free(websocket_address *address);

/* These run on the connection's thread, which holds no lock then. */
typedef struct websocket_events {
    void (*opened)(void *context);
    /* Some part of a message has come. */
    void (*arriving)(void *context);
    /*
     * May take the buffer, by leaving it empty. A failure ends the connection. `transfer` is how
     * long the network took to carry the message, as far as the spacing of its packets shows.
     */
    status (*message)(void *context, buf *bytes, bool binary, nanos transfer, error *err);
    /*
     * The ping of that time was answered, and then the stream paused between two messages. A pong
     * alone proves less: it overtakes the messages that wait in rosbridge for room in its socket.
     */
    void (*pong)(void *context, nanos sent);
    void (*alarm)(void *context);
    /* The last event. The code is ERR_CANCELLED after websocket_stop. */
    void (*closed)(void *context, const error *why);
} websocket_events;

typedef struct websocket websocket;

/* Starts to connect. *out is set before any event. */
status websocket_open(const websocket_address *address, const websocket_events *events,
                      void *context, websocket **out, error *err);

/* Sends text, or queues what the socket does not take at once. Never blocks. Any thread. */
status websocket_send(websocket *ws, span text, error *err);

/* The same for a ping, whose pong will carry *sent. No two pings have the same time. */
status websocket_ping(websocket *ws, nanos *sent, error *err);

/* Asks for one alarm event at that time, put off while a message is arriving. NEVER for none. */
void websocket_set_alarm(websocket *ws, nanos time);

/* Tells the thread to close the connection. Any thread, its own too. */
void websocket_stop(websocket *ws);

/* Waits for the thread of a connection that was stopped or has closed. */
void websocket_join(websocket *ws);

/* The same, if not yet done, and frees it. */
void websocket_free(websocket *ws);

/* Sets one receiver's *share of the bytes still arriving to `size`. ERR_LIMIT past either limit. */
status incoming_charge(size_t *share, size_t size, error *err);
