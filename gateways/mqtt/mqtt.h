/* The MQTT gateway. Each route has a thread and a connection of its own, so none holds up another. */

#ifndef MQTT_H
#define MQTT_H

#include <mosquitto.h>
#include <mqtt_protocol.h>

#include "convert.h"
#include "monitor.h"

/* The attributes for the retain flag, and for the empty message that removes a retained one. */
#define RETAINED "mqtt.retained"
#define CLEARED "mqtt.cleared"

/* How long an orderly end waits for acknowledgements. */
#define LAST_WAIT_MS 2000
/* How soon an idle thread sees that the gateway has stopped. */
#define IDLE_MS 200

/* The section [mqtt]. */
typedef struct {
    bridge_t *bridge;
    char host[256];
    int port, keepalive_s;
    bool has_tls;
    uint32_t session_expiry_s;
    const char *client_id, *username, *password;
    bridge_tls_t tls;
} server_t;

typedef enum { RETAIN_AS_MARKED, RETAIN_NEVER, RETAIN_ALWAYS } retain_t;

typedef struct {
    server_t *server;
    bridge_route_t *shared;
    int direction;
    bridge_template_t *topic;
    bridge_body_t body;
    int qos;
    /* Inbound. */
    const char *topic_name, *group;
    bool takes_retained;
    /* Outbound. */
    retain_t retain;

    pthread_t thread;
    /* Atomic: since when the thread is in a call that only a signal can cut short, or 0. */
    uint64_t dialing_since;
} route_t;

/* One attempt to connect, and what follows from it. A direction's own state starts with one. */
typedef struct {
    route_t *route;
    struct mosquitto *client;
    bool is_accepted, is_up, is_corked;
    uint32_t max_packet_bytes;
    /* Why it has ended. Empty while it lasts. */
    char failure[256];
} connection_t;

/* --- settings.c */

void read_server(server_t *server);
void read_route(route_t *route);

/* --- connection.c */

/* Connects, and waits until the server has accepted. `prepare` sets callbacks and options before that. */
bool connection_open(connection_t *connection, void (*prepare)(connection_t *));
/* Tells the gateway's health, if `is_up` is set. */
void connection_report(connection_t *connection);
/* The first cause counts. */
void connection_fail(connection_t *connection, const char *format, ...) BRIDGE_PRINTF(2);
/* Ends it unless the library's status is a success. Says whether it lasts. */
bool connection_check(connection_t *connection, int status);
/* Waits until there is something to read, or room for what waits to be written. */
void connection_wait(connection_t *connection, int timeout_ms);
/* Reads at least one packet, and is false if there was no whole one. */
bool connection_read(connection_t *connection);
/* Writes what waits, and keeps the connection alive. */
void connection_write(connection_t *connection);
/* Has the kernel gather small packets, or send them. */
void connection_cork(connection_t *connection, bool is_corked);
/* Says goodbye unless it has failed. What a failed one had not written is never sent. */
void connection_close(connection_t *connection);

/* --- inbound.c, outbound.c: each serves one connection */

void serve_inbound(route_t *route);
void serve_outbound(route_t *route);

#endif
