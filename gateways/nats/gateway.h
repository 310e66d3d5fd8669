/*
 * The NATS gateway. Each route has a thread and a connection of its own, so none holds up another. A plain
 * route uses core NATS, and a reliable one JetStream.
 */

#ifndef GATEWAY_H
#define GATEWAY_H

#include <nats/nats.h>

#include "convert.h"
#include "monitor.h"
#include "subjects.h"

/* How long an orderly end waits for acknowledgements. */
#define LAST_WAIT_MS 2000
/* How soon an idle thread sees that the gateway has stopped. */
#define IDLE_MS 200
/* JetStream counts time in nanoseconds. */
#define NS_PER_MS INT64_C(1000000)

/* The section [nats]. */
typedef struct {
    bridge_t *bridge;
    const char *const *urls;
    size_t url_count;
    bool has_tls;
    bridge_tls_t tls;
    const char *username, *password, *token, *credentials_file, *nkey, *seed_file;
    uint32_t keepalive_ms, timeout_ms;
    /* With subjects, it is made where it is missing. */
    jsStreamConfig stream;
} cluster_t;

typedef struct {
    const cluster_t *cluster;
    bridge_route_t *shared;
    int direction;
    bridge_template_t *subject;
    bridge_body_t body;
    /* Reliable. */
    const char *stream;

    /* Inbound. */
    const char *subject_name, *group;
    const rebeca_attribute_t *set;
    size_t set_count;
    /* What its filter can match. */
    subjects_t subjects;
    /* Inbound and plain: what the network asks for, which the main thread keeps up under the lock. */
    bool follows_demand, has_new_demand;
    subjects_t demanded;
    /* Inbound and reliable. */
    bridge_buffer_t consumer;
    bool starts_with_new;
    uint32_t ack_wait_ms;

    /* Of the one thread that converts. */
    bridge_draft_t draft;
    bridge_buffer_t address, content;

    pthread_t thread;
    /* The lock, and the state of its kind, outlast a connection, as the library's callbacks may. */
    monitor_t monitor;
    void *state;
} route_t;

/* One attempt to connect, and what follows from it. Only the route's thread uses it. */
typedef struct {
    route_t *route;
    natsConnection *client;
    jsCtx *jetstream;
    /* Why it has ended. Empty while it lasts. */
    char failure[256];
} connection_t;

/* With the route's lock: waits for a signal, for at most IDLE_MS. */
static inline void route_wait(route_t *route) {
    bridge_monitor_wait(&route->monitor, bridge_now() + IDLE_MS);
}

/* --- settings.c */

void read_cluster(cluster_t *cluster);
void read_route(route_t *route);
/* Reports an error if an earlier route has the consumer of this one. */
void check_consumer(const route_t *routes, size_t index);

/* --- narrow.c: from filters to subjects */

/* Fills `subjects` from the route's filter. */
void narrow_to_filter(route_t *route);
/* Fills `demanded` from the bridge's last snapshot, which has `count` filters. */
void narrow_to_demand(route_t *route, size_t count);

/* --- connection.c */

/* `prepare` adds options, and may be NULL. */
bool connection_open(connection_t *connection, natsStatus (*prepare)(natsOptions *, void *), void *user);
/* The first cause counts. */
void connection_fail(connection_t *connection, const char *format, ...) BRIDGE_PRINTF(2);
/* Ends it unless the status of the last call is a success. Says whether it lasts. */
bool connection_check(connection_t *connection, natsStatus status, const char *doing);
/* Whether it is still open, and the gateway runs. */
bool connection_lasts(connection_t *connection);
/* Tells the gateway's health that the route works. */
void connection_report(connection_t *connection);
/* The server's last complaint about permissions, or NULL. */
const char *connection_violation(natsConnection *client);
void connection_close(connection_t *connection);

/* --- message.c */

#define TOO_LARGE "it is larger than the server takes"

/* Hands a message to the bridge, or rejects it. It answers as `bridge_publish` does. */
int publish_message(route_t *route, natsMsg *message, uint64_t token, uint32_t timeout_ms);
/* Fills the route's `address` and `content`, or rejects the notification. */
bool convert_notification(route_t *route, const bridge_message_t *notification);
/* The message of these two. A reliable route's has an id. */
natsMsg *make_message(const route_t *route, const bridge_message_t *notification);

/* --- stream.c */

/* Finds or makes the route's stream, and gives its subjects. `options` may be NULL. */
bool open_stream(connection_t *connection, jsOptions *options, subjects_t *subjects);
/* Finds, makes or updates the route's consumer. */
natsSubscription *open_consumer(connection_t *connection, const subjects_t *stored);

/* --- Each of these files serves one connection of its kind of route, up to `connection_close`. */

void serve_core_inbound(connection_t *connection);
void serve_core_outbound(connection_t *connection);
void serve_stream_inbound(connection_t *connection);
void serve_stream_outbound(connection_t *connection);

#endif
