/*
 * From core NATS into Rebeca.
 *
 * All of a route's subscriptions are in one queue group, so the server sends a message once, also while
 * they overlap or are being replaced. One thread of the library delivers for all, which keeps the order.
 */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pump.h"

/* What the library takes for a message beside its body, roughly. */
#define MESSAGE_BYTES 256

typedef struct {
    connection_t *connection;
    pump_t pump;
    const char *group;
    /* What it has subscribed to, and in the same order how. The pump reads these under the route's lock. */
    subjects_t subjects;
    natsSubscription **subscriptions;
} inbound_t;

static void on_message(natsConnection *client, natsSubscription *subscription, natsMsg *message,
                       void *route) {
    (void)client, (void)subscription;
    publish_message(route, message, 0, REBECA_FOREVER);
    natsMsg_Destroy(message);
}

static size_t backlog(void *user) {
    inbound_t *inbound = user;
    route_t *route = inbound->connection->route;
    size_t sum = 0;
    LOCK(route);
    for (size_t i = 0; i < inbound->subjects.count; i++) {
        int messages, bytes;
        if (natsSubscription_GetPending(inbound->subscriptions[i], &messages, &bytes) == NATS_OK)
            sum += (size_t)messages * MESSAGE_BYTES + (size_t)bytes;
    }
    UNLOCK(route);
    return sum;
}

static natsStatus prepare(natsOptions *options, void *pump) {
    natsOptions_UseGlobalMessageDelivery(options, true);
    return pump_prepare(pump, options);
}

/* Takes over the subscription to this subject, or makes one. */
static natsSubscription *subscribe(inbound_t *inbound, const char *subject, bool *is_new) {
    connection_t *connection = inbound->connection;
    natsSubscription *subscription = NULL;
    for (size_t i = 0; i < inbound->subjects.count; i++) {
        if (!strcmp(inbound->subjects.all[i], subject)) return inbound->subscriptions[i];
    }
    natsStatus status = natsConnection_QueueSubscribe(&subscription, connection->client, subject,
                                                      inbound->group, on_message, connection->route);
    if (connection_check(connection, status, "subscribe"))
        natsSubscription_SetPendingLimits(subscription, -1, -1);
    *is_new = true;
    return subscription;
}

static void on_drained(void *subscription) { natsSubscription_Destroy(subscription); }

/* What is on its way may be for a subscriber that stays, and destroying it now would discard that. */
static void retire(natsSubscription *subscription) {
    if (natsSubscription_DrainTimeout(subscription, 0) ||
        natsSubscription_SetOnCompleteCB(subscription, on_drained, subscription))
        natsSubscription_Destroy(subscription);
}

/* With the lock. Says whether anything has changed. */
static bool replace_subscriptions(inbound_t *inbound, const subjects_t *wanted) {
    natsSubscription **subscriptions = bridge_allocate((wanted->count + 1) * sizeof *subscriptions);
    bool has_changed = !inbound->subscriptions || wanted->count != inbound->subjects.count;
    for (size_t i = 0; i < wanted->count; i++)
        subscriptions[i] = subscribe(inbound, wanted->all[i], &has_changed);
    for (size_t i = 0; i < inbound->subjects.count; i++) {
        if (!subjects_have(wanted, inbound->subjects.all[i])) retire(inbound->subscriptions[i]);
    }
    subjects_clear(&inbound->subjects);
    for (size_t i = 0; i < wanted->count; i++) subjects_add(&inbound->subjects, wanted->all[i]);
    free(inbound->subscriptions);
    inbound->subscriptions = subscriptions;
    return has_changed;
}

/* Waits until the server has read all that was sent. Behind a backlog, its answer may take any time. */
static void ask_server(inbound_t *inbound) {
    connection_t *connection = inbound->connection;
    natsStatus status;
    uint64_t turns;
    do {
        turns = pump_turns(&inbound->pump);
        status = natsConnection_FlushTimeout(connection->client, connection->route->cluster->timeout_ms);
    } while (connection_lasts(connection) && status == NATS_TIMEOUT && turns != pump_turns(&inbound->pump));
    const char *violation = connection_violation(connection->client);
    if (violation) connection_fail(connection, "cannot subscribe: %s", violation);
    connection_check(connection, status, "reach the server");
}

static void log_subjects(const inbound_t *inbound) {
    const route_t *route = inbound->connection->route;
    bridge_buffer_t list = {0};
    for (size_t i = 0; i < inbound->subjects.count && i < 8; i++)
        bridge_appendf(&list, " %s", inbound->subjects.all[i]);
    if (inbound->subjects.count > 8) bridge_appendf(&list, " and %zu more", inbound->subjects.count - 8);
    bridge_logf(route->cluster->bridge, BRIDGE_INFO, "route %s takes%s", bridge_route_name(route->shared),
                list.data ? list.data : " nothing, for lack of demand");
    free(list.data);
}

static void follow_demand(inbound_t *inbound) {
    route_t *route = inbound->connection->route;
    bool has_changed = false;
    LOCK(route);
    if (inbound->subscriptions && !route->has_new_demand) route_wait(route);
    if (!inbound->subscriptions || route->has_new_demand)
        has_changed =
            replace_subscriptions(inbound, route->follows_demand ? &route->demanded : &route->subjects);
    route->has_new_demand = false;
    UNLOCK(route);
    if (!has_changed) return;
    ask_server(inbound);
    if (!*inbound->connection->failure) log_subjects(inbound);
}

static void serve(inbound_t *inbound) {
    connection_t *connection = inbound->connection;
    uint64_t turns = 0, heard_at = bridge_now();
    while (connection_lasts(connection)) {
        follow_demand(inbound);
        connection_report(connection);
        if (turns != pump_turns(&inbound->pump)) {
            turns = pump_turns(&inbound->pump);
            heard_at = bridge_now();
        } else if (bridge_now() - heard_at > connection->route->cluster->keepalive_ms) {
            ask_server(inbound);
        }
    }
}

void serve_core_inbound(connection_t *connection) {
    inbound_t inbound = {.connection = connection, .pump = {.backlog = backlog, .user = &inbound}};
    natsInbox *unique = NULL;
    connection_check(connection, natsInbox_Create(&unique), "make a name");
    inbound.group = connection->route->group ? connection->route->group : unique;
    if (connection_open(connection, prepare, &inbound.pump)) {
        pump_start(&inbound.pump, connection);
        serve(&inbound);
    }
    pump_end(&inbound.pump, connection);
    for (size_t i = 0; i < inbound.subjects.count; i++) natsSubscription_Destroy(inbound.subscriptions[i]);
    subjects_clear(&inbound.subjects);
    free(inbound.subscriptions);
    natsInbox_Destroy(unique);
    connection_close(connection);
}
